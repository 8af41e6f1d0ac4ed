// The cached walk against libgcc's unwinder, on seeded random call chains.
#include <gtest/gtest.h>
#include <unwind.h>

#include <csignal>
#include <memory>
#include <random>
#include <thread>
#include <vector>

#include "system/glibc_layout.h"
#include "unwind/capture.h"
#include "unwind/libunwind_probe.h"

namespace mi::unwind {
namespace {

using Addresses = std::vector<uintptr_t>;

Addresses addresses_of(StackId stack) {
    Addresses addresses;
    for (; stack != no_stack; stack = stack_table.caller_of(stack)) {
        const SiteId id = stack_table.site_of(stack);
        addresses.push_back(
            id <= truncated_site ? id : module_record(site_record(id).module).bias + site_record(id).offset);
    }
    return addresses;
}

_Unwind_Reason_Code note_frame(_Unwind_Context* context, void* addresses) {
    int is_interrupted = 0;
    const uintptr_t pc = _Unwind_GetIPInfo(context, &is_interrupted);
    const bool is_signal_return = pc != 0 && memcmp(system::pointer_to(pc), "\x48\xc7\xc0\x0f", 4) == 0;
    if (pc != 0)
        static_cast<Addresses*>(addresses)->push_back(is_interrupted != 0 || is_signal_return ? pc : pc - 1);
    return _URC_NO_REASON;
}

struct Walk {
    StackId stack;
    Addresses truth;
};

// A memo apart from the walker's, so that its hits can be counted.
struct WatchedMemo {
    StackMemo memo;
    StackMemory memory;
    int hits;

