// The ledger against a plain model of what the program asked for.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <fstream>
#include <map>
#include <random>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "ledger/extent_hooks.h"
#include "ledger/freed_pages.h"
#include "ledger/own_mappings.h"
#include "ledger/resizing.h"
#include "ledger/statistics.h"
#include "ledger/zeroing.h"

namespace mi::ledger {
namespace {

TEST(SlotSizes, AreJemallocs) {
    for (size_t size = 0; size < size_t{1} << 44; size += 1 + size / 300) {
        const size_t slot = format::usual_allocated_size(size);
        ASSERT_EQ(slot, jemalloc_nallocx(std::max<size_t>(size + format::trailer_size, granule), 0)) << size;
        ASSERT_EQ(slot_sizes[class_of_slot(slot)], slot);
    }
}

TEST(ProfilersTables, DoNotStartWhereAMappingCanEnd) {
    void* table = system::map_table(100);
    const uintptr_t before = system::address_of(table) - system::page_size;
    EXPECT_EQ(mmap(system::pointer_to(before), system::page_size, PROT_READ,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0),
              MAP_FAILED);
    system::unmap_table(table, 100);
    EXPECT_FALSE(system::is_readable(before));
}

// The blocks land in a new gibibyte, whose map needs 8 MiB. Some of these limits leave room for a block
// alone.
TEST(FailedAllocation, IsReportedAlsoIfOnlyTheLedgerHasNoRoom) {
    const auto fill = [](uint64_t room) {
        on_failure = [] { _exit(0); };
        if (mmap(nullptr, size_t{2} << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
            _exit(2);
        uint64_t pages = 0;
        std::ifstream("/proc/self/statm") >> pages;
        const rlimit limit{pages * system::page_size + room, RLIM_INFINITY};
        setrlimit(RLIMIT_AS, &limit);
        while (allocate(size_t{1} << 20, 0, 0) != nullptr) continue;
        _exit(1);
    };
    for (uint64_t room = 2 << 20; room < 40 << 20; room += 2 << 20)
        EXPECT_EXIT(fill(room), testing::ExitedWithCode(0), "") << room;
}

TEST(Trailer, NoticesNearlyAllOverruns) {
    alignas(16) unsigned char slot[64];
    std::mt19937 random(1);
    int unnoticed = 0;
    for (int round = 0; round < 20000; round++) {
        trailer::write(system::address_of(slot), sizeof slot, {50, static_cast<uint32_t>(round), 3});
        slot[56 + random() % 8] ^= 1 + random() % 255;
        unnoticed += trailer::read(system::address_of(slot), sizeof slot).has_value() ? 1 : 0;
    }
    EXPECT_LT(unnoticed, 30);
    memset(slot, 0, sizeof slot);
    EXPECT_FALSE(trailer::read(system::address_of(slot), sizeof slot));
}

struct Held {
    unsigned char* bytes;
    size_t size;
    unwind::StackId stack;
};

bool all_equal(const unsigned char* begin, const unsigned char* end, unsigned char value) {
    return std::all_of(begin, end, [value](unsigned char byte) { return byte == value; });
}

// A block is filled with the low byte of its stack id, made odd.
unsigned char filling(const Held& held) { return held.stack | 1; }

void exercise(unsigned seed, std::vector<Held>& blocks) {
    std::mt19937 random(seed);
    blocks.resize(64);
    for (unwind::StackId stack = 1; stack < 6000; stack++) {
        Held& held = blocks[random() % blocks.size()];
        const Held old = held;
        const size_t size = random() % 3 == 0 ? old.size * (80 + random() % 40) / 100
                                              : random() % (size_t{2} << random() % 20);
        const int alignment = random() % 4 == 0 ? static_cast<int>(random() % 17) : 0;
        void* block = nullptr;
        size_t kept = 0;
        if (old.bytes != nullptr && random() % 3 != 0) {
            const bool stays = random() % 8 == 0 && resize_in_place(find(old.bytes), size, stack, true);
            block = stays ? old.bytes : reallocate(find(old.bytes), size, alignment, stack);
            ASSERT_TRUE(stays || system::address_of(block) % (size_t{1} << alignment) == 0);
            kept = std::min(size, old.size);
        } else {
            if (old.bytes != nullptr) release(find(old.bytes));
            block = alignment == 0 ? allocate(size, stack) : allocate(size, alignment, stack);
            ASSERT_EQ(system::address_of(block) % std::max(granule, size_t{1} << alignment), 0);
        }
        held = {static_cast<unsigned char*>(block), size, stack};
        ASSERT_TRUE(all_equal(held.bytes, held.bytes + kept, filling(old)))
            << "data is lost at step " << stack;
        ASSERT_TRUE(all_equal(held.bytes + kept, held.bytes + size, 0)) << "old bytes show at step " << stack;
        memset(block, filling(held), size);
    }
}

TEST(Blocks, KeepDataStartCleanAndAreListedExactly) {
    std::vector<Held> lists[3];
    exercise(1, lists[0]);
    { const std::jthread second(exercise, 2, std::ref(lists[1])), third(exercise, 3, std::ref(lists[2])); }
    std::map<uintptr_t, std::pair<size_t, unwind::StackId>> model, listed;
    for (const auto& list : lists) {
        for (const Held& held : list) model[system::address_of(held.bytes)] = {held.size, held.stack};
    }
    live_map.for_each_leaf([&](const Leaf& leaf, uintptr_t first) {
        for (uintptr_t page = first; page < first + Leaf::span; page += system::page_size) {
            leaf.for_each_in_page(page, [&](uintptr_t block) {
                const Record record = trailer::read(block, leaf.slot_size(block)).value();
                listed[block] = {record.size, record.stack};
            });
        }
    });
    EXPECT_EQ(listed, model);
    for (const auto& [address, record] : model) release(find(system::pointer_to(address)));
}

size_t resident_pages(const void* block, size_t size) {
    const uintptr_t begin = system::page_down(system::address_of(block));
    std::vector<unsigned char> pages((system::address_of(block) + size - begin) / system::page_size + 1);
    EXPECT_EQ(mincore(system::pointer_to(begin), system::address_of(block) + size - begin, pages.data()), 0);
    return std::ranges::count_if(pages, [](unsigned char page) { return (page & 1) != 0; });
}

TEST(Blocks, LeaveFreshPagesUntouched) {
    ASSERT_EQ(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), 0);
    for (const size_t size : {14'000, 30'000, 100'000, 3'000'000}) {
        flush_thread_cache();
        jemalloc::purge();
        std::vector<void*> blocks(200);
        for (void*& block : blocks) block = allocate(size, 1);
        size_t resident = 0;
        for (void* block : blocks) resident += resident_pages(block, size);
        EXPECT_LE(resident, 2 * blocks.size() + 50) << size;
        for (void* block : blocks) release(find(block));
    }
}

TEST(Blocks, StartCleanWhereverTheLastOwnerWrote) {
    std::mt19937 random(1);
    for (int round = 0; round < 1500; round++) {
        const size_t size = (size_t{9000} << random() % 9) + random() % 1000;
        auto* block = static_cast<unsigned char*>(allocate(size, 1));
        ASSERT_TRUE(block[0] == 0 && memcmp(block, block + 1, size - 1) == 0) << round;
        for (unsigned marks = random() % 4; marks > 0; marks--) block[random() % size] = 1;
        release(find(block));
    }
}

// In a process of its own, since extent hooks change how all later blocks are zeroed.
TEST(BlocksDeathTest, StartCleanInSharedMemoryFromExtentHooks) {
    const auto in_shared_arena = [] {
        void* (*const provide)(void*, void*, size_t, size_t, bool*,
                               bool*) = [](void*, void*, size_t size, size_t alignment, bool* is_zero,
                                           bool* is_committed) {
            const size_t length = size + alignment;
            void* pages = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
            *is_committed = true;
            if (!*is_zero) memset(pages, 1, length);
            for (size_t offset = 0; offset < length; offset += system::page_size)
                memset(static_cast<char*>(pages) + offset + system::page_size / 4, 0,
                       3 * system::page_size / 4);
            return system::pointer_to((system::address_of(pages) + alignment - 1) / alignment * alignment);
        };
        void* table[9] = {reinterpret_cast<void*>(provide)};
        extent_hooks::Hooks* hooks = extent_hooks::wrapped(reinterpret_cast<extent_hooks::Hooks*>(table));
        unsigned arena = 0;
        size_t size = sizeof arena;
        if (jemalloc_mallctl("arenas.create", &arena, &size, &hooks, sizeof(void*)) != 0) _exit(2);
        constexpr int without_cache = 1 << 8;
        auto* block = static_cast<unsigned char*>(
            allocate(14'000, static_cast<int>(arena + 1) << 20 | without_cache, 1));
        _exit(block != nullptr && all_equal(block, block + 14'000, 0) ? 0 : 1);
    };
    EXPECT_EXIT(in_shared_arena(), testing::ExitedWithCode(0), "");
}

TEST(Blocks, KeepTheirDataThroughHugeSizes) {
    using own_mappings::huge_block;
    std::mt19937 random(1);
    size_t size = 1;
    auto* block = static_cast<unsigned char*>(allocate(size, 1));
    std::set<size_t> marks;
    std::vector<void*> neighbours;
    for (unwind::StackId stack = 2; stack < 300; stack++) {
        // The kernel does not remap pages that differ in their settings.
        if (random() % 8 == 0 && size > smallest_own_mapping)
            madvise(block + system::page_size, system::page_size, MADV_DONTDUMP);
        if (random() % 8 == 0) neighbours.push_back(allocate(huge_block, 1));
        const size_t old_size =
            std::exchange(size, random() % 2 == 0 ? size + random() % 9000
                                                  : 1 + random() % (3 * huge_block >> random() % 7));
        block = static_cast<unsigned char*>(reallocate(find(block), size, 0, stack));
        marks.erase(marks.lower_bound(size), marks.end());
        for (const size_t mark : marks) ASSERT_EQ(block[mark], 1) << stack;
        ASSERT_TRUE(size < old_size ||
                    all_equal(block + old_size, block + std::min(size, old_size + 20'000), 0))
            << stack;
        const Block found = find(block);
        ASSERT_TRUE(found.has_own_mapping() ? size >= smallest_own_mapping : size < huge_block) << stack;
        ASSERT_EQ(found.size(), size);
        ASSERT_EQ(trailer::read(found.address, found.slot()).value().stack, stack);
        for (const size_t mark : {size - 1, random() % size}) block[*marks.insert(mark).first] = 1;
    }
    neighbours.push_back(block);
    for (void* each : neighbours) release(find(each));
    EXPECT_EQ(own_mappings::mapped_bytes(), 0);
}

size_t resident_bytes() {
    size_t all = 0, pages = 0;
    std::ifstream("/proc/self/statm") >> all >> pages;
    return pages * system::page_size;
}

long page_faults() {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
}

void* grown_slowly_to(size_t least) {
    size_t size = 4096;
    void* block = allocate(size, 1);
    while (size < least) {
        const size_t old_size = std::exchange(size, size + size / 8);
        auto* bytes = static_cast<unsigned char*>(block = reallocate(find(block), size, 0, 1));
        EXPECT_TRUE(all_equal(bytes + old_size, bytes + size, 0));
        memset(block, 1, size);
    }
    return block;
}

TEST(Blocks, LeaveFewPagesBehindAsTheyGrow) {
    freed_pages::give_back();
    const size_t before = resident_bytes();
    const Block block = find(grown_slowly_to(28 << 20));
    EXPECT_LT(resident_bytes(), before + block.size() + (16 << 20));
    release(block);
}

TEST(Blocks, GrowIntoThePagesOfTheLastOneThatGrew) {
    for (int round = 0; round < 2; round++) release(find(grown_slowly_to(20 << 20)));
    const long before = page_faults();
    release(find(grown_slowly_to(20 << 20)));
    EXPECT_LT(page_faults() - before, 2000);
}

TEST(Blocks, KeepFewPagesOnceManyAreFreed) {
    constexpr size_t size = 300'000;
    const size_t before = resident_bytes();
    std::vector<void*> blocks(700);
    for (void*& block : blocks) block = memset(allocate(size, 1), 1, size);
    for (void* block : blocks) release(find(block));
    EXPECT_LT(resident_bytes(), before + (80 << 20));
}

TEST(Blocks, KeepThePagesThatTheProgramFillsWithZeroes) {
    constexpr long rounds = 200, pages = 256;
    for (const bool counts_faults : {true, false}) {
        counts_faults ? start_counting_faults() : stop_counting_faults();
        const long before = page_faults();
        for (long round = 0; round < rounds; round++) {
            void* block = allocate(pages * system::page_size, 1);
            release(find(memset(block, 0, pages * system::page_size)));
        }
        EXPECT_LT(page_faults() - before, rounds * pages / 10);
    }
}

TEST(BlocksDeathTest, GrowWithoutRoomForTwoCopies) {
    const auto under_limit = [] {
        constexpr size_t mebibyte = 1 << 20;
        size_t size = 500 * mebibyte, pages = 0;
        void* block = allocate(size, 1);
        std::ifstream("/proc/self/statm") >> pages;
        const rlimit limit{pages * system::page_size + 400 * mebibyte, RLIM_INFINITY};
        setrlimit(RLIMIT_AS, &limit);
        while ((block = reallocate(find(block), size + 10 * mebibyte, 0, 1)) != nullptr)
            size += 10 * mebibyte;
        _exit(size >= 850 * mebibyte ? 0 : 1);
    };
    EXPECT_EXIT(under_limit(), testing::ExitedWithCode(0), "");
}

TEST(Blocks, EndTheUseOfTheirCountedStacks) {
    unwind::CountedFrames& frames = unwind::stack_table.counted;
    unwind::SiteId site = 3;
    // The second use shows one that is ended twice.
    const auto used_twice = [&] {
        const unwind::StackId stack = frames.extend(unwind::no_stack, site++, 0);
        frames.begin_use(stack);
        return stack;
    };
    const auto has_one_use = [&](unwind::StackId stack) {
        const bool had_any = frames.has(stack);
        frames.end_use(stack);
        return had_any && !frames.has(stack);
    };
    unwind::StackId stack = used_twice();
    void* block = allocate(100, stack);
    for (const size_t size : {101, 500, 100'000, 101'000, 50'000, 40 << 20, 80 << 20, 10}) {
        const unwind::StackId old = std::exchange(stack, used_twice());
        block = reallocate(find(block), size, 0, stack);
        EXPECT_TRUE(has_one_use(old)) << size;
    }
    release(find(block));
    EXPECT_TRUE(has_one_use(stack));
}

TEST(Blocks, ImpossibleRequestFailsAndLeavesTheBlock) {
    void* block = allocate(100, 1);
    for (const size_t size : {SIZE_MAX, SIZE_MAX - 8, SIZE_MAX / 2, size_t{1} << 47}) {
        errno = 0;
        EXPECT_EQ(allocate(size, 1), nullptr);
        EXPECT_EQ(reallocate(find(block), size, 0, 1), nullptr);
        EXPECT_EQ(errno, ENOMEM);
    }
    EXPECT_EQ(find(block).size(), 100);
    release(find(block));
}

TEST(Blocks, OnlyALiveBlocksStartIsFound) {
    auto* block = static_cast<char*>(allocate(100, 1));
    EXPECT_FALSE(find(block + 1) || find(block + 16) || find(nullptr) || find(&block) ||
                 find(system::pointer_to(UINTPTR_MAX)));
    release(find(block));
    EXPECT_FALSE(find(block));
    EXPECT_TRUE(is_in_heap(block));
    EXPECT_FALSE(is_in_heap(&block));
}

}  // namespace
}  // namespace mi::ledger
