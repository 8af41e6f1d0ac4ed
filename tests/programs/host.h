// What the test programs share. Each runs the scenario that its first argument names. A scenario prints
// "ready", works until its input ends, and checks all along that it sees what it would see alone.
#pragma once

#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#define NOINLINE [[gnu::noinline]]

#define REQUIRE(condition) \
    ((condition) ? void() : (dprintf(1, "line %d: %s (errno %d)\n", __LINE__, #condition, errno), _exit(1)))

// Keeps the compiler from dropping an allocation, the stores to it, or the caller's frame.
template <class T>
T* keep(T* pointer) {
    asm volatile("" : "+r"(pointer) : : "memory");
    return pointer;
}

// Allocates nothing that a snapshot could find in use.
inline void say(std::string_view line) {
    char text[200];
    const int size = snprintf(text, sizeof text, "%.*s\n", static_cast<int>(line.size()), line.data());
    REQUIRE(write(1, text, size) == size);
}

// False at the end of the input.
inline bool read_line() {
    for (char byte = 0; byte != '\n';) {
        const ssize_t got = read(0, &byte, 1);
        if (got == 0) return false;
        REQUIRE(got == 1 || errno == EINTR);
    }
    return true;
}

inline void hold() {
    say("ready");
    while (read_line()) {
    }
}

inline bool input_is_open(int wait_ms = 0) {
    pollfd input{0, POLLIN, 0};
    return poll(&input, 1, wait_ms) <= 0 || read_line();
}

template <class Work>
void repeat(Work work) {
    work();
    say("ready");
    while (input_is_open()) work();
}

// Repeats each piece of work on a thread of its own, for as long as it lives.
class Background {
public:
    Background(std::initializer_list<std::function<void()>> works) {
        for (const auto& work : works) {
            threads_.emplace_back([this, work] {
                while (!done_) work();
            });
        }
    }
    ~Background() {
        done_ = true;
        for (std::thread& thread : threads_) thread.join();
    }

private:
    std::atomic<bool> done_{false};
    std::vector<std::thread> threads_;
};

// Enough sleeping threads that a snapshot stops them in several waves. A wait that ends early is an error.
inline void start_crowd() {
    for (int count = 0; count < 200; count++)
        std::thread([] { REQUIRE(poll(nullptr, 0, 3'600'000) == 0); }).detach();
}

inline void churn() {
    thread_local size_t round = 0;
    free(keep(malloc(1 + round++ * 4093 % 70000)));
}

inline double seconds_now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Overwrites the dead stack and the registers that a call may change, where old pointers linger.
NOINLINE inline void forget_pointers() {
    char dead[16384];
    memset(keep(dead), 0, sizeof dead);
    keep(dead);
}

inline char** arguments = nullptr;

struct Scenario {
    std::string_view name;
    void (*run)();
};
#define SCENARIO(function) \
    Scenario { #function, function }

inline int run_scenario(char** words, std::initializer_list<Scenario> scenarios) {
    arguments = words;
    for (const Scenario& scenario : scenarios) {
        if (words[1] == nullptr || scenario.name != words[1]) continue;
        scenario.run();
        say("ok");
        return 0;
    }
    say("no such scenario");
    return 2;
}