    StackId find_or_learn(Caller caller, StackId walked) {
        const StackId found = memo.find(caller);
        if (found == no_stack) memo.note_miss(caller, walked, memory);
        hits += found != no_stack ? 1 : 0;
        return found != no_stack ? found : walked;
    }
};
thread_local WatchedMemo* watched_memo = nullptr;

[[gnu::noinline]] Walk walk_both_ways() {
    Walk walk{capture(MI_CALLER()), {}};
    if (watched_memo != nullptr) walk.stack = watched_memo->find_or_learn(MI_CALLER(), walk.stack);
    _Unwind_Backtrace(note_frame, &walk.truth);
    walk.truth.erase(walk.truth.begin());
    return walk;
}

void keep(const void* pointer) { asm volatile("" : : "r"(pointer) : "memory"); }

thread_local std::mt19937 random;
thread_local int walks_left, depth, deepest = 24;

void wander();

// Frames of equal size, and frames of variable size, make different chains meet at the same pc and sp.
template <int Identity>
[[gnu::noinline]] void plain() {
    wander();
    keep(system::pointer_to(Identity));
}

[[gnu::noinline]] void variable() {
    void* space = __builtin_alloca(random() % 4 * 16);
    keep(space);
    wander();
    keep(space);
}

[[gnu::noinline]] void realigned() {
    alignas(64) char fixed[64];
    void* space = __builtin_alloca(random() % 2 * 64);
    keep(fixed);
    keep(space);
    wander();
    keep(space);
}

[[gnu::noinline]] void through_libc() {
    int pair[2] = {};
    qsort(pair, 2, sizeof(int), [](const void*, const void*) { return wander(), 0; });
}

[[gnu::noinline]] void through_signal() { raise(SIGURG); }

void wander() {
    constexpr void (*links[])() = {plain<1>, plain<2>,  plain<3>,     variable,
                                   variable, realigned, through_libc, through_signal};
    depth++;
    while (walks_left > 0 && random() % 5 < 3) {
        if (depth < deepest && random() % 4 != 0) {
            links[random() % std::size(links)]();
        } else {
            const Walk walk = walk_both_ways();
            walks_left--;
            EXPECT_EQ(addresses_of(walk.stack), walk.truth);
            stack_table.counted.end_use(walk.stack);
            if (testing::Test::HasFailure()) walks_left = 0;
        }
    }
    depth--;
}

void wander_from_seed(unsigned seed) {
    random.seed(seed);
    for (walks_left = 10000; walks_left > 0;) wander();
}

[[gnu::noinline]] Walk at_depth(int frames) {
    Walk walk = frames == 0 ? walk_both_ways() : at_depth(frames - 1);
    keep(&walk);
    return walk;
}

// Goes down to each depth in turn without returning further than it must, and walks at every frame.
[[gnu::noinline]] void swing(std::vector<int>& turns, int frames, std::vector<Walk>& walks) {
    while (!turns.empty() && frames <= turns.back()) {
        if (frames == turns.back()) {
            turns.pop_back();
        } else {
            swing(turns, frames + 1, walks);
        }
        walks.push_back(walk_both_ways());
    }
}

void expect_whole_or_marked_as_cut(Walk walk) {
    Addresses found = addresses_of(walk.stack);
    ASSERT_FALSE(found.empty());
    if (found.back() != truncated_site) {
        ASSERT_LE(found.size(), StackWalker::max_depth);
    } else {
        found.pop_back();
        ASSERT_GT(walk.truth.size(), StackWalker::max_depth * 7 / 8);
        ASSERT_GE(found.size(), StackWalker::fewest_of_deep_stack);
        ASSERT_LE(found.size(), StackWalker::most_of_deep_stack);
        walk.truth.resize(found.size());
    }
    ASSERT_EQ(found, walk.truth);
}

class Unwind : public testing::Test {
protected:
    static void SetUpTestSuite() {
        system::glibc::learn_layout();
        recycle_walkers_at_thread_exit();
        start_libunwind();
        struct sigaction action {};
        action.sa_handler = [](int /*number*/) { wander(); };
        action.sa_flags = SA_NODEFER;
        sigaction(SIGURG, &action, nullptr);
    }
};

TEST_F(Unwind, EqualsAFullWalk) { wander_from_seed(1); }

TEST_F(Unwind, EqualsAFullWalkOnThreadsThatShareTheTables) {
    std::vector<std::jthread> threads;
    for (unsigned seed = 2; seed < 6; seed++) threads.emplace_back(wander_from_seed, seed);
}

TEST_F(Unwind, EqualStacksAddNoNodes) {
    StackId ends[3] = {};
    for (StackId& end : ends) {
        std::thread(wander_from_seed, 7).join();
        end = stack_table.end();
    }
    EXPECT_EQ(ends[1], ends[2]);
}

TEST_F(Unwind, ModuleThatIsLoadedAgainKeepsItsStacks) {
    StackId ends[3] = {};
    for (StackId& end : ends) {
        std::thread(wander_from_seed, 8).join();
        end = stack_table.end();
        loader_frees(system::module_at(reinterpret_cast<uintptr_t>(&wander)));
    }
    EXPECT_EQ(ends[1], ends[2]);
}

TEST_F(Unwind, DeepStackKeepsItsInnermostFramesAndSaysSo) {
    for (const int frames : {800, 5000, 1100, 20000, 800, 3}) expect_whole_or_marked_as_cut(at_depth(frames));

    std::vector<int> turns{0, 1300, 1250, 1400, 700, 1100, 1000, 1500};
    std::vector<Walk> walks;
    swing(turns, 0, walks);
    for (const Walk& walk : walks) ASSERT_NO_FATAL_FAILURE(expect_whole_or_marked_as_cut(walk));
}

TEST_F(Unwind, MemoAnswersFrequentStacksAsAFullWalkWould) {
    const auto watched = std::make_unique<WatchedMemo>();
    watched->memory.reset(system::glibc::main_stack_end());
    watched_memo = watched.get();
    deepest = 3;
    for (unsigned seed = 0; seed < 10; seed++) wander_from_seed(seed);
    EXPECT_GT(watched->hits, 20000);
    deepest = 24;
    watched_memo = nullptr;
}

TEST_F(Unwind, MemoStaysRightWhenItOverflows) {
    const auto watched = std::make_unique<WatchedMemo>();
    watched->memory.reset(system::glibc::main_stack_end());
    watched_memo = watched.get();
    // Each depth is new to the memo, and is repeated until it has been learnt.
    for (int frames = 100; frames < 180; frames++) {
        for (watched->hits = 0; watched->hits < 100;) {
            const Walk walk = at_depth(frames);
            ASSERT_EQ(addresses_of(walk.stack), walk.truth);
        }
    }
    watched_memo = nullptr;
}

void fill_lasting_frames() {
    StackId last = no_stack;
    while ((last = stack_table.lasting.extend(last, generated_site, whole_stack_limit)) != no_stack) {
    }
}

int counted_frames() {
    int count = 0;
    for (StackId id = first_counted_stack; id < overhead_stack; id++) count += stack_table.has(id) ? 1 : 0;
    return count;
}

TEST_F(Unwind, CountedStacksEqualAFullWalkAndAreGivenBack) {
    fill_lasting_frames();
    const Walk kept = at_depth(1);
    ASSERT_TRUE(is_counted(kept.stack));
    wander_from_seed(10);
    {
        std::vector<std::jthread> threads;
        for (unsigned seed = 11; seed < 14; seed++) threads.emplace_back(wander_from_seed, seed);
    }
    EXPECT_EQ(addresses_of(kept.stack), kept.truth);
    // Each of the four walkers holds its last stack.
    EXPECT_LT(counted_frames(), 4 * 200);

    std::vector<int> turns{0, 1300, 1250, 1400, 700, 1100, 1000, 1500};
    std::vector<Walk> walks;
    swing(turns, 0, walks);
    for (const Walk& walk : walks) ASSERT_NO_FATAL_FAILURE(expect_whole_or_marked_as_cut(walk));
}

TEST_F(Unwind, FullTableStillGivesTheInnermostFrames) {
    fill_lasting_frames();
    for (SiteId site = 1; site < 1 << site_bits; site++) stack_table.counted.extend(no_stack, site, 0);
    Walk walk = at_depth(40);
    walk.truth.resize(8);
    walk.truth.push_back(truncated_site);
    EXPECT_EQ(addresses_of(walk.stack), walk.truth);
}

}  // namespace
}  // namespace mi::unwind
