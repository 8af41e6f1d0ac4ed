// The blocking calls of the matrix.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

// Both functions are made before the fork, so they share descriptors.
struct Blocking {
    // Runs in the child, and returns as libc does. A transfer returns 1 for a short count and 2 for a whole
    // one.
    std::function<long()> wait;
    // Runs in the parent, and gives the call what it waits for. Without it, only a signal or its timeout ends
    // it.
    std::function<void()> satisfy = nullptr;
};

struct BlockingCall {
    std::string name;
    // A timeout of zero means none.
    std::function<Blocking(std::chrono::milliseconds timeout)> prepare;
    bool can_time_out = true;
};

std::vector<BlockingCall> sleeping_calls();
std::vector<BlockingCall> descriptor_calls();

// A `syscall` instruction of the program's own, as liburing has. Compilers put moves after the number's.
template <long Number>
[[gnu::noinline]] long inline_call(long a, long b = 0, long c = 0, long d = 0, long e = 0, long f = 0) {
    long result = 0;
    register long r10 asm("r10") = d;
    register long r8 asm("r8") = e;
    register long r9 asm("r9") = f;
    asm volatile("mov %1, %%eax; mov %%rdi, %%rdi; lea (%%rsi), %%rsi; syscall"
                 : "=&a"(result)
                 : "i"(Number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                 : "rcx", "r11", "memory");
    if (result >= 0) return result;
    errno = static_cast<int>(-result);
    return -1;
}

inline long word(const void* pointer) { return reinterpret_cast<long>(pointer); }
