// The region table, the reading of /proc, and the settings' values.
#include <gtest/gtest.h>

#include <mutex>
#include <random>
#include <thread>
#include <vector>

#include "control/setting_values.h"
#include "system/proc_maps.h"
#include "system/regions.h"

namespace mi::system {
namespace {

TEST(Regions, AgreeWithAnArrayOfOwners) {
    constexpr uintptr_t extent = 3000;
    std::vector<uint32_t> model(extent);
    std::mt19937 random(1);
    const std::lock_guard guard(regions_lock());
    for (uint32_t step = 1; step < 5000; step++) {
        const uintptr_t begin = random() % extent;
        const Range range{begin, std::min<uintptr_t>(extent, begin + random() % (step % 50 == 0 ? 500 : 10))};
        const bool claims = random() % 4 != 0;
        claims ? claim_region({range, Owner::program, step}) : drop_regions(range);
        std::fill_n(model.begin() + begin, range.size(), claims ? step : 0);

        std::vector<uint32_t> seen;
        for_each_piece({0, extent}, [&](const Region& piece) {
            seen.insert(seen.end(), piece.range.size(), piece.stack);
        });
        ASSERT_EQ(seen, model) << step;
    }
}

TEST(Lock, ExcludesAndRestoresTheSignalMask) {
    Lock lock;
    int count = 0;
    const auto add = [&](SignalSet mask) {
        set_signal_mask(mask);
        for (int round = 0; round < 20000; round++) {
            const std::lock_guard guard(lock);
            count++;
        }
        EXPECT_EQ(set_signal_mask(0), mask);
    };
    { const std::jthread one(add, signal_bit(SIGHUP)), two(add, signal_bit(SIGINT)), three(add, 0); }
    EXPECT_EQ(count, 60000);
}

TEST(ProcMaps, ReadsAreasWithAndWithoutDetails) {
    std::string_view text =
        "1000-3000 rw-s 00000000 fe:01 77                         /a file (deleted)\n"
        "7f00-8f00 ---p 00000000 00:00 0 \n"
        "Anonymous:            12 kB\nAnonHugePages:         8 kB\nSwap: 4 kB\nSwapPss: 2 kB\nVmFlags: rd mr "
        "io wf \n";
    const Area file = take_area(text).value(), anonymous = take_area(text).value();
    EXPECT_FALSE(take_area(text));
    EXPECT_EQ(file.range.size(), 0x2000);
    EXPECT_EQ(file.name, "/a file (deleted)");
    EXPECT_TRUE(file.writable && file.shared && file.file && !file.device);
    EXPECT_TRUE(!anonymous.writable && !anonymous.file && anonymous.device && anonymous.wiped_on_fork &&
                anonymous.name.empty());
    EXPECT_EQ(anonymous.anonymous, 12 << 10);
    EXPECT_EQ(anonymous.swapped, 4 << 10);
}

TEST(SettingValues, AcceptWhatPeopleType) {
    using namespace control;
    EXPECT_EQ(parse_interval_ms("30s"), 30000);
    EXPECT_EQ(parse_interval_ms(" 1.5 m\r"), 90000);
    EXPECT_EQ(parse_interval_ms("2"), 2000);
    EXPECT_EQ(parse_growth("256M"), 256 << 20);
    EXPECT_EQ(parse_growth("0.5gb"), 512 << 20);
    EXPECT_EQ(parse_keep("10"), 10);
    EXPECT_EQ(parse_switch("TRUE"), 1);
    EXPECT_EQ(parse_signal("sigusr2"), SIGUSR2);
    EXPECT_EQ(parse_signal("12"), SIGUSR2);
    EXPECT_EQ(parse_signal("RTMIN+2"), SIGRTMIN + 2);
    EXPECT_EQ(parse_signal("SIGRTMAX-1"), SIGRTMAX - 1);
    EXPECT_EQ(parse_signal("None"), 0);
}

TEST(SettingValues, RefuseTheRest) {
    using namespace control;
    for (const char* text : {"", "s", "-1s", "1ms", "1,5s", "1x", "99999999999999999999w"})
        EXPECT_FALSE(parse_interval_ms(text)) << text;
    for (const char* text : {"256", "1.5", "9999999999T", "M"}) EXPECT_FALSE(parse_growth(text)) << text;
    for (const char* text : {"0", "10001", "1.5"}) EXPECT_FALSE(parse_keep(text)) << text;
    for (const char* text : {"KILL", "9", "SEGV", "CHLD", "0", "33", "65", "RTMIN+31", "RTMAX-54", "USR3"})
        EXPECT_FALSE(parse_signal(text)) << text;
}

}  // namespace
}  // namespace mi::system
