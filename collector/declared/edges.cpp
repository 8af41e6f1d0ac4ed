#include "declared/edges.h"

#include <mutex>

#include "declared/objects.h"

namespace mi::declared {
namespace {

using Shard = Table<Edge>::Shard;

uint64_t hash_of(uint32_t owner, Slot slot) {
    // An index may be an address or a hash, so its upper bits are mixed. Consecutive indexes still get
    // neighbouring buckets.
    const uint64_t run = scattered(uint64_t{owner} << 32 | slot.field) + slot.index / 16;
    return scattered(run ^ run >> 29) + slot.index % 16;
}

Key bound(Key to) {
    if (!is_local(to)) return to;
    const Pinned object(to);
    return object.has_record() ? object.life().key() : to;
}

Object* value_at(Key target, Hold hold) {
    return hold == Hold::value && Life::is_one(target) ? object_of(Life::from(target)) : nullptr;
}

// Updates the counts when a slot changes from the value `left` to `joined`. If it leaves a shared value for a
// new one of the same type, we take that for a copy-on-write and mark the new one as a copy.
void count_holders(Object* left, Object* joined) {
    if (left == joined) return;
    const bool was_shared =
        left != nullptr && left->value_holders.fetch_sub(1, std::memory_order_relaxed) > 1;
    const bool is_new =
        joined != nullptr && joined->value_holders.fetch_add(1, std::memory_order_relaxed) == 0;
    if (was_shared && is_new && left->tag == joined->tag) joined->is_copy = true;
}

void remove(Shard& shard, uint32_t number) {
    Edge& edge = edge_table[number];
    count_holders(value_at(edge.target.load(std::memory_order_relaxed), edge.hold), nullptr);
    edge.target.store(0, std::memory_order_relaxed);
    if (edge.owner != Edge::of_root) {
        (edge.previous_of_owner != 0 ? edge_table[edge.previous_of_owner].next_of_owner
                                     : object_table[edge.owner].first_edge) = edge.next_of_owner;
        if (edge.next_of_owner != 0)
            edge_table[edge.next_of_owner].previous_of_owner = edge.previous_of_owner;
    }
    edge_table.unlink(shard, number);
    edge_table.give_back(shard, number);
}

uint32_t add(Shard& shard, uint32_t owner, Slot slot) {
    const uint32_t number = edge_table.take(shard);
    if (number == 0) return 0;
    Edge& edge = edge_table[number];
    edge.owner = owner;
    edge.field = slot.field;
    edge.index = slot.index;
    edge.is_holder = slot.is_holder;
    if (owner != Edge::of_root) {
        edge.previous_of_owner = 0;
        edge.next_of_owner = std::exchange(object_table[owner].first_edge, number);
        if (edge.next_of_owner != 0) edge_table[edge.next_of_owner].previous_of_owner = number;
    }
    edge_table.link(shard, number, hash_of(owner, slot));
    return number;
}

void set_slot(Shard& shard, uint32_t owner, Slot slot, Key target, Hold hold) {
    const std::lock_guard guard(shard);
    uint32_t number = edge_table.find(shard, hash_of(owner, slot), [&](const Edge& edge) {
        return edge.owner == owner && edge.field == slot.field && edge.index == slot.index &&
               edge.is_holder == slot.is_holder;
    });
    if (target == 0) return number != 0 ? remove(shard, number) : void();
    if (number == 0 && (number = add(shard, owner, slot)) == 0) return;
    Edge& edge = edge_table[number];
    count_holders(value_at(edge.target.load(std::memory_order_relaxed), edge.hold), value_at(target, hold));
    if (edge.hold != hold) {
        // A snapshot must not see the old target with the new hold.
        edge.target.store(0, std::memory_order_relaxed);
        std::atomic_signal_fence(std::memory_order_seq_cst);
        edge.hold = hold;
    }
    edge.target.store(target, std::memory_order_release);
}

}  // namespace

uint64_t Edge::hash() const { return hash_of(owner, {field, index}); }

void set_edge(Key from, Slot slot, Key to, Hold hold) {
    const Key target = bound(to);
    const Pinned source(from);
    if (!source) return count(Misuse::unknown_object);
    const uint32_t owner = source.life().record;
    set_slot(edge_table.shard(owner), owner, slot, target, hold);
}

void set_root(NameId name, Key to, Hold hold) {
    set_slot(edge_table.shard(name), Edge::of_root, {name}, bound(to), hold);
}

void remove_edges_of(uint32_t owner) {
    Shard& shard = edge_table.shard(owner);
    const std::lock_guard guard(shard);
    while (const uint32_t number = object_table[owner].first_edge) remove(shard, number);
}

}  // namespace mi::declared
