#include "freeze/stopping_order.h"

#include <gmock/gmock.h>
#include <pthread.h>
#include <unistd.h>

#include <numeric>
#include <vector>

namespace mi::freeze {
namespace {

TEST(StoppingOrder, EndsWithTheBusiestThreadsAndThenTheMainThread) {
    std::vector<pid_t> threads(200);
    std::iota(threads.begin(), threads.end(), 1);
    sort_busiest_last(threads, 100, [](std::span<TimedThread> all) {
        for (TimedThread& thread : all) thread.cpu_time = thread.id == 7 ? 900 : thread.id == 3 ? 800 : 5;
    });
    EXPECT_THAT(std::vector(threads.end() - 3, threads.end()), testing::ElementsAre(3, 7, 100));
    EXPECT_EQ(std::accumulate(threads.begin(), threads.end(), 0), 200 * 201 / 2);
}

TEST(StoppingOrder, ReadsNoClocksForAFewThreads) {
    std::vector<pid_t> threads{3, 1, 2};
    sort_busiest_last(threads, 1, [](std::span<TimedThread>) { ADD_FAILURE(); });
    EXPECT_THAT(threads, testing::ElementsAre(3, 1, 2));
}

TEST(StoppingOrder, HasWavesThatHalve) {
    std::vector<size_t> waves;
    for (size_t left = 500; left > 0; left -= waves.back()) waves.push_back(size_of_wave(left));
    EXPECT_THAT(waves, testing::ElementsAre(250, 125, 62, 63));
}

TEST(StoppingOrder, NamesAThreadsClockAsGlibcDoes) {
    clockid_t glibcs = 0;
    ASSERT_EQ(pthread_getcpuclockid(pthread_self(), &glibcs), 0);
    EXPECT_EQ(cpu_clock_of(gettid()), glibcs);
    TimedThread self{0, gettid()};
    read_cpu_times({&self, 1});
    EXPECT_GT(self.cpu_time, 0);
}

}  // namespace
}  // namespace mi::freeze
