// A hash table whose entries are one word each, so that it needs no lock. It lies in static data, of which
// only the pages in use take memory. It starts small, and each further level is used only where the ones
// before it are full.
#include "ledger/thread_origins.h"

#include <atomic>

namespace mi::ledger {
namespace {

constexpr int first_level_bits = 8, last_level_bits = 16;
constexpr size_t probes = 4;

// An entry has the descriptor's page number in its upper bits, and the stack's id in its lower ones.
constinit std::atomic<uint64_t> entries[(size_t{2} << last_level_bits) + probes];

uint64_t key_of(uintptr_t descriptor) { return descriptor / system::page_size; }

// The first entry that has this key or none. Null if there is no such entry.
std::atomic<uint64_t>* entry_for(uint64_t key) {
    for (int bits = first_level_bits; bits <= last_level_bits; bits++) {
        const size_t first = size_t{1} << bits | key * 0x9e3779b97f4a7c15 >> (64 - bits);
        for (std::atomic<uint64_t>& entry : std::span(entries + first, probes)) {
            if (const uint64_t has = entry.load() >> unwind::stack_id_bits; has == 0 || has == key)
                return &entry;
        }
    }
    return nullptr;
}

}  // namespace

void record_thread(uintptr_t descriptor, unwind::StackId stack) {
    const uint64_t key = key_of(descriptor);
    if (key == 0 || descriptor >> system::address_bits != 0) return;
    const uint64_t wanted = key << unwind::stack_id_bits | (stack < unwind::overhead_stack ? stack : 0);
    while (std::atomic<uint64_t>* entry = entry_for(key)) {
        uint64_t present = entry->load();
        if ((present == 0 || present >> unwind::stack_id_bits == key) &&
            entry->compare_exchange_strong(present, wanted))
            return;
    }
}

unwind::StackId origin_of_thread(uintptr_t descriptor) {
    const std::atomic<uint64_t>* entry = entry_for(key_of(descriptor));
    return entry != nullptr ? entry->load() % (uint64_t{1} << unwind::stack_id_bits) : unwind::no_stack;
}

}  // namespace mi::ledger
