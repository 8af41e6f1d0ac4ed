// Heaps whose contents the tests know.
#include <jemalloc/jemalloc.h>
#include <malloc.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <new>
#include <utility>

#include "host.h"

struct Shape {
    virtual ~Shape() = default;
};
struct Square : Shape {
    double side = 1;
};

void* g_blocks[64];
std::vector<void*> g_many;

NOINLINE void every_function() {
    constexpr std::align_val_t wide{128};
    void** next = g_blocks;
    *next++ = malloc(5001);
    *next++ = calloc(2, 2501);
    *next++ = realloc(keep(malloc(9)), 5003);
    *next++ = reallocarray(nullptr, 3, 1668);
    *next++ = aligned_alloc(64, 5005);
    *next++ = memalign(256, 5006);
    REQUIRE(posix_memalign(next++, 1 << 20, 5007) == 0);
    *next++ = valloc(5008);
    *next++ = operator new(5009);
    *next++ = operator new[](5010);
    *next++ = operator new(5011, std::nothrow);
    *next++ = operator new[](5012, std::nothrow);
    *next++ = operator new(5013, wide);
    *next++ = operator new[](5014, wide);
    *next++ = operator new(5015, wide, std::nothrow);
    *next++ = operator new[](5016, wide, std::nothrow);
    *next++ = mallocx(5017, MALLOCX_ALIGN(32));
    *next++ = rallocx(mallocx(3, 0), 5018, MALLOCX_ZERO);
    *next = mallocx(5000, 0);
    REQUIRE(xallocx(*next++, 5019, 0, 0) == 5019);
    *next++ = pvalloc(5020);
    for (size_t index = 0; index < 19; index++) REQUIRE(malloc_usable_size(g_blocks[index]) == 5001 + index);

    dallocx(mallocx(1, 0), 0);
    sdallocx(malloc(100), nallocx(100, 0), 0);
    operator delete(keep(operator new(7)), 7);
    operator delete[](keep(operator new[](7)), std::nothrow);
    operator delete(keep(operator new(7, wide)), 7, wide);
    operator delete[](keep(operator new[](7, wide)), wide, std::nothrow);
    hold();
    keep(next);
}

NOINLINE void destroyed_arena() {
    unsigned arena = 0;
    size_t size = sizeof arena;
    REQUIRE(mallctl("arenas.create", &arena, &size, nullptr, 0) == 0);
    for (size_t bytes = 1; bytes < 1 << 20; bytes *= 2)
        keep(mallocx(bytes, MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE));
    REQUIRE(mallctl(("arena." + std::to_string(arena) + ".destroy").c_str(), nullptr, nullptr, nullptr, 0) ==
            0);
    g_blocks[0] = malloc(4321);
    hold();
}

NOINLINE void leak_ring(int count, size_t size) {
    auto** first = static_cast<void**>(malloc(size));
    void** last = first;
    while (--count > 0) last = static_cast<void**>(*last = malloc(size));
    *keep(last) = first;
}

// Old pointers to the leaks lie in a finished thread's stack, in recycled blocks and past a block's new end.
NOINLINE void stale_pointers() {
    std::thread([] {
        leak_ring(30, 72);
        void* lost = malloc(999);
        void** next = g_blocks;
        for (size_t words = 2; words < 1 << 20; words *= 3) {
            const size_t bytes = words * sizeof lost;
            const auto filled = [&] {
                return keep(std::fill_n(static_cast<void**>(malloc(bytes)), words, lost) - words);
            };
            free(filled());
            *next++ = malloc(bytes);
            free(filled());
            *next++ = realloc(keep(malloc(bytes / 2)), bytes);
            void** shrinking = filled();
            std::fill_n(shrinking, words - 1, nullptr);
            *next++ = realloc(keep(realloc(keep(shrinking), bytes - sizeof lost)), bytes);
        }
    }).join();
    hold();
}

