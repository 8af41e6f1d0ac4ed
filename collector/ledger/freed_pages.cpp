// The counts are estimates, since asking jemalloc would cost more than a free.
#include "ledger/freed_pages.h"

#include "ledger/own_mappings.h"

namespace mi::ledger::freed_pages {
namespace {

// What glibc keeps at most at the end of an arena.
constexpr size_t many = size_t{64} << 20;

constinit std::atomic<size_t> of_process{0};
// Many threads that each reuse a buffer may have many pages together, and should keep them.
constinit thread_local size_t of_thread = 0;

}  // namespace

void add(size_t bytes) {
    of_thread = std::min(of_thread + bytes, of_process += bytes);
    if (of_thread > many) give_back_if_many();
}

void remove(size_t bytes) {
    of_thread -= std::min(of_thread, bytes);
    for (size_t known = of_process;
         known != 0 && !of_process.compare_exchange_weak(known, known - std::min(known, bytes));) {
    }
}

bool give_back() {
    of_process = 0;
    own_mappings::unmap_spare();
    return jemalloc::purge();
}

// A program that is linked with jemalloc has chosen how long it keeps pages.
void give_back_if_many() {
    if (of_process.load(std::memory_order_relaxed) > many && own_mappings::are_allowed) give_back();
}

}  // namespace mi::ledger::freed_pages
