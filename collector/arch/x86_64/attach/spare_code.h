// The few instructions that mi-scan has a process run. They go into the padding after a module's code. Each
// sequence ends by restoring the thread itself, so the process goes on even if mi-scan is killed meanwhile.
#pragma once

#include <link.h>
#include <sys/user.h>

#include <optional>

#include "outside/attach/process_files.h"
#include "outside/attach/unwind_entry.h"
#include "waits/call.h"

namespace mi::attach {

using Registers = user_regs_struct;

// With these results the kernel starts a call again: unless a handler without SA_RESTART runs, always,
// unless any handler runs, and through restart_syscall.
inline constexpr long restart = -512, restart_always = -513, restart_unless_handled = -514,
                      restart_by_record = -516;

inline uintptr_t pc_in(const Registers& registers) { return registers.rip; }
inline bool is_in_call(const Registers& registers) { return static_cast<long>(registers.orig_rax) >= 0; }
inline long result_in(const Registers& registers) { return static_cast<long>(registers.rax); }
inline void set_result(Registers& registers, long result) { registers.rax = result; }
waits::Call call_in(const Registers& registers);
void set_arguments(Registers& registers, const waits::Call& call);
// Whether the thread has stopped on its way out of a system call.
bool is_leaving_call(const Registers& registers);

struct RestOfCall {
    waits::Call call;
    // It expects this at SpareCode::place_for_data. The stack may be a coroutine's, so it must be small.
    std::string data = {};
    // If the call returns `after`, it is made once more with these arguments.
    struct Next {
        long after, second, third;
    };
    std::optional<Next> next = {};
    // A handler with SA_RESTART ends a call that has moved some data, but not one that has yet to. So the
    // thread first waits in poll, which any handler ends.
    std::optional<int> poll_timeout_ms = {};
};

class SpareCode {
public:
    struct Room {
        uintptr_t address;         // 0 if there is none
        UnwindEntry unwind_entry;  // which lies just before it
    };
    // For a replica.
    static std::optional<Room> find_room(const link_map& module);

    SpareCode(const ProcessMemory& memory, const Room& room) : memory_(memory), room_(room) {}

    bool has_room() const { return room_.address != 0; }
    // False if there is no room, or if code cannot be written.
    bool install();
    bool contains(uintptr_t address) const;

    // Notes how the thread goes on after one of the next two, should nobody restore it.
    bool prepare_return(const Registers& original) const;
    // Left alone, the child exits at once, and the thread reaps it.
    Registers for_fork(Registers registers, const waits::Call& call) const;
    Registers for_call(Registers registers, const waits::Call& call) const;
    // Where the address right after those calls' instruction lies, as a seccomp filter sees it.
    uintptr_t site_of(long number) const;
    uintptr_t name_of_copy() const;

    // Has the thread make the call `rest` in place of returning, and then add the results of both.
    bool divert(Registers& registers, const RestOfCall& rest);
    // On its stack.
    static uintptr_t place_for_data(const Registers& registers, size_t size);

private:
    uintptr_t at(const char* label) const;

    const ProcessMemory& memory_;
    Room room_;
};

}  // namespace mi::attach
