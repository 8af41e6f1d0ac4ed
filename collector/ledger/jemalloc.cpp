// jemalloc's settings, and what it calls in place of libc.
#include "ledger/jemalloc.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <atomic>

#include "ledger/freed_pages.h"
#include "ledger/zeroing.h"
#include "system/kernel.h"

extern "C" const char* jemalloc_malloc_conf;
// The option `retain`. It may be turned off at any time, but never on: jemalloc reads it again after an
// munmap, and would then keep the unmapped pages.
extern "C" bool je_opt_retain;

namespace mi::ledger::jemalloc {
namespace {

using system::page_size;

constinit thread_local size_t slot_being_zeroed = 0;

ForkHandlers handlers;

// In order: slabs have eight pages, so they are created and released less often than jemalloc's usual ones of
// mostly one page. Any run of free pages, however long, may be split before fresh pages are taken. A freed
// buffer of up to 32 MiB keeps its pages for the next one, as with glibc. Each thread caches a few buffers of
// up to 128 KiB.
constexpr char usual_options[] =
    "slab_sizes:16-1024:8,lg_extent_max_active_fit:64,oversize_threshold:33554432,tcache_max:131072,tcache_"
    "nslots_large:4";

bool is_limited(int resource) {
    rlimit limit{};
    return system::call(SYS_prlimit64, 0, resource, nullptr, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

bool is_address_space_limited() { return is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA); }

}  // namespace

void configure(const char* programs_options) {
    jemalloc_malloc_conf = usual_options;
    // jemalloc otherwise keeps all the address space that it has ever used, and that counts against these.
    if (is_address_space_limited()) jemalloc_malloc_conf = "retain:false";
    if (programs_options != nullptr) jemalloc_malloc_conf = programs_options;
}

// jemalloc 5.3.0 makes its first arena before it has read `oversize_threshold`, which leaves that at 8 MiB.
void expect_slot(size_t size) {
    static constinit std::atomic<bool> is_mended{false};
    if (size < size_t{2} << 20 || !has_usual_options() || is_mended.load(std::memory_order_relaxed) ||
        is_mended.exchange(true))
        return;
    size_t threshold = 0, length = sizeof threshold;
    if (jemalloc_mallctl("opt.oversize_threshold", &threshold, &length, nullptr, 0) == 0 && threshold != 0)
        jemalloc_mallctl("arena.0.oversize_threshold", nullptr, nullptr, &threshold, length);
}

bool has_usual_options() { return jemalloc_malloc_conf == usual_options; }

bool never_unmaps() { return has_usual_options() && std::atomic_ref(je_opt_retain).load(); }

void prepare_for_limit() {
    if (is_address_space_limited()) purge();
}

void note_new_limit() {
    if (has_usual_options() && is_address_space_limited() && std::atomic_ref(je_opt_retain).exchange(false)) {
        const system::ErrnoKept errno_kept;
        unmap_retained();
    }
}

// 4096 is MALLCTL_ARENAS_ALL.
bool purge() { return jemalloc_mallctl("arena.4096.purge", nullptr, nullptr, nullptr, 0) == 0; }

void refresh_statistics() {
    uint64_t next_epoch = 1;
    jemalloc_mallctl("epoch", nullptr, nullptr, &next_epoch, sizeof next_epoch);
}

ZeroingSlot::ZeroingSlot(size_t size) { slot_being_zeroed = size; }
ZeroingSlot::~ZeroingSlot() { slot_being_zeroed = 0; }

ForkHandlers fork_handlers() { return handlers; }

// These leave errno alone: a successful malloc must not change it, and jemalloc only prints it.
extern "C" {

int jemalloc_calls_madvise(void* begin, size_t size, int advice) {
    // Detect jemalloc zeroing the slot; a large slot's extent is one page longer than the slot. If this is
    // really a purge of the same length, the pages still end up zero, as jemalloc expects.
    const bool zeroing =
        advice == MADV_DONTNEED && slot_being_zeroed != 0 && size - slot_being_zeroed <= page_size;
    const uintptr_t address = system::address_of(begin);
    if (advice == MADV_DONTNEED || advice == MADV_FREE) freed_pages::remove(size);
    if (zeroing) zero_pages({address, address + size});
    return zeroing || system::call(SYS_madvise, begin, size, advice) == 0 ? 0 : -1;
}

// jemalloc would turn to the program's break when mmap fails. We keep no record of that memory.
void* jemalloc_calls_sbrk(intptr_t /*increment*/) { return system::pointer_to(UINTPTR_MAX); }

int jemalloc_calls_pthread_atfork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
    handlers = {before, in_parent, in_child};
    return 0;
}

}  // extern "C"

}  // namespace mi::ledger::jemalloc
