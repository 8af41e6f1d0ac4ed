// Finds each thread's stack, and the stacks that glibc keeps after their threads have ended. Those are full
// of stale pointers, and must not be mistaken for the program's mappings.
#pragma once

#include "freeze/frozen_process.h"
#include "scan/address_space.h"
#include "scan/modules.h"
#include "system/glibc_layout.h"
#include "unwind/stack_table.h"

namespace mi::scan {

struct Thread {
    pid_t id;
    uintptr_t thread_pointer;          // 0 for a thread that glibc did not start
    const freeze::ThreadState* state;  // null if it has ended or did not stop
    Range stack;                       // the live part
    bool main, ended;

    bool is_in_system_call() const;
};

struct EndedThread {
    uintptr_t thread_pointer;
    bool is_unjoined;
    uint64_t stack_size, resident;
};

class Threads {
public:
    // Claims the stacks' memory.
    Threads(const freeze::FrozenProcess& process, AddressSpace& space, const Modules& modules);

    // The main thread first.
    const ScratchVector<Thread>& all() const { return threads_; }
    const ScratchVector<EndedThread>& ended() const { return ended_; }

    // The thread pointers of all threads that have one, ended or not.
    std::span<const uintptr_t> thread_pointers() const { return {pointers_.begin(), pointers_.end()}; }

    // For each ended thread that still has its stack because it was not joined, the call that started it. In
    // the order of ended().
    std::span<const unwind::StackId> origins_of_unjoined() const {
        return {origins_.begin(), origins_.end()};
    }

    // The stacks that the program supplied, which lie in its blocks or mappings.
    const ScratchVector<Range>& supplied_stacks() const { return supplied_stacks_; }

    // Where their alternate signal stacks begin.
    const ScratchVector<uintptr_t>& signal_stacks() const { return signal_stacks_; }

    // The top of the main thread's stack, with the arguments and the environment, if no thread owns that
    // stack.
    Range environment() const { return environment_; }

    void write(format::SnapshotWriter& writer, Modules& modules, const uint32_t* stack_ids) const;

private:
    void find_stacks_in(Range range);
    void add_stack(Range range, uintptr_t descriptor);
    void set_stack(Thread& thread, Range whole) const;
    void add_main_thread();
    void clear_signal_stack(const Thread& thread);
    void place_thread_on_supplied_stack(Thread& thread);

    const freeze::FrozenProcess& process_;
    AddressSpace& space_;
    system::glibc::UnjoinedThreads unjoined_;
    uintptr_t static_tls_size_ = 0;
    ScratchVector<Thread> threads_;
    // The stopped threads come first in threads_, sorted by thread pointer, until all stacks are found..
    size_t stopped_count_ = 0;
    ScratchVector<EndedThread> ended_;
    ScratchVector<unwind::StackId> origins_;
    ScratchVector<Range> supplied_stacks_;
    ScratchVector<uintptr_t> signal_stacks_, pointers_;
    Range environment_;
};

// Says which parts of this glibc's private data the scan had to do without.
void write_glibc_gaps(format::SnapshotWriter& writer);

}  // namespace mi::scan
