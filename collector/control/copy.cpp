#include "control/copy.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "control/memory_budget.h"
#include "control/protocol.h"
#include "control/settings.h"
#include "control/turn.h"
#include "declared/calls.h"
#include "ledger/blocks.h"
#include "scan/copied_memory.h"
#include "scan/faults.h"
#include "scan/ledger_heap.h"
#include "scan/snapshot.h"
#include "system/allowance.h"
#include "system/seccomp.h"
#include "system/workers.h"

namespace mi::control {
namespace {

// Under a real-time policy, inherited from the serving thread, the scan would starve that thread.
bool run_as_batch() {
    const sched_param no_priority{};
    return system::call(SYS_sched_setscheduler, 0, SCHED_BATCH, &no_priority) == 0;
}

void yield_to_the_program() {
    system::File::open("/proc/self/oom_score_adj", O_WRONLY).write("1000");
    if (system::filter_allows(run_as_batch)) run_as_batch();
}

// Frees most of the copy's memory before the scanner exits. Otherwise the watcher, if it exits last, would do
// that work, and its CPU time is visible to the program, unlike the scanner's. The watcher still needs its
// stack, its thread-local data and the modules.
void give_pages_back(const scan::AddressSpace& space) {
    const char on_stack = 0;
    const auto discard = [&on_stack](system::Range range) {
        if (!range.contains(system::address_of(&on_stack)) && !range.contains(system::thread_pointer()))
            system::call(SYS_madvise, range.begin, range.size(), MADV_DONTNEED);
    };
    for (const system::Area& area : space.areas()) {
        if (area.anonymous < size_t{1} << 20) continue;
        system::for_each_piece(area.range, [&discard](const system::Region& piece) {
            using system::Owner;
            if (piece.owner == Owner::allocator || piece.owner == Owner::program ||
                piece.owner == Owner::nobody)
                discard(piece.range);
        });
    }
    std::ranges::for_each(system::scratch_ranges(), discard);
}

void write_file(Assignment& assignment, scan::AddressSpace& space) {
    SnapshotFile file(*assignment.snapshot_log);
    if (file.create()) {
        const format::ProcessRecord header{
            .program = settings().program.view(),
            .pid = static_cast<uint64_t>(assignment.process.id),
            .run = assignment.snapshot_log->run,
            .number = file.number(),
            .epoch = ledger::ages::epoch % format::birth_modulus,
            .time_ms = static_cast<uint64_t>(assignment.time_ns / system::millisecond),
            .trigger = assignment.trigger,
            .label = assignment.label,
            .name = declared::name_text(declared::own_process),
            .has_contents = assignment.has_contents};
        format::Output output(file.file(), settings().compress);
        if (assignment.blind_spot && assignment.blind_spot->kind == format::GapKind::sanitizer) {
            scan::write_without_scan(assignment.process, header, *assignment.blind_spot, output);
        } else {
            scan::LedgerHeap heap(space, assignment.blind_spot);
            scan::write_snapshot(assignment.process, space, heap, header, {}, output);
        }
        if (file.publish(output.error(), assignment.is_at_peak)) {
            assignment.snapshot_log->copy.has_reported = true;
            return assignment.requests.answer(reply_written, file.path().view());
        }
    }
    report_failure_of_copy(assignment, file.failure().view());
}

}  // namespace

int run_copy(Assignment& assignment) {
    system::regions_lock().unlock();
    unwind::learning_lock().unlock();
    scan::survive_faults();
    const MemoryBudget budget(assignment.process);
    // The program stays stopped during the next step. So allow the maximum for now, and work out the real
    // number of workers afterwards.
    system::allow_workers(system::most_workers);
    const scan::CopiedMemory memory(assignment.process,
                                    MemoryBudget::bytes_for_files(assignment.process.headroom),
                                    freeze::let_program_resume);
    system::allow_workers(system::affordable_threads());
    scan::AddressSpace space(memory);
    yield_to_the_program();
    assignment.requests.connect();

    const system::File turn = assignment.is_for_shortage ? await_turn() : system::File();
    if (const auto reason = budget.reason_not_to_scan(system::measure_headroom())) {
        report_failure_of_copy(assignment, reason->view());
    } else {
        write_file(assignment, space);
    }
    give_pages_back(space);
    return 0;
}

void report_failure_of_copy(Assignment& assignment, std::string_view reason) {
    assignment.snapshot_log->copy.failure.set(reason);
    assignment.snapshot_log->copy.has_reported = true;
    assignment.requests.answer(reply_failed, reason);
}

void print_failure(const Assignment& assignment, std::string_view reason) {
    // The snapshot at a failed allocation often fails too, while the one at the limit has been written.
    const bool has_earlier = assignment.is_for_shortage && assignment.snapshot_log != nullptr &&
                             assignment.snapshot_log->last_number > 0;
    system::report(system::Message(has_earlier ? "no further snapshot: " : "no snapshot: ", reason).view());
}

void report_failure(Assignment& assignment, std::string_view reason) {
    print_failure(assignment, reason);
    assignment.requests.answer(reply_failed, reason);
}

system::Message describe_end_of_copy(int status) {
    using system::Message;
    if (WIFSIGNALED(status)) {
        return Message("the copy of the process was killed by signal ", WTERMSIG(status),
                       WTERMSIG(status) == SIGKILL ? ", perhaps for lack of memory" : "");
    }
    return Message(WEXITSTATUS(status) == system::exit_out_of_memory
                       ? "the copy of the process ran out of memory"
                       : "the copy of the process crashed");
}

}  // namespace mi::control
