#include "ledger/statistics.h"

#include <algorithm>
#include <cstdint>

#include "arch/system/cpu.h"
#include "ledger/jemalloc.h"
#include "ledger/own_mappings.h"

namespace mi::ledger {
namespace {

size_t statistic(const char* name) {
    size_t value = 0, size = sizeof value;
    jemalloc_mallctl(name, &value, &size, nullptr, 0);
    return value;
}

}  // namespace

HeapTotals heap_totals() {
    jemalloc::refresh_statistics();
    // 4096 is MALLCTL_ARENAS_ALL. Muzzy pages stay resident until the kernel runs short.
    const size_t free_pages = statistic("stats.arenas.4096.pdirty") + statistic("stats.arenas.4096.pmuzzy");
    const size_t in_use = statistic("stats.allocated"), trimmable = free_pages * system::page_size;
    const size_t huge = own_mappings::mapped_bytes();
    return {huge + in_use, huge + std::max(statistic("stats.active"), in_use) + trimmable, trimmable};
}

void flush_thread_cache() { jemalloc_mallctl("thread.tcache.flush", nullptr, nullptr, nullptr, 0); }

}  // namespace mi::ledger
