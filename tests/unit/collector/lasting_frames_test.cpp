// The lasting frames against a map of whole stacks, on seeded random paths.
#include "unwind/lasting_frames.h"

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <random>
#include <set>
#include <thread>
#include <vector>

namespace mi::unwind {
namespace {

using Sites = std::vector<SiteId>;  // outermost first
using Model = std::map<Sites, StackId>;

StackId intern(LastingFrames& table, const Sites& sites, StackId limit = whole_stack_limit) {
    StackId stack = no_stack;
    for (size_t depth = 0; depth < sites.size(); depth++) {
        const auto site_at = [&](uint32_t index) { return sites[depth + index]; };
        if ((stack = table.extend(stack, sites.size() - depth, site_at, limit)) == no_stack) break;
    }
    return stack;
}

Sites sites_of(const LastingFrames& table, StackId stack) {
    Sites sites;
    for (; stack != no_stack; stack = table.caller_of(stack))
        sites.insert(sites.begin(), table.site_of(stack));
    return sites;
}

// Each stack shares some outer frames with the one before. Few sites make stacks recur; many make wide trees.
Model intern_random(LastingFrames& table, unsigned seed) {
    std::mt19937 random(seed);
    Model model;
    Sites sites;
    for (int round = 0; round < 40000; round++) {
        sites.resize(random() % (sites.size() + 1));
        const unsigned choices = random() % 8 == 0 ? 300 : 3;
        for (unsigned more = 1 + random() % 8; more > 0; more--) sites.push_back(1 + random() % choices);
        const StackId stack = intern(table, sites);
        EXPECT_EQ(model.try_emplace(sites, stack).first->second, stack);
    }
    return model;
}

TEST(LastingFrames, GivesBackEachStack) {
    const auto table = std::make_unique<LastingFrames>();
    for (const auto& [sites, stack] : intern_random(*table, 1)) {
        ASSERT_EQ(sites_of(*table, stack), sites);
        ASSERT_EQ(intern(*table, sites), stack);
    }
}

TEST(LastingFrames, KnowsWhichIdsAreStacks) {
    const auto table = std::make_unique<LastingFrames>();
    std::set<StackId> stacks;
    for (const auto& [sites, innermost] : intern_random(*table, 2)) {
        for (StackId stack = innermost; stack != no_stack; stack = table->caller_of(stack))
            stacks.insert(stack);
    }
    for (StackId id = 0; id < table->end() + 10; id++) ASSERT_EQ(table->has(id), stacks.contains(id)) << id;
}

TEST(LastingFrames, ThreadsThatRaceGetTheSameIds) {
    const auto table = std::make_unique<LastingFrames>();
    Model models[4];
    {
        std::vector<std::jthread> threads;
        for (Model& model : models) threads.emplace_back([&] { model = intern_random(*table, 3); });
    }
    for (const Model& model : models) EXPECT_TRUE(model == models[0]);
    for (const auto& [sites, stack] : models[0]) ASSERT_EQ(sites_of(*table, stack), sites);
}

TEST(LastingFrames, FullTableStillFindsKnownStacks) {
    constexpr StackId limit = 100;
    const auto table = std::make_unique<LastingFrames>();
    const Sites known(50, 7);
    const StackId stack = intern(*table, known, limit);
    EXPECT_EQ(intern(*table, Sites(50, 8), limit), no_stack);
    EXPECT_EQ(intern(*table, known, limit), stack);
    EXPECT_EQ(sites_of(*table, stack), known);
    EXPECT_LT(table->end(), limit);
}

}  // namespace
}  // namespace mi::unwind
