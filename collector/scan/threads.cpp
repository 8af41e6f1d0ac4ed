#include "scan/threads.h"

#include <cstring>

#include "arch/unwind/step.h"
#include "arch/waits/call_site.h"
#include "freeze/signal_stack.h"
#include "ledger/thread_origins.h"
#include "system/glibc_layout.h"
#include "system/other_process.h"
#include "system/regions.h"

namespace mi::scan {
namespace {

namespace glibc = system::glibc;
using system::Owner;

void write_frames(const Thread& thread, format::SnapshotWriter& writer, Modules& modules) {
    constexpr int most_frames = 1024;
    unwind::StackMemory memory;
    memory.reset(0);
    unwind::Registers frame{thread.state->pc | unwind::interrupted, thread.state->sp(), thread.state->bp()};
    // A stack word is named after its frame, so the frames must cover the stack from its lowest live word.
    for (int count = 0; count < most_frames && thread.stack.contains(frame.sp); count++) {
        const unwind::Rule rule = unwind::rule_for(frame.pc);
        const uintptr_t below = frame.sp;
        if (modules.at(frame.pc & ~unwind::interrupted) == nullptr || !unwind::step(rule, memory, frame) ||
            frame.sp <= below || frame.sp > thread.stack.end) {
            return;
        }
        writer.thread_frame(modules.place_of(rule.site), frame.sp - thread.stack.begin);
    }
}

}  // namespace

bool Thread::is_in_system_call() const {
    return state != nullptr &&
           (waits::is_syscall_at(state->pc) || waits::is_syscall_at(state->pc - waits::syscall_length));
}

Threads::Threads(const freeze::FrozenProcess& process, AddressSpace& space, const Modules& modules)
    : process_(process), space_(space), unjoined_(process.id) {
    for (const LoadedModule& module : modules.loaded()) {
        static_tls_size_ = std::max(static_tls_size_, glibc::static_tls_offset(*module.map));
    }
    for (const freeze::ThreadState& state : process.threads) {
        const uintptr_t pointer = state.thread_pointer;
        const bool has_descriptor = system::is_readable(pointer) && glibc::is_descriptor(pointer);
        threads_.push_back(
            {state.id, has_descriptor ? pointer : 0, &state, {}, state.id == process.id, false});
    }
    std::ranges::sort(threads_, {}, &Thread::thread_pointer);
    stopped_count_ = threads_.size();

    add_main_thread();
    for (const Area& area : space.areas()) {
        if (!area.writable || area.file || area.shared) continue;
        system::for_each_piece(area.range, [this](const system::Region& piece) {
            if (piece.owner == Owner::nobody) find_stacks_in(piece.range);
        });
    }
    for (Thread& thread : threads_) {
        if (thread.stack.empty() && thread.state != nullptr && thread.thread_pointer != 0)
            place_thread_on_supplied_stack(thread);
        if (thread.thread_pointer == 0) continue;
        pointers_.push_back(thread.thread_pointer);
        // Only the library knows of signal stacks.
        if (system::other_process != nullptr) continue;
        if (thread.state != nullptr) clear_signal_stack(thread);
        if (!thread.ended)
            signal_stacks_.push_back(
                glibc::in_thread(thread.thread_pointer, freeze::registered_signal_stack));
    }
    for (const EndedThread& thread : ended_) pointers_.push_back(thread.thread_pointer);
    std::ranges::sort(threads_, {}, [](const Thread& thread) { return std::pair(!thread.main, thread.id); });
}

// glibc puts a thread's descriptor at the top of its stack, above its static thread-local data.
void Threads::find_stacks_in(Range range) {
    uintptr_t bottom = range.begin;
    space_.for_each_run(range, AddressSpace::Pages::written, [&](Range run) {
        for (uintptr_t at = system::page_up(run.begin); at < run.end; at += glibc::descriptor_alignment) {
            if (at < bottom || !glibc::is_descriptor(at)) continue;
            // Without a guard page, other memory may lie right below it.
            const Range stack{std::max(bottom, glibc::stack_block(at).begin),
                              std::min(system::page_up(glibc::descriptor(at).end), range.end)};
            system::claim_region({stack, Owner::stack});
            add_stack({stack.begin, at - static_tls_size_}, at);
            bottom = stack.end;
        }
    });
}

void Threads::add_stack(Range range, uintptr_t descriptor) {
    const std::span stopped(threads_.begin(), stopped_count_);
    const std::span owners(std::ranges::lower_bound(stopped, descriptor, {}, &Thread::thread_pointer),
                           std::ranges::upper_bound(stopped, descriptor, {}, &Thread::thread_pointer));
    for (Thread& thread : owners) set_stack(thread, range);
    if (!owners.empty()) return;

    const pid_t id = glibc::thread_id_in(descriptor);
    const bool is_main = descriptor == glibc::main_thread_pointer();
    if (id > 0 && process_.running_threads > 0) {
        threads_.push_back({id, descriptor, nullptr, range, id == process_.id, false});
    } else if (is_main && (id <= 0 || id == process_.id)) {  // glibc 2.43 leaves its id in place
        // Above main's frames lie the arguments and the environment, into which putenv stores pointers.
        threads_.push_back(
            {process_.id, descriptor, nullptr, {glibc::main_stack_end(), range.end}, true, true});
    } else {
        const bool pins_stack = !is_main && unjoined_.is_listed(descriptor);
        const Range whole =
            pins_stack ? Range{range.begin, system::page_up(glibc::descriptor(descriptor).end)} : Range{};
        ended_.push_back(
            {descriptor, unjoined_.contains(descriptor), whole.size(), space_.present_bytes(whole)});
        if (pins_stack) origins_.push_back(ledger::origin_of_thread(descriptor));
    }
}

void Threads::set_stack(Thread& thread, Range whole) const {
    // A thread that is running on a coroutine's or a signal stack may return to any part of its own stack, so
    // all of that counts as live.
    const bool at_home = whole.contains(thread.state->sp());
    thread.stack = at_home ? whole.within({thread.state->sp() - system::red_zone, whole.end}) : whole;
}

// Its descriptor lies in the loader's memory, and its stack is the kernel's.
void Threads::add_main_thread() {
    const uintptr_t descriptor = glibc::main_thread_pointer();
    if (glibc::knowledge().descriptors)
        system::claim_region(
            {{descriptor - static_tls_size_, glibc::descriptor(descriptor).end}, Owner::stack});
    const Area* area = space_.area_at(glibc::main_stack_end());
    if (area == nullptr) return;
    // A change of protection splits the stack into several areas.
    Range stack = area->range;
    for (const Area* below = area; below != space_.areas().begin() && (--below)->range.end == stack.begin;) {
        stack.begin = below->range.begin;
    }
    if (area + 1 != space_.areas().end() && area[1].range.begin == stack.end && area[1].writable)
        stack.end = area[1].range.end;
    system::claim_region({stack, Owner::stack});
    if (!glibc::knowledge().descriptors) {
        // Without descriptors we cannot find the other threads' stacks. They count as mappings, held by those
        // threads' registers.
        for (Thread& thread : threads_) {
            if (thread.state->thread_pointer == descriptor) set_stack(thread, stack);
        }
        return;
    }
    add_stack(stack, descriptor);
    // If another thread forked this process, the original main thread is gone, but the environment on its
    // stack is still in use.
    if (!ended_.empty() && ended_.back().thread_pointer == descriptor)
        environment_ = {glibc::main_stack_end(), stack.end};
}

// The program supplied the stack, so it is part of a block or a mapping.
void Threads::place_thread_on_supplied_stack(Thread& thread) {
    const Range block = glibc::stack_block(thread.thread_pointer);
    if (block.empty()) return;
    set_stack(thread, {block.begin, thread.thread_pointer - static_tls_size_});
    supplied_stacks_.push_back(block);
}

// Zeroes the alternate signal stack on which our handler ran, in the copy only. The registers saved there
// would otherwise count as references from the block or mapping that contains that stack.
void Threads::clear_signal_stack(const Thread& thread) {
    const Range stack = freeze::used_signal_stack(thread.thread_pointer);
    // Leave it alone if it is in use, or lies within the thread's own stack. There its words are only
    // borrows, and later frames may have taken its place.
    if (stack.empty() || stack.contains(thread.state->sp()) || !stack.within(thread.stack).empty()) return;
    space_.for_each_run(stack, AddressSpace::Pages::written, [this](Range run) {
        const Area& area = *space_.area_at(run.begin);
        if (area.writable && !area.shared) memset(system::pointer_to(run.begin), 0, run.size());
    });
}

void Threads::write(format::SnapshotWriter& writer, Modules& modules, const uint32_t* stack_ids) const {
    for (const Thread& thread : threads_) {
        writer.thread({static_cast<uint64_t>(thread.id), process_.name_of(thread.id), thread.main,
                       thread.ended, thread.is_in_system_call()});
        if (thread.state != nullptr) write_frames(thread, writer, modules);
    }
    const unwind::StackId* origin = origins_.begin();
    for (const EndedThread& thread : ended_) {
        if (thread.stack_size > 0)
            writer.unjoined_thread(stack_ids[*origin++], thread.stack_size, thread.resident);
    }
}

void write_glibc_gaps(format::SnapshotWriter& writer) {
    const glibc::Knowledge& known = glibc::knowledge();
    if (!known.stack_blocks) writer.gap({format::GapKind::glibc, 0, format::glibc_threads});
    if (!known.descriptors) return;
    if (!known.thread_locals) writer.gap({format::GapKind::glibc, 0, format::glibc_thread_locals});
    if (!known.thread_lists) writer.gap({format::GapKind::glibc, 0, format::glibc_thread_results});
}

}  // namespace mi::scan
