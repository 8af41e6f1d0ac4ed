// A thread that waits in a system call has stored all that its callers have changed, unless one of those is a
// container's own code. Any other thread may be between two stores.
#include "heap/thread_activity.h"

#include "heap/sites.h"
#include "libraries/catalog.h"

namespace mi {

ThreadsAtWork find_threads_at_work(const Snapshot& snapshot, const Roots& roots, Symbolizer& symbolizer) {
    Sites sites(snapshot, symbolizer);
    const auto is_in_container = [&](const Thread::Frame& frame) {
        return std::ranges::any_of(sites.frames_at(frame.place), is_container_code, &CallFrame::function);
    };
    ThreadsAtWork found;
    Bits is_at_work(snapshot.threads.size());
    for (ThreadId id = 0; id < snapshot.threads.size(); id++) {
        const Thread& thread = snapshot.threads[id];
        const bool in_container = std::ranges::any_of(thread.frames, is_in_container);
        found.is_any_in_container = found.is_any_in_container || in_container;
        is_at_work[id] = in_container || !thread.waits;
    }
    for (uint32_t index = 0; index < roots.list.size(); index++) {
        const Root& root = roots.list[index];
        if (root.kind == Root::Kind::thread && is_at_work[root.owner])
            found.sources.push_back(snapshot.objects.count() + index);
    }
    return found;
}

}  // namespace mi
