#include "outside/replica/scanner.h"

#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "arch/unwind/step.h"
#include "outside/glibc_heap/glibc_heap.h"
#include "outside/replica/suitability.h"
#include "scan/snapshot.h"
#include "system/allowance.h"
#include "system/dynamic_symbols.h"
#include "system/glibc_layout.h"
#include "system/proc_maps.h"
#include "unwind/libunwind_probe.h"

namespace mi::replica {
namespace {

using format::GapKind;
namespace glibc = system::glibc;

// Derives an id for this run of the program from values that differ with each exec, and are not secret.
uint64_t run_of(const Subject& subject) {
    const uintptr_t facts[] = {subject.auxiliary(AT_RANDOM), subject.auxiliary(AT_BASE),
                               subject.auxiliary(AT_PHDR), static_cast<uintptr_t>(subject.process.id)};
    return XXH3_64bits(facts, sizeof facts);
}

// Of a thread that was left asleep, only its id, its call and its stack pointer are known.
void find_sleepers_descriptors(const freeze::FrozenProcess& process) {
    if (process.sleeping_threads == 0) return;
    for (const uintptr_t descriptor : glibc::listed_descriptors()) {
        for (freeze::ThreadState& thread : process.threads) {
            if (thread.thread_pointer == 0 && thread.id == glibc::thread_id_in(descriptor))
                thread.thread_pointer = descriptor;
        }
    }
}

// Whether the thread is inside malloc. It checks a few frames, since malloc calls memcpy, locks and system
// calls, and may meanwhile hold only a chunk's address.
bool is_inside(Range malloc, const freeze::ThreadState& thread) {
    constexpr int most_frames = 4;
    unwind::StackMemory memory;
    memory.reset(0);
    unwind::Registers frame{thread.pc | unwind::interrupted, thread.sp(), thread.bp()};
    for (int count = 0; count < most_frames; count++) {
        if (malloc.contains(frame.pc & ~unwind::interrupted)) return true;
        if (!system::is_readable(frame.sp) || !unwind::step(unwind::rule_for(frame.pc), memory, frame)) break;
    }
    return false;
}

void add_gaps(Subject& subject, const LoadedModules& modules) {
    const Range malloc = malloc_code(*modules.libc());
    const uint64_t inside = std::ranges::count_if(
        subject.process.threads, [&](const freeze::ThreadState& each) { return is_inside(malloc, each); });
    if (inside != 0) subject.gaps.push_back({GapKind::inside_malloc, inside});
    if (modules.is_list_broken()) subject.gaps.push_back({GapKind::missing_module});
    // That library passes each call on, unless it is told to check them. Then there would be no arena.
    if (const link_map* other = module_with_own_malloc(modules);
        other != nullptr && !name_of(*other, subject).starts_with("libc_malloc_debug"))
        subject.gaps.push_back({GapKind::own_allocator, 0, name_of(*other, subject)});
    const auto is_code_of_libc = [](const Area& area) {
        return area.executable && system::base_name(area.name).starts_with("libc.so.6");
    };
    if (std::ranges::count_if(subject.areas, is_code_of_libc) > 1)
        subject.gaps.push_back({GapKind::own_allocator, 0, "the libc of another linker namespace"});
    if (!subject.has_kernels_words) {
        subject.process.lacks_epoll_data = modules.is_imported("epoll_ctl");
        if (modules.is_imported("timer_create")) subject.gaps.push_back({GapKind::kernel, 0, "timers"});
    }
    if (subject.may_handle_faults && modules.is_imported("sigaltstack"))
        subject.gaps.push_back({GapKind::kernel, 0, "signal stacks"});
}

Status write_snapshot(Subject& subject, const SnapshotOrder& order, scan::AddressSpace& space,
                      const LoadedModules& modules) {
    modules.learn_threads(space);
    find_sleepers_descriptors(subject.process);
    add_gaps(subject, modules);
    glibc_heap::GlibcHeap heap(space, *modules.libc());
    modules.claim_loaders_pages();

    const system::File file(STDOUT_FILENO);
    format::Output output(file, order.is_compressed);
    const format::ProcessRecord header{.program = order.program,
                                       .pid = order.pid,
                                       .run = run_of(subject),
                                       .number = order.number,
                                       .epoch = 0,
                                       .time_ms = order.time_ms,
                                       .trigger = order.trigger,
                                       .label = {},
                                       .name = {},
                                       .has_contents = order.has_contents};
    scan::write_snapshot(subject.process, space, heap, header, subject.gaps, output);
    return output.error() == 0
               ? succeeded
               : refuse("cannot write the snapshot: ", system::describe_error(output.error()));
}

}  // namespace

pid_t start_reader(Subject& subject,
                   const std::function<Status(scan::AddressSpace&, const LoadedModules&)>& work) {
    const pid_t parent = getpid(), child = fork();
    if (child != 0) return child > 0 ? child : -errno;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) system::exit_process(refused);
    system::File::open("/proc/self/oom_score_adj", O_WRONLY).write("1000");
    unwind::start_libunwind();
    system::allow_workers(system::affordable_threads());

    Replica replica(subject);
    scan::AddressSpace space(replica);
    const LoadedModules modules(subject, replica);
    const Status status = check_suitability(subject, space, modules);
    system::exit_process(status == succeeded ? work(space, modules) : status);
}

pid_t start_scanner(Subject& subject, const SnapshotOrder& order) {
    return start_reader(subject, [&](scan::AddressSpace& space, const LoadedModules& modules) {
        return write_snapshot(subject, order, space, modules);
    });
}

Status status_of_reader(int wait_status, const Subject& subject) {
    if (WIFSIGNALED(wait_status))
        return refuse("the scan of ", subject.name, " was killed by signal ", WTERMSIG(wait_status),
                      WTERMSIG(wait_status) == SIGKILL ? ", perhaps for lack of memory" : "");
    switch (WEXITSTATUS(wait_status)) {
        case system::exit_out_of_memory:
            return refuse("the scan of ", subject.name, " ran out of memory or address space");
        case scan::exit_faulted:
            return refuse("cannot read ", subject.name, ": the data of its loader or its threads is damaged");
        case lost_subject:
            return refuse(subject.name, " or its copy ended during the snapshot");
        default:
            return static_cast<Status>(WEXITSTATUS(wait_status));
    }
}

// malloc.c is one object file. Its static functions take some kilobytes before the exported ones.
Range malloc_code(const link_map& libc) {
    constexpr uintptr_t static_functions = 24 << 10, last_function = 2 << 10;
    Range code{UINTPTR_MAX, 0};
    for (const char* name : {"malloc", "free", "realloc", "calloc", "memalign", "malloc_trim"}) {
        const uintptr_t address = system::find_definition(libc, name);
        code = {std::min(code.begin, address - static_functions),
                std::max(code.end, address + last_function)};
    }
    return code;
}

}  // namespace mi::replica
