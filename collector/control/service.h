// Takes snapshots, one at a time. There is no dedicated thread: whichever thread receives the signal does the
// work in its handler, which is called "serving". Requests that arrive during a snapshot are merged into one
// more, which starts when the current copy has ended.
#pragma once

#include <ucontext.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "declared/runtimes.h"
#include "format/records.h"
#include "system/kernel.h"

namespace mi::control {

// If several triggers are pending, the snapshot records the one that comes last in this list.
enum class Trigger : uint8_t { peak, interval, growth, limit, failure, signal, command, exit, hook };

// At start-up.
void start_service(const std::optional<format::GapRecord>& blind_spot);

// Turns snapshots off permanently, also in children forked later.
void end_service();
bool has_service_ended();

// Whether this process can take snapshots. False after end_service, and in a child of vfork or of a raw
// clone, where the fork handlers have not run.
bool is_served_process();

// True until a snapshot's copy has been reaped.
bool has_copy();

// Safe in any context. The snapshot starts at the next serve().
void want_snapshot(Trigger trigger);

// Does what is due: reaps a copy that has ended, starts the next one. For a signal handler, with all
// signals blocked.
void serve(const ucontext_t& context);

// Makes the calling thread serve, by a signal to itself.
void serve_now();

// Called after a runtime has prepared. Returns when the process has been copied, or earlier if the snapshot
// is still waiting for another runtime.
void serve_prepared(const declared::Runtime& runtime);

// For mi_hook_snapshot: takes one that has this label, and tells whether its file is whole.
bool take_labelled_snapshot(std::string_view label);

// For a thread in the allocator. Returns when no snapshot is pending or being written, after `longest_wait`,
// or at once if this thread cannot serve now.
inline constexpr int64_t longest_wait = 60 * system::second;
bool can_await_snapshots();
void await_snapshots();

// Before exit or exec. Returns when no snapshot is pending or being written, or after `limit_ns`.
void finish_snapshots(int64_t limit_ns);

// Around fork, after jemalloc's locks are taken and before they are released.
void before_fork();
void after_fork_in_parent();
void after_fork_in_child();
// Starts a snapshot that was postponed by a fork or for a runtime. The caller must hold no lock.
void catch_up();

}  // namespace mi::control
