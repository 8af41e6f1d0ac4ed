// glibc's ways to look at its heap and to shrink it, answered for the heap that is in use.
#include <algorithm>
#include <cstdint>

#include "ledger/jemalloc.h"
#include "next.h"

namespace {

size_t statistic(const char* name) {
    size_t value = 0, size = sizeof value;
    jemalloc_mallctl(name, &value, &size, nullptr, 0);
    return value;
}

struct mallinfo2 heap_totals() {
    uint64_t refresh = 1;
    jemalloc_mallctl("epoch", nullptr, nullptr, &refresh, sizeof refresh);
    struct mallinfo2 totals {};
    totals.uordblks = statistic("stats.allocated");
    totals.arena = std::max(statistic("stats.active"), totals.uordblks);
    totals.fordblks = totals.arena - totals.uordblks;
    return totals;
}

}  // namespace

extern "C" {

MI_EXPORT int malloc_trim(size_t /*pad*/) noexcept { return mi::ledger::jemalloc::purge() ? 1 : 0; }

MI_EXPORT struct mallinfo2 mallinfo2() noexcept { return heap_totals(); }

MI_EXPORT struct mallinfo mallinfo() noexcept {
    const struct mallinfo2 totals = heap_totals();
    struct mallinfo narrow {};
    narrow.arena = static_cast<int>(totals.arena);
    narrow.uordblks = static_cast<int>(totals.uordblks);
    narrow.fordblks = static_cast<int>(totals.fordblks);
    return narrow;
}

}  // extern "C"
