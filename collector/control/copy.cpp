#include "control/copy.h"

#include <sched.h>
#include <sys/wait.h>

#include "control/protocol.h"
#include "control/settings.h"
#include "declared/calls.h"
#include "ledger/blocks.h"
#include "scan/faults.h"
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

}  // namespace

int run_copy(Assignment& assignment) {
    system::regions_lock().unlock();
    unwind::learning_lock().unlock();
    scan::survive_faults();
    system::allow_workers(system::affordable_threads());
    scan::AddressSpace space(assignment.process);
    yield_to_the_program();
    assignment.requests.connect();

    SnapshotFile file(*assignment.history);
    if (file.create()) {
        const format::ProcessRecord header{
            .program = settings().program.view(),
            .pid = static_cast<uint64_t>(assignment.process.id),
            .run = assignment.history->run,
            .number = file.number(),
            .epoch = ledger::epoch,
            .time_ms = static_cast<uint64_t>(assignment.time_ns / system::millisecond),
            .trigger = assignment.trigger,
            .label = assignment.label,
            .name = declared::name_text(declared::own_process)};
        format::Output output(file.file(), settings().compress);
        scan::write_snapshot(assignment.process, space, header, assignment.blind_spot, output);
        if (file.publish(output.error())) {
            assignment.requests.answer(reply_written, file.path().view());
            return 0;
        }
    }
    report_failure(assignment, file.failure().view());
    return 0;
}

void report_failure(Assignment& assignment, std::string_view reason) {
    system::report(system::Message("no snapshot: ", reason).view());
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
