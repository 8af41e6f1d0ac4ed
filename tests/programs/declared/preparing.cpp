// Runtimes that prepare for each snapshot.
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "declaring.h"

namespace {

constexpr size_t described = 300'000, heap_size = 32 << 20;
constexpr unsigned long_patience = 600'000;

mi_hook_runtime runtime;
const void* garbage;
void* heap;
std::atomic<bool> is_stuck{false};

void collect_and_describe(void* /*context*/) {
    mi_hook_release(std::exchange(garbage, nullptr));
    REQUIRE(mi_hook_snapshot("from inside") == -1);
    const mi_hook_tag type = mi_hook_type("Described", MI_HOOK_OBJECT);
    mi_hook_describe_heap(runtime, heap, heap_size);
    mi_hook_describe_root(runtime, "heap", "first", mi_hook_id(100), MI_HOOK_REF);
    for (size_t index = 0; index < described; index++) {
        mi_hook_describe_edge(runtime, mi_hook_id(100), nullptr, index, mi_hook_id(100 + index), MI_HOOK_REF);
        mi_hook_describe_object(runtime, mi_hook_id(100 + index), type, 100, 90);
        while (index == described / 2 && is_stuck) usleep(1000);
    }
}

void start(unsigned patience_ms, mi_hook_callback wake = nullptr, void* context = nullptr) {
    garbage = object("Garbage", 5000);
    heap =
        mmap(nullptr, heap_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    runtime = mi_hook_before_snapshot(collect_and_describe, wake, context, patience_ms);
    REQUIRE(runtime != 0);
}

std::thread serving_thread() {
    return std::thread([] {
        while (mi_hook_poll(runtime, -1) >= 0) continue;
    });
}

void own_thread() {
    start(long_patience);
    std::thread thread = serving_thread();
    hold();
    mi_hook_leave(runtime);
    thread.join();
}

void event_loop() {
    int events = eventfd(0, 0);
    start(
        long_patience, [](void* descriptor) { eventfd_write(*static_cast<int*>(descriptor), 1); }, &events);
    say("ready");
    for (;;) {
        pollfd waits[] = {{0, POLLIN, 0}, {events, POLLIN, 0}};
        REQUIRE(poll(waits, 2, -1) > 0);
        if (waits[0].revents != 0 && !read_line()) return;
        if (eventfd_t count = 0; waits[1].revents != 0) eventfd_read(events, &count);
        mi_hook_poll(runtime, 0);
    }
}

// It never polls, so only a snapshot that it takes itself is prepared.
void own_request() {
    start(long_patience);
    REQUIRE(mi_hook_snapshot("first") == 0 && mi_hook_snapshot(nullptr) == 0);
    hold();
}

void deaf() {
    start(50);
    hold();
}

// It stops halfway, until an input line comes.
void stuck() {
    is_stuck = true;
    start(300);
    std::thread thread = serving_thread();
    say("ready");
    read_line();
    is_stuck = false;
    mi_hook_leave(runtime);
    thread.join();
    runtime = mi_hook_before_snapshot(collect_and_describe, nullptr, nullptr, long_patience);
    thread = serving_thread();
    hold();
    mi_hook_leave(runtime);
    thread.join();
}

// Between two polls it has an object that no root leads to.
void safe_points() {
    runtime = mi_hook_before_snapshot([](void*) {}, nullptr, nullptr, long_patience);
    std::atomic<bool> is_done{false};
    std::thread thread([&is_done] {
        for (; !is_done; mi_hook_poll(runtime, 0)) mi_hook_release(object(mi_hook_id(1), "Unlinked", 777));
    });
    hold();
    is_done = true;
    thread.join();
}

// It leaves while its callback runs, on a thread that a snapshot has woken.
void leaving() {
    static std::atomic<bool> is_running{false};
    const auto prepare = [](void*) {
        is_running = true;
        usleep(100'000);
        is_running = false;
    };
    runtime = mi_hook_before_snapshot(prepare, nullptr, nullptr, long_patience);
    std::thread thread = serving_thread();
    say("ready");
    while (!is_running) usleep(100);
    mi_hook_leave(runtime);
    REQUIRE(!is_running);
    thread.join();
    read_line();
}

void many_requests() {
    const auto ask = [](const char* label) { REQUIRE(mi_hook_snapshot(label) == 0); };
    std::thread one(ask, "one"), two(ask, "two");
    ask("three");
    one.join();
    two.join();
    hold();
}

}  // namespace

int main(int /*count*/, char** words) {
    return run_scenario(words,
                        {SCENARIO(own_thread), SCENARIO(event_loop), SCENARIO(own_request), SCENARIO(deaf),
                         SCENARIO(stuck), SCENARIO(safe_points), SCENARIO(leaving), SCENARIO(many_requests)});
}
