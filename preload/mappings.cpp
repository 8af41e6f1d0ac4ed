#include "ledger/mappings.h"

#include <sys/mman.h>

#include <cstdarg>

#include "next.h"
#include "unwind/capture.h"

namespace {

using namespace mi;

void* address_or_failure(long result) {
    if (!system::failed(result)) return system::pointer_to(result);
    errno = static_cast<int>(-result);
    return MAP_FAILED;
}

}  // namespace

extern "C" {

MI_EXPORT void* mmap(void* hint, size_t size, int protection, int flags, int descriptor,
                     off_t offset) noexcept {
    return address_or_failure(
        ledger::map(hint, size, protection, flags, descriptor, offset, unwind::capture(MI_CALLER())));
}

MI_EXPORT [[gnu::alias("mmap")]] void* mmap64(void*, size_t, int, int, int, off64_t) noexcept;

MI_EXPORT int munmap(void* begin, size_t size) noexcept {
    return address_or_failure(ledger::unmap(begin, size)) == MAP_FAILED ? -1 : 0;
}

MI_EXPORT void* mremap(void* begin, size_t old_size, size_t size, int flags, ...) noexcept {
    va_list more;
    va_start(more, flags);
    void* target = (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0 ? va_arg(more, void*) : nullptr;
    va_end(more);
    return address_or_failure(
        ledger::remap(begin, old_size, size, flags, target, unwind::capture(MI_CALLER())));
}

}  // extern "C"
