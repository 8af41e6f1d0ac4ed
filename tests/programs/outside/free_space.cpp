// Ways in which glibc keeps memory that the program has freed. A line of input makes it call malloc_trim(0).
#include <malloc.h>

#include <latch>
#include <memory>
#include <utility>

#include "../host.h"

namespace {

constexpr size_t mebibyte = 1 << 20;

struct Survivor {
    long id = 1, uses = 2, cost = 3;
};
std::vector<std::unique_ptr<Survivor>> g_survivors;

void trim_on_request() {
    say("ready");
    while (read_line()) {
        malloc_trim(0);
        say("trimmed");
    }
}

void* written(size_t size) { return memset(keep(malloc(size)), 'x', size); }

// Allocates `count` temporaries with a survivor after each `spacing` of them, and frees the temporaries.
void burst(size_t count, size_t size, size_t spacing) {
    void* newest = nullptr;
    for (size_t index = 1; index <= count; index++) {
        newest = new (written(size)) void*(newest);
        if (index % spacing == 0) g_survivors.push_back(std::make_unique<Survivor>());
    }
    while (newest != nullptr) free(std::exchange(newest, *static_cast<void**>(newest)));
}

void scattered(size_t count, size_t size, size_t spacing) {
    g_survivors.reserve(count / spacing);
    burst(count, size, spacing);
    trim_on_request();
}

void wide_holes() { scattered(100'000, 500, 400); }
void narrow_holes() { scattered(100'000, 500, 6); }
void mixed_holes() { scattered(100'000, 500, 16); }
void fast_bins() { scattered(600'000, 64, 5000); }

// The first chunks that are freed stay in the thread's cache, so those must not be the last ones.
void only_fast_bins() {
    std::vector<void*> blocks(600'000);
    for (void*& block : blocks) block = keep(memset(malloc(64), 1, 64));
    for (void* block : blocks) free(block);
    hold();
}

// Each thread works alone, and then lives on.
template <class Work>
void on_threads_in_turn(size_t count, Work work) {
    g_survivors.reserve(10'000);
    std::latch end(1);
    std::vector<std::thread> threads;
    for (size_t index = 0; index < count; index++) {
        std::atomic<bool> has_worked = false;
        threads.emplace_back([&] {
            work();
            has_worked = true;
            end.wait();
        });
        while (!has_worked) usleep(200);
    }
    trim_on_request();
    end.count_down();
    for (std::thread& thread : threads) thread.join();
}

void many_arenas() {
    on_threads_in_turn(8, [] { burst(16'000, 500, 400); });
}

// Freeing a mapped block raises both thresholds.
void long_tops() {
    free(written(16 * mebibyte));
    on_threads_in_turn(4, [] { free(written(12 * mebibyte)); });
}

void large_blocks() {
    g_survivors.reserve(100);
    free(written(mebibyte + 4096));
    burst(50, mebibyte, 1);
    trim_on_request();
}

}  // namespace

int main(int /*count*/, char** words) {
    return run_scenario(words, {SCENARIO(wide_holes), SCENARIO(narrow_holes), SCENARIO(mixed_holes),
                                SCENARIO(fast_bins), SCENARIO(only_fast_bins), SCENARIO(many_arenas),
                                SCENARIO(long_tops), SCENARIO(large_blocks)});
}