// The kernel puts each mapping right below the last one, which the allocator has just made.
NOINLINE void mapping_below_block() {
    std::thread([] {
        constexpr size_t size = size_t{64} << 20;
        const auto block = reinterpret_cast<uintptr_t>(valloc(size));
        g_blocks[0] =
            static_cast<char*>(mmap(nullptr, size + 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) +
            size + 4096;
        REQUIRE(block != 0 && reinterpret_cast<uintptr_t>(g_blocks[0]) != block);
    }).join();
    hold();
}

NOINLINE void remapped() {
    constexpr size_t page = 4096;
    auto* pages = static_cast<char*>(
        mmap(nullptr, 9 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    REQUIRE(munmap(pages + 7 * page, 2 * page) == 0 && munmap(pages + 1, page) != 0 && errno == EINVAL);
    REQUIRE(mremap(pages, 7 * page, size_t{1} << 46, 0) == MAP_FAILED);
    hold();
}

NOINLINE void overrun() {
    memset(keep(g_blocks[0] = malloc(40)), 'x', 48);
    g_blocks[1] = realloc(memset(keep(malloc(40)), 'y', 48), 400);
    REQUIRE(std::string_view(static_cast<char*>(g_blocks[1]), 40) == std::string(40, 'y'));
    hold();
}

NOINLINE void hidden_from_children() {
    // The copy needs memory for this set's data, and the hole is the first place that the kernel would give
    // it.
    epoll_event event{EPOLLIN, {}};
    REQUIRE(epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, 0, &event) == 0);
    for (int i = 0; i < 3000; i++) keep(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    auto** hidden =
        static_cast<void**>(mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    madvise(hidden, 8192, MADV_DONTFORK);
    madvise(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), 4096,
            MADV_DONTFORK);
    std::thread([hidden] { *hidden = malloc(3333); }).join();
    hold();
}

NOINLINE void resident_parts() {
    constexpr size_t mebibyte = 1 << 20;
    static char table[8 * mebibyte];
    memset(keep(table), 1, sizeof table);
    g_blocks[0] = memset(malloc(32 * mebibyte), 1, 32 * mebibyte);
    g_blocks[1] = malloc(512 * mebibyte);
    void* mapping = mmap(nullptr, 256 * mebibyte, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(mapping, 256 * mebibyte, MADV_NOHUGEPAGE);
    memset(mapping, 1, 16 * mebibyte);
    char frame[2 * mebibyte];
    memset(keep(frame), 1, sizeof frame);
    hold();
    keep(frame);
}

NOINLINE void moved_huge_block() {
    constexpr size_t size = (size_t{200} << 20) + 5, marks[] = {0, 4095, 50'000'000, size - 1};
    auto* block = static_cast<char*>(calloc(1, size));
    for (const size_t at : marks) block[at] = 1;
    auto* moved = static_cast<char*>(g_blocks[0] = realloc(keep(block), 8 * size));
    for (const size_t at : marks) REQUIRE(moved[at] == 1);
    hold();
}

// It lies across several multiples of a gibibyte, right below what the linked jemalloc has mapped.
NOINLINE void gibibytes() {
    g_blocks[0] = malloc(size_t{2} << 30);
    hold();
}

// Under a limit of one gibibyte, memory that was freed serves a request of another size. Without a
// further argument, the limit is there from the start.
NOINLINE void limited_address_space() {
    rlimit limit{};
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY) {
        limit.rlim_cur = size_t{1} << 30;
        REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
        if (arguments[2] == nullptr) execv(arguments[0], arguments);
    }
    for (int i = 0; i < 500; i++) REQUIRE(g_many.emplace_back(malloc(1 << 20)) != nullptr);
    for (void*& block : g_many) free(std::exchange(block, nullptr));
    REQUIRE((g_blocks[0] = malloc(700 << 20)) != nullptr);
    hold();
}

// Enough for several XML blocks, and for one object whose references span them.
NOINLINE void many_objects() {
    for (int i = 0; i < 200000; i++) g_many.push_back(new Square);
    hold();
}

// Each input line adds a mebibyte.
NOINLINE void growing() {
    for (say("ready"); read_line(); say("grown")) {
        for (int i = 0; i < 1024; i++) g_many.push_back(malloc(1024));
    }
}

NOINLINE void leaks_then_exits() {
    std::thread([] {
        leak_ring(10, 200);
        keep(malloc(4000));
    }).join();
    static const std::string freed_at_exit(5000, 'x');
    g_blocks[0] = malloc(123);
}

int main(int /*count*/, char** words) {
    return run_scenario(words, {SCENARIO(every_function), SCENARIO(destroyed_arena), SCENARIO(stale_pointers),
                                SCENARIO(mapping_below_block), SCENARIO(remapped), SCENARIO(moved_huge_block),
                                SCENARIO(limited_address_space), SCENARIO(gibibytes), SCENARIO(overrun),
                                SCENARIO(hidden_from_children), SCENARIO(resident_parts),
                                SCENARIO(many_objects), SCENARIO(growing), SCENARIO(leaks_then_exits)});
}
