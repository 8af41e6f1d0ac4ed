// The few instructions that mi-scan makes a tracee run. They are written into the padding after a module's
// code. Each sequence ends by restoring the thread's registers itself, so the process continues even if
// mi-scan is killed meanwhile.
#pragma once

#include <link.h>
#include <sys/user.h>

#include <optional>

#include "outside/attach/process_files.h"
#include "outside/attach/unwind_entry.h"
#include "waits/call.h"

namespace mi::attach {

using Registers = user_regs_struct;

// The kernel's internal results that restart a system call: ERESTARTSYS (unless a handler without SA_RESTART
// runs), ERESTARTNOINTR (always), ERESTARTNOHAND (unless any handler runs) and ERESTART_RESTARTBLOCK (through
// restart_syscall).
inline constexpr long restart = -512, restart_always = -513, restart_unless_handled = -514,
                      restart_by_record = -516;

inline uintptr_t pc_in(const Registers& registers) { return registers.rip; }
inline uintptr_t sp_in(const Registers& registers) { return registers.rsp; }
inline Registers registers_with(uintptr_t pc, uintptr_t sp) {
    Registers registers{};
    registers.rip = pc;
    registers.rsp = sp;
    return registers;
}
inline bool is_in_call(const Registers& registers) { return static_cast<long>(registers.orig_rax) >= 0; }
inline long result_in(const Registers& registers) { return static_cast<long>(registers.rax); }
inline void set_result(Registers& registers, long result) { registers.rax = result; }
waits::Call call_in(const Registers& registers);
void set_arguments(Registers& registers, const waits::Call& call);
// Whether the thread has stopped on its way out of a system call.
bool is_leaving_call(const Registers& registers);

struct RestOfCall {
    waits::Call call;
    // Bytes that the call expects at SpareCode::place_for_data. They must be few, since the stack may be a
    // coroutine's.
    std::string data = {};
    // If the call returns `after`, it is made once more with these arguments.
    struct Next {
        long after, second, third;
    };
    std::optional<Next> next = {};
    // If set, the thread waits in poll before the call. A handler with SA_RESTART would have ended the
    // original call, which had moved some data, but would restart this one. Any handler ends poll.
    std::optional<int> poll_timeout_ms = {};
    uint64_t inode = 0;  // of the file that it polls
};

// A wait for input that is to end sooner than its socket's timeout, which cannot be shortened for one call.
struct TimedInput {
    // It has MSG_DONTWAIT, since another thread may take the input first. If it finds none after poll has
    // reported an error or a shutdown, only the original call gives the right result, so that is repeated.
    waits::Call call;
    int64_t time_left;
    uint64_t inode;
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

    // Saves the registers that the injected code restores after for_fork or for_call, in case mi-scan does
    // not live to restore them.
    bool prepare_return(const Registers& original) const;
    // These return the registers that make the thread run `call`. If nothing intervenes after a fork, the
    // child exits at once and the thread reaps it.
    Registers for_fork(Registers registers, const waits::Call& call) const;
    Registers for_call(Registers registers, const waits::Call& call) const;
    // The address after the `syscall` instruction that makes this call, which is what a seccomp filter sees.
    uintptr_t site_of(long number) const;
    uintptr_t name_of_copy() const;

    // Has the thread make the call `rest` in place of returning, and then add the results of both.
    bool divert(Registers& registers, const RestOfCall& rest);
    // Has the thread wait in ppoll, in place of repeating its interrupted call.
    bool divert(Registers& registers, const TimedInput& input);
    // For a thread that an earlier snapshot has diverted, its registers at the program's own call. Otherwise
    // the same registers.
    Registers undiverted(Registers registers) const;
    // Where `size` bytes fit on the thread's stack, below the red zone.
    static uintptr_t place_for_data(const Registers& registers, size_t size);

private:
    struct Frame;

    uintptr_t at(const char* label) const;
    bool push(Registers& registers, const Frame& frame, std::string_view data);
    void enter_interrupted(Registers& registers, const waits::Call& call, const char* label_after) const;

    const ProcessMemory& memory_;
    Room room_;
};

}  // namespace mi::attach
