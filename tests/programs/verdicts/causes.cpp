// Processes that are large for another reason than their live heap. A line of input applies the remedy.
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>

#include "../host.h"

std::vector<void*> g_kept;

namespace {

void hold_then(const std::function<void()>& remedy) {
    forget_pointers();
    say("ready");
    while (read_line()) {
        remedy();
        say("done");
    }
}

constexpr size_t image_size = 256 << 10;

char* map(char* at, size_t size, int protection, int flags) {
    return static_cast<char*>(mmap(at, size, protection, flags | MAP_ANONYMOUS, -1, 0));
}

// Each points at its own end, which is its neighbour's start.
NOINLINE void map_image(int flags) {
    auto* image =
        static_cast<char*>(mmap(nullptr, image_size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0));
    memset(image, 1, image_size);
    *keep(reinterpret_cast<char**>(image)) = image + image_size;
}

void mappings() {
    std::thread([] {
        for (int i = 0; i < 80; i++) map_image(i < 60 ? MAP_PRIVATE : MAP_SHARED);
    }).join();
    hold();
}

// Of each, the program has only its guard page, its reservation or its end.
void kept_mappings() {
    std::thread([] {
        constexpr int writable = PROT_READ | PROT_WRITE;
        char* reserved = map(nullptr, 20 * image_size, PROT_NONE, MAP_PRIVATE);
        g_kept.push_back(reserved);
        for (size_t i = 0; i < 10; i++) {
            memset(map(reserved + (2 * i + 1) * image_size, image_size, writable, MAP_PRIVATE | MAP_FIXED), 1,
                   image_size);
            char* guarded = map(nullptr, 2 * image_size, PROT_NONE, MAP_PRIVATE);
            REQUIRE(mprotect(guarded + image_size, image_size, writable) == 0);
            memset(guarded + image_size, 1, image_size);
            g_kept.push_back(guarded);
        }
        for (int i = 0; i < 10; i++)
            g_kept.push_back(
                static_cast<char*>(memset(map(nullptr, image_size, writable, MAP_PRIVATE), 1, image_size)) +
                image_size);
    }).join();
    hold();
}

NOINLINE pthread_t start_tone() {
    pthread_t thread = 0;
    const auto play = [](void*) -> void* {
        forget_pointers();
        return nullptr;
    };
    REQUIRE(pthread_create(&thread, nullptr, play, nullptr) == 0);
    return thread;
}

// Each of the threads gets the stack that a joined one has just left in glibc's cache.
void unjoined() {
    std::vector<pthread_t> threads;
    for (int i = 0; i < 300; i++) {
        std::thread([] {}).join();
        threads.push_back(start_tone());
    }
    for (const pthread_t thread : threads) {
        for (clockid_t clock = 0; pthread_getcpuclockid(thread, &clock) == 0;) usleep(1000);
    }
    hold_then([&] {
        for (const pthread_t thread : threads) pthread_join(thread, nullptr);
    });
}

NOINLINE void* new_session(size_t size) { return keep(calloc(1, size)); }

void burst(size_t survivors_size) {
    std::vector<void*> parts;
    for (int i = 0; i < 80000; i++) {
        parts.push_back(memset(keep(malloc(500)), 1, 500));
        if (i % 100 == 0) g_kept.push_back(new_session(survivors_size));
    }
    for (void* part : parts) free(part);
    parts = {};
    hold_then([] { malloc_trim(0); });
}

void free_pages() { burst(48); }
void pinned_pages() { burst(500); }

NOINLINE void lose_buffer() { keep(memset(malloc(80000), 1, 80000)); }

void leak() {
    std::thread([] {
        for (int i = 0; i < 100; i++) lose_buffer();
        for (int i = 0; i < 20; i++) g_kept.push_back(memset(malloc(100000), 1, 100000));
        // These pages never come into memory.
        g_kept.push_back(keep(malloc(100 << 20)));
    }).join();
    hold();
}

void memory_file() {
    const int frames = memfd_create("frames", 0), shown = memfd_create("shown", 0);
    REQUIRE(fallocate(frames, 0, 0, 30 << 20) == 0 && dup(frames) >= 0 &&
            fallocate(shown, 0, 0, 1 << 20) == 0);
    g_kept.push_back(mmap(nullptr, 1 << 20, PROT_READ | PROT_WRITE, MAP_SHARED, shown, 0));
    hold();
}

}  // namespace

int main(int /*count*/, char** words) {
    return run_scenario(
        words, {SCENARIO(mappings), SCENARIO(kept_mappings), SCENARIO(unjoined), SCENARIO(free_pages),
                SCENARIO(pinned_pages), SCENARIO(leak), SCENARIO(memory_file), SCENARIO(hold)});
}
