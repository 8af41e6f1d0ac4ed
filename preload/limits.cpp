// A limit on address space that the program sets for itself changes how the heap treats free pages.
#include "control/service.h"
#include "ledger/jemalloc.h"
#include "next.h"

namespace {

using mi::preload::next;

// A child of vfork shares its parent's heap, but not its limits.
int noted(int result, int resource) {
    if (result == 0 && (resource == RLIMIT_AS || resource == RLIMIT_DATA) && mi::control::is_served_process())
        mi::ledger::jemalloc::note_new_limit();
    return result;
}

}  // namespace

extern "C" {

MI_EXPORT int setrlimit(__rlimit_resource_t resource, const rlimit* limit) noexcept {
    return noted(next().setrlimit(resource, limit), resource);
}

MI_EXPORT int setrlimit64(__rlimit_resource_t resource, const rlimit64* limit) noexcept {
    return noted(next().setrlimit64(resource, limit), resource);
}

MI_EXPORT int prlimit(pid_t process, __rlimit_resource resource, const rlimit* limit, rlimit* old) noexcept {
    return noted(next().prlimit(process, resource, limit, old), resource);
}

MI_EXPORT int prlimit64(pid_t process, __rlimit_resource resource, const rlimit64* limit,
                        rlimit64* old) noexcept {
    return noted(next().prlimit64(process, resource, limit, old), resource);
}

}  // extern "C"
