// A free must find what was declared inside its block. So objects are indexed by the 64-byte cell in which
// they start, and one word for each page says which of its cells have any. A page belongs to one shard, whose
// lock also guards that word.
#include "declared/objects.h"

#include <bit>
#include <mutex>

#include "declared/edges.h"

namespace mi::declared {
namespace {

using Shard = Table<Object>::Shard;
using PageWord = std::atomic<uint64_t>;
using system::page_size;
using system::Range;

constexpr uint64_t cell_size = page_size / 64, leaf_span = uint64_t{1} << 30;

constinit std::atomic<PageWord*> leaves[(key_mask + 1) / leaf_span] = {};
constinit std::atomic<bool> has_skips{false};

// Spreads ids out, so that each has a cell of its own.
uint64_t place_of(Key key) { return is_address(key) ? key : key * cell_size; }
uint64_t cell_in_page(uint64_t place) { return place % page_size / cell_size; }

// Neighbours get neighbouring buckets, which are then in the cache.
uint64_t hash_of(Key key) { return scattered(place_of(key) / page_size) + cell_in_page(place_of(key)); }
Shard& shard_of(Key key) { return object_table.shard(place_of(key) / page_size); }

PageWord& word_of(uintptr_t address) {
    return leaves[address / leaf_span].load(std::memory_order_acquire)[address % leaf_span / page_size];
}

void mark_cell(uintptr_t address, bool has_any) {
    PageWord& word = word_of(address);
    const uint64_t bit = uint64_t{1} << cell_in_page(address),
                   others = word.load(std::memory_order_relaxed) & ~bit;
    word.store(others | (has_any ? bit : 0), std::memory_order_relaxed);
}

bool provide_leaf(Key key) {
    if (!is_address(key)) return true;
    if (system::map_table_once(leaves[key / leaf_span], leaf_span / page_size * sizeof(PageWord)) ==
        nullptr) {
        count(Misuse::no_room);
        return false;
    }
    if (!has_addresses.load(std::memory_order_relaxed)) has_addresses = true;
    return true;
}

uint32_t find(const Shard& shard, Key key, bool skipped = false) {
    return object_table.find(shard, hash_of(key), [=](const Object& object) {
        return object.key.load(std::memory_order_relaxed) == key && (object.form == Form::skipped) == skipped;
    });
}

void link(Shard& shard, uint32_t record, Key key) {
    object_table.link(shard, record, hash_of(key));
    if (is_address(key)) mark_cell(key, true);
    object_table[record].key.store(key, std::memory_order_release);
}

void unlink(Shard& shard, uint32_t record) {
    const Key key = object_table[record].key.load(std::memory_order_relaxed);
    object_table.unlink(shard, record);
    const auto shares_cell = [key](const Object& other) {
        return other.key.load(std::memory_order_relaxed) / cell_size == key / cell_size;
    };
    if (is_address(key) && object_table.find(shard, hash_of(key), shares_cell) == 0) mark_cell(key, false);
}

void end_life(Shard& shard, uint32_t record) {
    Object& object = object_table[record];
    object.key.store(0, std::memory_order_relaxed);
    object.generation.store((object.generation.load(std::memory_order_relaxed) + 1) % Life::generations,
                            std::memory_order_release);
    if (object.first_edge != 0) remove_edges_of(record);
    object_table.give_back(shard, record);
}

void remove(Shard& shard, uint32_t record) {
    unlink(shard, record);
    end_life(shard, record);
}

void remove_in_page(Range part, bool only_skips) {
    const uint64_t cells = word_of(part.begin).load(std::memory_order_relaxed) >>
                               cell_in_page(part.begin) << cell_in_page(part.begin) &
                           ~uint64_t{0} >> (63 - cell_in_page(part.end - 1));
    if (cells == 0) return;
    const auto is_inside = [=](const Object& object) {
        return part.contains(object.key.load(std::memory_order_relaxed)) &&
               (!only_skips || object.form == Form::skipped);
    };
    Shard& shard = shard_of(part.begin);
    const std::lock_guard guard(shard);
    const uint64_t first_hash = hash_of(part.begin) - cell_in_page(part.begin);
    for (uint64_t rest = cells; rest != 0; rest &= rest - 1) {
        while (const uint32_t record =
                   object_table.find(shard, first_hash + std::countr_zero(rest), is_inside))
            remove(shard, record);
    }
}

void remove_within(Range range, bool only_skips) {
    range = range.within({1, key_mask + 1});
    while (!range.empty()) {
        const bool has_leaf = leaves[range.begin / leaf_span].load(std::memory_order_acquire) != nullptr;
        const uintptr_t next = (range.begin | ((has_leaf ? page_size : leaf_span) - 1)) + 1;
        if (has_leaf) remove_in_page({range.begin, std::min(next, range.end)}, only_skips);
        range.begin = next;
    }
}

// Takes the object out of the index, while a snapshot still sees it. Returns its record, or 0.
uint32_t detach(Key key) {
    Shard& shard = shard_of(key);
    const std::lock_guard guard(shard);
    const uint32_t record = find(shard, key);
    if (record != 0) unlink(shard, record);
    return record;
}

void end_skips_of(Key key, uint64_t size) {
    if (has_skips.load(std::memory_order_relaxed) && is_address(key)) remove_within({key, key + size}, true);
}

}  // namespace

uint64_t Object::hash() const { return hash_of(key.load(std::memory_order_relaxed)); }

Pinned::Pinned(Key key) : shard_(shard_of(key)) {
    shard_.lock();
    record_ = find(shard_, key);
}

void declare(Key key, const Declaration& declaration) {
    if (!provide_leaf(key)) return;
    const bool skipped = declaration.form == Form::skipped;
    if (skipped && !has_skips.load(std::memory_order_relaxed)) has_skips = true;
    Shard& shard = shard_of(key);
    const std::lock_guard guard(shard);
    const uint32_t known = find(shard, key, skipped), record = known != 0 ? known : object_table.take(shard);
    if (record == 0 || (known != 0 && declaration.form == Form::plain)) return;
    Object& object = object_table[record];
    if (known == 0 || object.form == Form::plain) object.stack = declaration.stack;
    object.size = declaration.size;
    object.used = declaration.used;
    object.tag = declaration.tag;
    std::atomic_signal_fence(std::memory_order_release);
    object.form = declaration.form;
    if (known != 0) return;
    object.tier = 0;
    object.value_holders.store(0, std::memory_order_relaxed);
    object.is_copy.store(false, std::memory_order_relaxed);
    link(shard, record, key);
}

void release(Key key) {
    uint64_t size = 0;
    {
        Shard& shard = shard_of(key);
        const std::lock_guard guard(shard);
        const uint32_t record = find(shard, key);
        if (record == 0 || object_table[record].form == Form::plain) return count(Misuse::unknown_object);
        size = object_table[record].size;
        remove(shard, record);
    }
    end_skips_of(key, size);
}

void move(Key from, Key to) {
    const uint32_t record = provide_leaf(to) ? detach(from) : 0;
    // If `from` is unknown but `to` is declared, a realloc has already moved the object.
    if (record == 0) return Pinned(to) ? void() : count(Misuse::unknown_object);
    if (from != to) end_skips_of(from, object_table[record].size);
    Shard& shard = shard_of(to);
    const std::lock_guard guard(shard);
    if (const uint32_t displaced = find(shard, to)) {
        if (object_table[displaced].form != Form::plain) count(Misuse::overlap);
        remove(shard, displaced);
    }
    if (object_table.make_room(shard)) return link(shard, record, to);
    count(Misuse::no_room);
    end_life(shard, record);
}

void set_tier(Key key, NameId tier) {
    const Pinned object(key);
    if (!object) return count(Misuse::unknown_object);
    object->tier = tier;
}

void stop_skipping(Key key) { remove_within({key, key + 1}, true); }

void note_block(Key key) { declare(key, {Form::plain, 0, 0, 0, unwind::no_stack}); }

void follow_realloc(Range before, Range after) {
    const Visit visit;
    if (!visit || leaves[before.begin / leaf_span].load(std::memory_order_acquire) == nullptr ||
        word_of(before.begin).load(std::memory_order_relaxed) == 0)
        return;
    {
        const Pinned object(before.begin);
        if (!object || object->size < before.size()) return;
        object->size = after.size();
        if (object->used >= before.size()) object->used = after.size();
    }
    if (after.begin != before.begin) move(before.begin, after.begin);
}

void release_within(Range range) {
    if (const Visit visit; visit) remove_within(range, false);
}

}  // namespace mi::declared
