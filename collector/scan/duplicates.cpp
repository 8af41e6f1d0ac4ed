#include "scan/duplicates.h"

#include <cstring>
#include <tuple>

#include "declared/runtimes.h"
#include "format/schema.h"
#include "scan/hasher.h"
#include "system/workers.h"

namespace mi::scan {
namespace {

using format::ObjectId;
using system::pointer_to;

constexpr auto relaxed = std::memory_order_relaxed;

class Grouping {
public:
    Grouping(AddressSpace& space, const Objects& objects, const Strings& strings, uint32_t* groups)
        : space_(space), objects_(objects), strings_(strings), hasher_(space), groups_(groups) {}

    void run(const WorkUnits& units) {
        declared::for_each_described(declared::Description::Kind::contents,
                                     [this](const auto& entry) { note_described(entry); });
        system::share_out(units.size(), [&](size_t index) {
            if (!units[index].is_continuation()) add_small_and_described(units[index]);
        });
        add_large();
    }

private:
    struct Hashed {
        ObjectId id;
        uint64_t hash;
    };
    struct alignas(uint64_t) Slot {
        ObjectId id_plus_one;
        uint32_t tag;
    };
    struct Large {
        uint64_t size;
        ObjectId id;
        Digest digest = {};
    };

    // Whether equal bytes make the object a duplicate. A managed object also has declared edges, so it
    // qualifies only if it is a string or plain data.
    bool is_only_its_bytes(ObjectId id) const {
        if (!objects_.is_managed(id)) return objects_.piece_bytes(id) == 0;
        const Declared& object = *objects_.declaration_of(id);
        const format::Kind kind = declared::Tag::from(object.tag).kind;
        return declared::is_address(object.key) &&
               (kind == format::Kind::string || kind == format::Kind::data);
    }

    bool is_comparable(ObjectId id) const {
        const Range block = objects_.blocks()[id];
        // Go by a string's used length: cleared strings are all equal, but sharing them would save nothing.
        const uint64_t text = strings_.bytes_in_use(id);
        return (text != 0 ? text : block.size()) >= format::smallest_duplicate && is_only_its_bytes(id) &&
               space_.is_faithful(block) && objects_.is_size_known(id);
    }

    bool is_described(ObjectId id) const { return described_ != nullptr && described_[id].high != 0; }

    void note_described(const declared::Description::Entry& entry) {
        const Declared* object = objects_.declarations().find(entry.at);
        if (object == nullptr) return declared::count(format::Misuse::unknown_object);
        if (described_ == nullptr) described_ = system::scratch_array<Digest>(objects_.blocks().size());
        if (!is_described(object->id) && !is_comparable(object->id))
            described_[object->id] = {entry.values[0], entry.values[1] | 1};
    }

    void add_small_and_described(const WorkUnit& unit) {
        // A batch's slots are fetched from memory while the rest of it is hashed.
        constexpr size_t batch_size = 32;
        Hashed batch[batch_size];
        const ObjectId end = std::min<size_t>(unit.end, objects_.blocks().size());
        for (ObjectId id = unit.first; id < end;) {
            size_t count = 0;
            for (; count < batch_size && id < end; id++) {
                objects_.prefetch_after(id);
                const bool is_small = objects_.blocks()[id].size() < Objects::smallest_untouched;
                if (!is_described(id) && !(is_small && is_comparable(id))) continue;
                batch[count] = {id, hash_of(id)};
                __builtin_prefetch(&slots_[first_slot(batch[count++].hash)]);
            }
            for (const Hashed& block : std::span(batch, count)) add(block);
        }
    }

    // Mixes in the block's size, which the hash of a string's characters does not cover.
    uint64_t hash_of(ObjectId id) const {
        const Range contents = is_described(id) ? Range{system::address_of(described_ + id),
                                                        system::address_of(described_ + id + 1)}
                                                : strings_.contents(id);
        return hasher_.quick_hash(contents) ^ objects_.blocks()[id].size() * 0x9e3779b97f4a7c15;
    }

