// Interposers for mmap and its relatives. They call the next definition rather than the kernel, since
// libraries such as libv4l wrap these functions too. None of our locks is held meanwhile: a wrapper may
// allocate, and munmap may wait for a userfaultfd thread that does.
#include "ledger/mappings.h"

#include <sys/mman.h>

#include <cstdarg>

#include "control/service.h"
#include "declared/objects.h"
#include "ledger/page_settings.h"
#include "next.h"
#include "unwind/capture.h"

namespace {

using namespace mi;
using preload::next;

// A child of _Fork or of a raw clone may have inherited our locks from a thread that it does not have. It
// takes no snapshots, so its mappings need no record.
bool is_recording() { return control::is_served_process(); }

int noted(int result, long number, const void* begin, size_t size, int argument = 0) {
    ledger::page_settings::note_call(number, {system::address_of(begin), system::address_of(begin) + size},
                                     argument, result == 0);
    return result;
}

// What was declared in the pages from offset `from` up to `to` ends with them.
void release_declared(void* mapping, size_t from, size_t to) {
    const uintptr_t begin = system::address_of(mapping);
    if (declared::has_addresses && begin % system::page_size == 0 && is_recording())
        declared::release_within({system::page_up(begin + from), system::page_up(begin + to)});
}

void* map(decltype(&mmap) function, unwind::Caller caller, void* hint, size_t size, int protection, int flags,
          int descriptor, off_t offset) {
    void* result = function(hint, size, protection, flags, descriptor, offset);
    if ((flags & MAP_FIXED) != 0 && result != MAP_FAILED) release_declared(result, 0, size);
    if ((flags & MAP_FIXED) != 0) unwind::unmap_generation++;
    if (result != MAP_FAILED && is_recording())
        ledger::record_mapping(result, size, unwind::capture(caller), (flags & MAP_FIXED) != 0);
    return result;
}

// Records a mapping again if the call that was to remove it has failed.
class Removal {
public:
    Removal(void* begin, size_t size)
        : begin_(begin),
          size_(size),
          stack_(is_recording() ? ledger::forget_mapping(begin, size) : std::nullopt) {}

    void finish(bool is_gone) const {
        unwind::unmap_generation++;
        if (!is_gone && stack_) ledger::record_mapping(begin_, size_, *stack_);
    }

private:
    void* begin_;
    size_t size_;
    std::optional<unwind::StackId> stack_;
};

}  // namespace

extern "C" {

MI_EXPORT void* mmap(void* hint, size_t size, int protection, int flags, int descriptor,
                     off_t offset) noexcept {
    return map(next().mmap, MI_CALLER(), hint, size, protection, flags, descriptor, offset);
}

MI_EXPORT void* mmap64(void* hint, size_t size, int protection, int flags, int descriptor,
                       off64_t offset) noexcept {
    return map(next().mmap64, MI_CALLER(), hint, size, protection, flags, descriptor, offset);
}

MI_EXPORT int munmap(void* begin, size_t size) noexcept {
    release_declared(begin, 0, size);
    const Removal removal(begin, size);
    const int result = next().munmap(begin, size);
    removal.finish(result == 0);
    return result;
}

MI_EXPORT void* mremap(void* begin, size_t old_size, size_t size, int flags, ...) noexcept {
    va_list more;
    va_start(more, flags);
    void* target = (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0 ? va_arg(more, void*) : nullptr;
    va_end(more);
    const Removal removal(begin, old_size);
    void* result = next().mremap(begin, old_size, size, flags, target);
    removal.finish(result != MAP_FAILED && (flags & MREMAP_DONTUNMAP) == 0);
    if (result == MAP_FAILED) return result;
    release_declared(begin, result == begin ? size : 0, old_size);
    if ((flags & MREMAP_FIXED) != 0) release_declared(result, 0, size);
    if (is_recording()) ledger::record_mapping(result, size, unwind::capture(MI_CALLER()));
    return result;
}

MI_EXPORT int mprotect(void* begin, size_t size, int protection) noexcept {
    return noted(next().mprotect(begin, size, protection), SYS_mprotect, begin, size, protection);
}

MI_EXPORT int pkey_mprotect(void* begin, size_t size, int protection, int key) noexcept {
    return noted(next().pkey_mprotect(begin, size, protection, key), SYS_pkey_mprotect, begin, size);
}

MI_EXPORT int madvise(void* begin, size_t size, int advice) noexcept {
    return noted(next().madvise(begin, size, advice), SYS_madvise, begin, size, advice);
}

MI_EXPORT int mlock(const void* begin, size_t size) noexcept {
    return noted(next().mlock(begin, size), SYS_mlock, begin, size);
}

MI_EXPORT int mlock2(const void* begin, size_t size, unsigned flags) noexcept {
    return noted(next().mlock2(begin, size, flags), SYS_mlock2, begin, size);
}

}  // extern "C"
