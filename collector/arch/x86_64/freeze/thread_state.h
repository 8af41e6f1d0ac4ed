// A stopped thread's registers.
#pragma once

#include <sys/types.h>
#include <sys/user.h>
#include <ucontext.h>

#include <cstdint>
#include <iterator>
#include <span>

#include "system/range.h"

namespace mi::freeze {

struct ThreadState {
    static constexpr size_t general_count = 16, vector_words = 32 * 8;

    pid_t id;
    uintptr_t thread_pointer;
    uintptr_t pc;
    // The general registers in DWARF's order, then the vector registers, which may hold the only copy of a
    // pointer that is being moved.
    uintptr_t words[general_count + vector_words];

    uintptr_t bp() const { return words[6]; }
    uintptr_t sp() const { return words[7]; }
    system::Range general_registers() const {
        return {system::address_of(words), system::address_of(words + general_count)};
    }
    system::Range registers() const {
        return {system::address_of(words), system::address_of(std::end(words))};
    }
};

// `state` is zeroed, apart from its id and thread pointer.
void read_signal_context(const ucontext_t& context, ThreadState& state);
// `state` is zeroed, apart from its id. False if the thread has gone.
bool read_traced_thread(ThreadState& state);

// All that /proc/TID/syscall tells of a thread that is not stopped.
void read_sleeping_thread(uintptr_t sp, uintptr_t pc, std::span<const long, 6> arguments, ThreadState& state);

// The same in two parts, for a core file. `area` is what FXSAVE or XSAVE has written.
void read_general_registers(const user_regs_struct& registers, ThreadState& state);
void read_vector_registers(std::span<const char> area, ThreadState& state);

}  // namespace mi::freeze