    bool are_equal(ObjectId one, ObjectId other) const {
        if (objects_.blocks()[one].size() != objects_.blocks()[other].size()) return false;
        if (is_described(one) || is_described(other)) return described_[one] == described_[other];
        const Range ones = strings_.contents(one), others = strings_.contents(other);
        return ones.size() == others.size() &&
               memcmp(pointer_to(ones.begin), space_.peek(others), ones.size()) == 0;
    }

    size_t first_slot(uint64_t hash) const {
        return static_cast<size_t>(static_cast<unsigned __int128>(hash) * slot_count_ >> 64);
    }

    void add(const Hashed& block) {
        const Slot own{block.id + 1, static_cast<uint32_t>(block.hash)};
        for (size_t at = first_slot(block.hash);; at = at + 1 < slot_count_ ? at + 1 : 0) {
            Slot slot = slots_[at].load(relaxed);
            if (slot.id_plus_one == 0 && slots_[at].compare_exchange_strong(slot, own, relaxed)) return;
            if (slot.tag == own.tag && are_equal(block.id, slot.id_plus_one - 1))
                return join(block.id, slot.id_plus_one - 1);
        }
    }

    void join(ObjectId block, ObjectId leader) {
        groups_[block] = leader + 1;
        // Written only once, so that the workers can share its cache line.
        const std::atomic_ref leaders(groups_[leader]);
        if (leaders.load(relaxed) == 0) leaders.store(leader + 1, relaxed);
    }

    // Most large blocks have a unique size, so they cannot be duplicates and need not be read.
    ScratchVector<Large> large_blocks_of_equal_sizes() const {
        ScratchVector<Large> all, kept;
        for (ObjectId id = 0; id < objects_.blocks().size(); id++) {
            const uint64_t size = objects_.blocks()[id].size();
            if (size >= Objects::smallest_untouched && !is_described(id) && is_comparable(id))
                all.push_back({size, id});
        }
        std::ranges::sort(all, {}, &Large::size);
        for (size_t index = 0; index < all.size(); index++) {
            if ((index > 0 && all[index - 1].size == all[index].size) ||
                (index + 1 < all.size() && all[index + 1].size == all[index].size))
                kept.push_back(all[index]);
        }
        // Back in address order, which suits the window of page states that each worker caches.
        std::ranges::sort(kept, {}, &Large::id);
        return kept;
    }

    void add_large() {
        const ScratchVector<Large> large = large_blocks_of_equal_sizes();
        system::share_out(large.size(), [&](size_t index) {
            large[index].digest = hasher_.digest(strings_.contents(large[index].id));
        });
        const auto key = [](const Large& each) {
            return std::tuple(each.size, each.digest.low, each.digest.high);
        };
        std::ranges::sort(large, {}, key);
        for (size_t index = 1, leader = 0; index < large.size(); index++) {
            if (key(large[index]) == key(large[leader])) {
                join(large[index].id, large[leader].id);
            } else {
                leader = index;
            }
        }
    }

    AddressSpace& space_;
    const Objects& objects_;
    const Strings& strings_;
    Hasher hasher_;
    uint32_t* groups_;
    size_t slot_count_ = objects_.blocks().size() * 5 / 4 + 1;
    std::atomic<Slot>* slots_ = system::scratch_array<std::atomic<Slot>>(slot_count_);
    Digest* described_ = nullptr;  // by block; 0 unless a runtime has told its contents
};

}  // namespace

EqualGroups::EqualGroups(AddressSpace& space, const Objects& objects, const Strings& strings,
                         const WorkUnits& units)
    : groups_(system::scratch_array<uint32_t>(objects.blocks().size())) {
    Grouping(space, objects, strings, groups_).run(units);
    number_groups(objects.blocks().size());
}

void EqualGroups::number_groups(size_t blocks) {
    uint32_t count = 0;
    for (uint32_t& group : std::span(groups_, blocks)) {
        if (group == 0 || (group & is_numbered) != 0) continue;
        uint32_t& leaders = groups_[group - 1];
        if ((leaders & is_numbered) == 0) leaders = ++count | is_numbered;
        group = leaders;
    }
}

}  // namespace mi::scan
