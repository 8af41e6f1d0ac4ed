// jemalloc's settings, and what it calls in place of libc.
#include "ledger/jemalloc.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <cstring>
#include <mutex>

#include "system/regions.h"

extern "C" const char* jemalloc_malloc_conf;

namespace mi::ledger::jemalloc {
namespace {

using system::page_size;

constinit thread_local size_t slot_being_zeroed = 0;
ForkHandlers handlers;

// Slabs of eight pages are made and dropped less often than jemalloc's, which mostly have one. And any run of
// free pages may be split, however long, before fresh ones are taken.
constexpr char usual_options[] = "slab_sizes:16-1024:8,lg_extent_max_active_fit:64";

bool is_zero_page(uintptr_t page) {
    static constexpr char zeroes[page_size] = {};
    return memcmp(system::pointer_to(page), zeroes, page_size) == 0;
}

// jemalloc zeroes recycled pages by giving them back to the kernel, and a program that fills its buffer then
// takes a fault on each: ten times the cost of writing zeroes. Writing them all would make pages resident
// that were never used. So this writes as far as the last owner did, and gives back the rest.
long zero_pages(system::Range range) {
    constexpr int clean_pages_that_end_the_data = 4;
    for (int clean = 0; clean < clean_pages_that_end_the_data && !range.empty(); range.begin += page_size) {
        clean = is_zero_page(range.begin) ? clean + 1 : 0;
        if (clean == 0) memset(system::pointer_to(range.begin), 0, page_size);
    }
    return range.empty() ? 0 : system::call(SYS_madvise, range.begin, range.size(), MADV_DONTNEED);
}

bool is_limited(int resource) {
    rlimit limit{};
    return system::call(SYS_prlimit64, 0, resource, nullptr, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

}  // namespace

void configure(const char* programs_options) {
    jemalloc_malloc_conf = usual_options;
    // jemalloc otherwise keeps all the address space that it has ever used, and that counts against these.
    if (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA)) jemalloc_malloc_conf = "retain:false";
    if (programs_options != nullptr) jemalloc_malloc_conf = programs_options;
}

bool has_usual_options() { return jemalloc_malloc_conf == usual_options; }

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

// An unused page goes in front, or a pointer just past a mapping below would be the first block's address.
void* jemalloc_calls_mmap(void* hint, size_t size, int protection, int flags, int descriptor, off_t offset) {
    const size_t spacer = hint == nullptr ? page_size : 0;
    const std::lock_guard guard(system::regions_lock());
    const long result = system::call(SYS_mmap, hint, spacer + size, protection, flags, descriptor, offset);
    if (system::failed(result)) return MAP_FAILED;
    const uintptr_t begin = result + spacer;
    system::claim_region({{begin - spacer, begin}, system::Owner::spacer});
    system::claim_region({{begin, begin + size}, system::Owner::allocator});
    return system::pointer_to(begin);
}

int jemalloc_calls_munmap(void* begin, size_t size) {
    const std::lock_guard guard(system::regions_lock());
    system::Range range{system::address_of(begin), system::address_of(begin) + size};
    const auto below = system::region_from(range.begin - 1);
    if (below && below->range.end == range.begin && below->owner == system::Owner::spacer) {
        range.begin = below->range.begin;
    }
    system::drop_regions(range);
    return system::call(SYS_munmap, range.begin, range.size()) == 0 ? 0 : -1;
}

int jemalloc_calls_madvise(void* begin, size_t size, int advice) {
    // A large slot's extent has one more page. Should this be a purge of that length instead, the pages
    // still end up zero, as jemalloc expects.
    const bool zeroing =
        advice == MADV_DONTNEED && slot_being_zeroed != 0 && size - slot_being_zeroed <= page_size;
    const uintptr_t address = system::address_of(begin);
    return (zeroing ? zero_pages({address, address + size})
                    : system::call(SYS_madvise, begin, size, advice)) == 0
               ? 0
               : -1;
}

int jemalloc_calls_pthread_atfork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
    handlers = {before, in_parent, in_child};
    return 0;
}

}  // extern "C"

}  // namespace mi::ledger::jemalloc
