#include "ledger/extent_hooks.h"

#include <atomic>
#include <mutex>

#include "ledger/blocks.h"
#include "system/chunked_table.h"

namespace mi::ledger::extent_hooks {

// As in <jemalloc/jemalloc.h>. A hook returns true if it refuses, and one that is null always refuses.
struct Hooks {
    void* (*alloc)(Hooks*, void*, size_t, size_t, bool*, bool*, unsigned);
    bool (*dalloc)(Hooks*, void*, size_t, bool, unsigned);
    void (*destroy)(Hooks*, void*, size_t, bool, unsigned);
    bool (*commit)(Hooks*, void*, size_t, size_t, size_t, unsigned);
    bool (*decommit)(Hooks*, void*, size_t, size_t, size_t, unsigned);
    bool (*purge_lazy)(Hooks*, void*, size_t, size_t, size_t, unsigned);
    bool (*purge_forced)(Hooks*, void*, size_t, size_t, size_t, unsigned);
    bool (*split)(Hooks*, void*, size_t, size_t, size_t, bool, unsigned);
    bool (*merge)(Hooks*, void*, size_t, void*, size_t, bool, unsigned);
};

namespace {

using system::Owner;
using system::Range;

struct Wrapper {
    Hooks ours;
    Hooks* programs;
};

// Never freed, since jemalloc may still be in a hook that has been replaced.
constexpr uint32_t capacity = 1 << 20;
constinit system::ChunkedTable<Wrapper, capacity, 1 << 10> wrappers;
constinit std::atomic<uint32_t> wrapper_count{0};

constinit system::ChunkedTable<std::atomic<uintptr_t>, capacity, 1 << 10> lent_blocks;
constinit std::atomic<uint32_t> lent_block_count{0};

Hooks* programs_of(Hooks* ours) { return reinterpret_cast<Wrapper*>(ours)->programs; }
Range range_of(void* begin, size_t size) {
    return {system::address_of(begin), system::address_of(begin) + size};
}

// Memory from jemalloc's default hooks, which the program's may call, is the allocator's already.
void lend(Range range, unsigned arena) {
    const std::lock_guard guard(system::regions_lock());
    system::for_each_piece(range, [arena](const system::Region& piece) {
        if (piece.owner != Owner::allocator) system::claim_region({piece.range, Owner::allocator, arena + 1});
    });
}

void lend_block_around(uintptr_t address) {
    const Block block = find_around(address);
    auto* entry = block ? lent_blocks.provide(lent_block_count++) : nullptr;
    if (entry == nullptr) return;
    *entry = block.address;
    // Do not call `forget`. It may take a lock that fork takes before jemalloc's, and jemalloc may hold one
    // of its own here.
    block.leaf->mark_dead(block.address);
}

// Before the program's hook runs: afterwards another thread may have the range.
void end_loan(Range range) {
    const std::lock_guard guard(system::regions_lock());
    system::for_each_piece(range, [](const system::Region& piece) {
        if (is_lent(piece)) system::drop_regions(piece.range);
    });
}

void* alloc(Hooks* ours, void* at, size_t size, size_t alignment, bool* zero, bool* commit, unsigned arena) {
    Hooks* programs = programs_of(ours);
    void* extent = programs->alloc(programs, at, size, alignment, zero, commit, arena);
    if (extent == nullptr) return nullptr;
    lend_block_around(system::address_of(extent));
    lend(range_of(extent, size), arena);
    return extent;
}

bool dalloc(Hooks* ours, void* extent, size_t size, bool committed, unsigned arena) {
    Hooks* programs = programs_of(ours);
    if (programs->dalloc == nullptr) return true;
    end_loan(range_of(extent, size));
    const bool refused = programs->dalloc(programs, extent, size, committed, arena);
    if (refused) lend(range_of(extent, size), arena);
    return refused;
}

void destroy(Hooks* ours, void* extent, size_t size, bool committed, unsigned arena) {
    Hooks* programs = programs_of(ours);
    end_loan(range_of(extent, size));
    if (programs->destroy != nullptr) programs->destroy(programs, extent, size, committed, arena);
}

template <auto Hook, class... Arguments>
bool pass_on(Hooks* ours, Arguments... arguments) {
    Hooks* programs = programs_of(ours);
    return programs->*Hook == nullptr || (programs->*Hook)(programs, arguments...);
}

// jemalloc avoids some work if it sees that a hook is null, such as asking for more than it can split.
template <auto Hook>
void pass_on_if_set(Wrapper& wrapper) {
    if (wrapper.programs->*Hook != nullptr) wrapper.ours.*Hook = pass_on<Hook>;
}

}  // namespace

Hooks* wrapped(Hooks* programs) {
    if (programs == nullptr) return nullptr;
    Wrapper* wrapper = wrappers.provide(wrapper_count++);
    if (wrapper == nullptr) return programs;
    wrapper->programs = programs;
    wrapper->ours.alloc = alloc;
    wrapper->ours.dalloc = dalloc;
    wrapper->ours.destroy = destroy;
    pass_on_if_set<&Hooks::commit>(*wrapper);
    pass_on_if_set<&Hooks::decommit>(*wrapper);
    pass_on_if_set<&Hooks::purge_lazy>(*wrapper);
    pass_on_if_set<&Hooks::purge_forced>(*wrapper);
    pass_on_if_set<&Hooks::split>(*wrapper);
    pass_on_if_set<&Hooks::merge>(*wrapper);
    return &wrapper->ours;
}

Hooks* unwrapped(Hooks* jemallocs) {
    return jemallocs != nullptr && jemallocs->alloc == alloc ? programs_of(jemallocs) : jemallocs;
}

bool are_in_use() { return wrapper_count.load(std::memory_order_relaxed) != 0; }

bool is_lent_block(const void* pointer) {
    for (uint32_t index = 0; index < lent_block_count; index++) {
        if (lent_blocks.has(index) && lent_blocks[index] == system::address_of(pointer)) return true;
    }
    return false;
}

void end_loans_to(unsigned arena) {
    if (wrapper_count == 0) return;
    const std::lock_guard guard(system::regions_lock());
    system::for_each_piece({0, UINTPTR_MAX}, [arena](const system::Region& piece) {
        if (is_lent(piece) && piece.stack == arena + 1) system::drop_regions(piece.range);
    });
}

}  // namespace mi::ledger::extent_hooks
