// Heaps with a past.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <barrier>
#include <filesystem>
#include <list>
#include <memory>
#include <random>

#include "host.h"

namespace {

constexpr size_t mebibyte = 1 << 20;

std::vector<std::unique_ptr<char[]>> g_table;
std::list<std::string> g_cache, g_queue;
void* g_buffer;

NOINLINE void load_table() {
    g_table.reserve(4000);
    while (g_table.size() < 4000) keep(g_table.emplace_back(new char[1000]).get());
}

NOINLINE void import_rows(size_t mebibytes) {
    std::vector<std::unique_ptr<char[]>> rows(mebibytes * 2048);
    for (auto& row : rows) row.reset(keep(new char[512]));
    usleep(30'000);
}

NOINLINE void make_temporary(size_t size) { free(keep(malloc(size))); }

void spike() {
    load_table();
    import_rows(64);
    std::mt19937 random(1);
    for (int count = 0; count < 2'000'000; count++) make_temporary(1 + random() % 199);
    hold();
}

// Each thread allocates far less than lies between two samples, and another frees it.
void brief_threads() {
    for (int count = 0; count < 500; count++) make_temporary(mebibyte);
    for (int count = 0; count < 5000; count++) {
        void* blocks[20];
        std::thread([&blocks] {
            for (void*& block : blocks) block = keep(malloc(1000));
        }).join();
        for (void* block : blocks) free(block);
    }
    hold();
}

void resizing() {
    void* block = nullptr;
    for (size_t size = 16; size <= 64 * mebibyte; size *= 2) {
        block = keep(realloc(block, size));
        make_temporary(size / 1024);
    }
    free(block);
    hold();
}

// It goes by the clock, so that a busy machine does not change the shapes.
void ageing() {
    load_table();
    const double start = seconds_now();
    for (size_t step = 0; step < 4000; step++) {
        while (seconds_now() - start < static_cast<double>(step) / 1000) usleep(500);
        g_cache.emplace_back(1000, 'c');
        g_queue.emplace_back(1000, 'q');
        if (g_queue.size() > 500) g_queue.pop_front();
    }
    hold();
}

NOINLINE void replace_entry(size_t index) { g_table[index].reset(keep(new char[1000])); }

// The larger holder replaces its entries at random, and so has blocks of every age.
void bounded_beside_growing() {
    g_table.resize(20'000);
    for (size_t index = 0; index < g_table.size(); index++) replace_entry(index);
    std::mt19937 random(1);
    const double start = seconds_now();
    for (size_t step = 0; step < 4000; step++) {
        while (seconds_now() - start < static_cast<double>(step) / 1000) usleep(500);
        for (int count = 0; count < 5; count++) replace_entry(random() % g_table.size());
        g_cache.emplace_back(2500, 'c');
    }
    hold();
}

void growing_buffer() {
    const double start = seconds_now();
    for (size_t step = 1; step <= 3200; step++) {
        while (seconds_now() - start < static_cast<double>(step) / 1000) usleep(500);
        g_buffer = keep(realloc(g_buffer, step * 5000));
    }
    hold();
}

void freeing_together() {
    std::barrier all_allocated(4);
    {
        std::jthread threads[4];
        for (std::jthread& thread : threads) {
            thread = std::jthread([&all_allocated] {
                void* block = keep(malloc(8 * mebibyte));
                all_allocated.arrive_and_wait();
                free(block);
            });
        }
    }
    say("ok");
    exit(0);
}

void shrinking() {
    g_buffer = keep(realloc(keep(malloc(20 * mebibyte)), mebibyte));
    say("ok");
    exit(0);
}

void ending_at_once() {
    load_table();
    say("ok");
    _exit(0);
}

void batch_job() {
    for (const size_t mebibytes : {8, 32, 16}) import_rows(mebibytes);
    say("ok");
    exit(0);
}

void keeping_all() {
    load_table();
    keep(new std::vector(std::move(g_table)));
    say("ok");
    exit(0);
}

struct Link {
    Link* next;
};
Link* g_backlog;

void run_out_with(size_t size) {
    while (auto* link = static_cast<Link*>(malloc(size))) {
        link->next = *keep(&g_backlog);
        g_backlog = link;
    }
    _exit(3);
}

void out_of_large_blocks() { run_out_with(mebibyte); }
void asking_too_much() { run_out_with(1000 * mebibyte); }
void probing_first() {
    REQUIRE(keep(malloc(size_t{1} << 42)) == nullptr);
    import_rows(1);
    g_buffer = keep(malloc(50 * mebibyte));
    asking_too_much();
}
void out_of_small_blocks() { run_out_with(56); }

// As fast as it can, until it is killed.
void filling() {
    const size_t size = std::stoul(arguments[2]);
    while (auto* link = static_cast<Link*>(malloc(size))) {
        memset(link, 'x', size);
        link->next = *keep(&g_backlog);
        g_backlog = link;
    }
}

// Four children take 40 MiB each. They end once the directory has that many snapshots.
void workers() {
    const auto are_all_written = [] {
        return std::ranges::count(std::filesystem::directory_iterator(getenv("MI_DIR")), ".xml",
                                  [](const auto& entry) { return entry.path().extension(); }) >= 4;
    };
    for (int worker = 0; worker < 4; worker++) {
        if (fork() != 0) continue;
        for (int count = 0; count < 40 * 1024; count++) g_cache.emplace_back(950, 'w');
        for (const double start = seconds_now(); !are_all_written() && seconds_now() - start < 20;)
            usleep(10'000);
        _exit(0);
    }
    while (wait(nullptr) > 0) {
    }
}

// Without the heap's help, and back and forth.
void hovering() {
    rlimit limit{};
    REQUIRE(getrlimit(RLIMIT_AS, &limit) == 0);
    say("ready");
    while (read_line()) {
        const size_t size = limit.rlim_cur / 2;
        void* room = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        say("mapped");
        REQUIRE(read_line() && munmap(room, size) == 0);
        say("unmapped");
    }
}

}  // namespace

int main(int /*count*/, char** words) {
    return run_scenario(
        words,
        {SCENARIO(spike), SCENARIO(brief_threads), SCENARIO(resizing), SCENARIO(ageing),
         SCENARIO(bounded_beside_growing), SCENARIO(growing_buffer), SCENARIO(freeing_together),
         SCENARIO(shrinking), SCENARIO(ending_at_once), SCENARIO(probing_first), SCENARIO(workers),
         SCENARIO(batch_job), SCENARIO(keeping_all), SCENARIO(out_of_large_blocks),
         SCENARIO(out_of_small_blocks), SCENARIO(asking_too_much), SCENARIO(hovering), SCENARIO(filling)});
}
