// What the rest of the collector needs from the processor.
#pragma once

#include <ucontext.h>

#include <cstddef>
#include <cstdint>

namespace mi::system {

inline constexpr uintptr_t word_size = sizeof(void*);
inline constexpr uintptr_t page_size = 4096;
inline constexpr uintptr_t cache_line = 64;

// Mappings lie below this unless a program asks for more.
inline constexpr int address_bits = 47;

// A function may keep data this far below its stack pointer.
inline constexpr uintptr_t red_zone = 128;

// In a loop that waits for another thread.
inline void relax() { __builtin_ia32_pause(); }

inline long trap(long number, long a, long b, long c, long d, long e, long f) {
    long result = 0;
    register long r10 asm("r10") = d;
    register long r8 asm("r8") = e;
    register long r9 asm("r9") = f;
    asm volatile("syscall"
                 : "=a"(result)
                 : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                 : "rcx", "r11", "memory");
    return result;
}

// The address of glibc's descriptor of this thread. Static thread-local data lies just below it.
inline uintptr_t thread_pointer() { return reinterpret_cast<uintptr_t>(__builtin_thread_pointer()); }

// The parts of the XSAVE area that a signal frame holds; 0 if it has only the FXSAVE area.
uint64_t saved_features(const ucontext_t& context);

// For the handler of a fault: whether that came from reading data.
inline bool was_reading(const ucontext_t& context) {
    constexpr greg_t page_fault = 14, write = 2, instruction_fetch = 16;
    const greg_t* registers = context.uc_mcontext.gregs;
    return registers[REG_TRAPNO] == page_fault && (registers[REG_ERR] & (write | instruction_fetch)) == 0;
}

extern "C" {
// Runs `function(argument)` on the stack that ends at `top`. Signals must be blocked.
void mi_call_on_stack(void* argument, void (*function)(void*), void* top);
// Where a handler that was installed without glibc returns to.
void mi_signal_return();
}

// A stack for work that would not fit on a program's smallest ones. One thread uses it at a time.
template <size_t Size>
class SideStack {
public:
    template <class Work>
    void run(Work work) {
        mi_call_on_stack(
            &work, [](void* pointer) { (*static_cast<Work*>(pointer))(); }, bytes_ + Size);
    }

private:
    alignas(64) char bytes_[Size] = {};
};

}  // namespace mi::system
