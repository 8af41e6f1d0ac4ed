// The counted frames against lists of the stacks that are in use, on seeded random paths.
#include "unwind/counted_frames.h"

#include <gtest/gtest.h>

#include <random>
#include <thread>
#include <utility>
#include <vector>

namespace mi::unwind {
namespace {

struct UsedStack {
    StackId id = no_stack;
    std::vector<SiteId> sites;  // innermost first
};

std::vector<SiteId> sites_in(const CountedFrames& frames, StackId stack) {
    std::vector<SiteId> sites;
    for (; stack != no_stack; stack = frames.caller_of(stack)) sites.push_back(frames.site_of(stack));
    return sites;
}

size_t frames_in_use(const CountedFrames& frames) {
    size_t count = 0;
    for (StackId id = first_counted_stack; id < overhead_stack; id++) count += frames.has(id) ? 1 : 0;
    return count;
}

// With few sites and few stacks, threads keep making and ending the same frames.
void churn_stacks(CountedFrames& frames, unsigned seed, SiteId choices, size_t held, int rounds) {
    std::mt19937 random(seed);
    std::vector<UsedStack> stacks(held);
    for (int round = 0; round < rounds; round++) {
        UsedStack& stack = stacks[random() % held];
        ASSERT_EQ(sites_in(frames, stack.id), stack.sites);
        frames.end_use(std::exchange(stack, {}).id);
        for (unsigned depth = random() % 12; depth > 0; depth--) {
            stack.sites.insert(stack.sites.begin(), 1 + random() % choices);
            frames.end_use(std::exchange(stack.id, frames.extend(stack.id, stack.sites.front(), 0)));
            ASSERT_TRUE(is_counted(stack.id));
        }
    }
    for (const UsedStack& stack : stacks) frames.end_use(stack.id);
}

TEST(CountedFrames, ServeMoreStacksThanFitAtOnce) {
    CountedFrames frames;
    churn_stacks(frames, 1, (1 << site_bits) - 1, 1000, 500000);
    EXPECT_EQ(frames_in_use(frames), 0);
}

TEST(CountedFrames, ThreadsThatRaceKeepTheirStacksAndLeaveNone) {
    CountedFrames frames;
    {
        std::vector<std::jthread> threads;
        for (unsigned seed = 0; seed < 4; seed++)
            threads.emplace_back([&frames, seed] { churn_stacks(frames, seed, 2, 2, 200000); });
    }
    EXPECT_EQ(frames_in_use(frames), 0);
}

TEST(CountedFrames, EqualFramesShareASlotUntilTheLastUseEnds) {
    CountedFrames frames;
    const StackId stack = frames.extend(5, 7, 0);
    EXPECT_EQ(frames.extend(5, 7, 0), stack);
    frames.end_use(stack);
    EXPECT_EQ(frames.caller_of(stack), 5);
    frames.end_use(stack);
    EXPECT_FALSE(frames.has(stack));
}

TEST(CountedFrames, FrameWithTooManyUsesToCountStays) {
    CountedFrames frames;
    const StackId stack = frames.extend(no_stack, 7, 0);
    for (int use = 0; use < 1 << 20; use++) frames.begin_use(stack);
    for (int use = 0; use < 1 << 20; use++) frames.end_use(stack);
    EXPECT_EQ(sites_in(frames, stack), std::vector<SiteId>{7});
}

TEST(CountedFrames, HoldMoreThanAMillionAndAreWholeAgainAfterBeingFull) {
    CountedFrames frames;
    StackId last = no_stack;
    size_t count = 0;
    for (StackId next = no_stack; (next = frames.extend(last, 7 + count, 0)) != no_stack; count++)
        frames.end_use(std::exchange(last, next));
    EXPECT_GT(count, 1'400'000);
    EXPECT_EQ(frames_in_use(frames), count);
    frames.end_use(last);
    EXPECT_EQ(frames_in_use(frames), 0);
}

}  // namespace
}  // namespace mi::unwind
