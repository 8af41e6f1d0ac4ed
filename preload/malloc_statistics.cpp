// glibc's ways to look at its heap and to shrink it, answered for the heap that is in use.
#include "ledger/freed_pages.h"
#include "ledger/statistics.h"
#include "next.h"

namespace {

template <class Info>
Info heap_info() {
    using Count = decltype(Info::arena);
    const mi::ledger::HeapTotals totals = mi::ledger::heap_totals();
    Info info{};
    info.arena = static_cast<Count>(totals.held);
    info.uordblks = static_cast<Count>(totals.in_use);
    info.fordblks = static_cast<Count>(totals.held - totals.in_use);
    info.keepcost = static_cast<Count>(totals.trimmable);
    return info;
}

}  // namespace

extern "C" {

MI_EXPORT int malloc_trim(size_t /*pad*/) noexcept { return mi::ledger::freed_pages::give_back() ? 1 : 0; }

MI_EXPORT struct mallinfo2 mallinfo2() noexcept { return heap_info<struct mallinfo2>(); }

MI_EXPORT struct mallinfo mallinfo() noexcept { return heap_info<struct mallinfo>(); }

}  // extern "C"
