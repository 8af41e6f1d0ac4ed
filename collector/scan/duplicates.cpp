#include "scan/duplicates.h"

#include <sys/auxv.h>
#include <sys/random.h>

#include <cstring>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "declared/runtimes.h"
#include "format/schema.h"

namespace mi::scan {
namespace {

using format::ObjectId;
using system::pointer_to;
using Hash = XXH128_hash_t;

class Hasher {
public:
    explicit Hasher(AddressSpace& space) : space_(space) {
        constexpr size_t seed_size = 16;
        unsigned char seed[seed_size];
        // Where getrandom is refused, the bytes that the kernel gave the program at its start will do.
        if (system::call(SYS_getrandom, seed, seed_size, GRND_NONBLOCK) != seed_size)
            memcpy(seed, pointer_to(getauxval(AT_RANDOM)), seed_size);
        XXH3_generateSecret(key_, sizeof key_, seed, seed_size);
    }

    Hash of(Range contents) {
        return contents.size() < Objects::may_be_untouched
                   ? of_bytes(pointer_to(contents.begin), contents.size())
                   : of_large(contents);
    }

private:
    static constexpr size_t chunk_size = 4096;

    Hash of_bytes(const void* bytes, size_t size) const {
        return XXH3_128bits_withSecret(bytes, size, key_, sizeof key_);
    }

    // Chunks count from the block's start, since equal blocks lie differently across pages. Those that
    // are all zeroes add nothing, so it does not matter whether they were ever written.
    Hash of_large(Range contents) {
        Hash hash{contents.size(), 0};
        size_t open_chunk = 0;
        space_.for_each_run(contents, AddressSpace::Pages::written, [&](Range run) {
            while (!run.empty()) {
                const size_t offset = run.begin - contents.begin;
                if (offset / chunk_size != open_chunk) add_chunk(hash, open_chunk);
                open_chunk = offset / chunk_size;
                const size_t size = std::min(run.size(), chunk_size - offset % chunk_size);
                memcpy(chunk_ + offset % chunk_size, pointer_to(run.begin), size);
                run.begin += size;
            }
        });
        add_chunk(hash, open_chunk);
        return of_bytes(&hash, sizeof hash);
    }

    void add_chunk(Hash& hash, size_t index) {
        if (chunk_[0] == 0 && memcmp(chunk_, chunk_ + 1, chunk_size - 1) == 0) return;
        const Hash parts[] = {hash, of_bytes(chunk_, chunk_size), {index, 0}};
        hash = of_bytes(parts, sizeof parts);
        memset(chunk_, 0, chunk_size);
    }

    AddressSpace& space_;
    unsigned char key_[XXH3_SECRET_DEFAULT_SIZE] = {};
    char* chunk_ = system::scratch_array<char>(chunk_size);
};

class Grouping {
public:
    Grouping(AddressSpace& space, const Objects& objects, const Strings& strings)
        : space_(space), objects_(objects), strings_(strings), hasher_(space) {}

    const uint32_t* run() {
        // A batch's slots are fetched from memory while the rest of it is hashed.
        constexpr size_t batch_size = 32;
        Hashed batch[batch_size];
        for (ObjectId id = 0; id < objects_.blocks().size();) {
            size_t count = 0;
            for (; count < batch_size && id < objects_.blocks().size(); id++) {
                if (!is_comparable(id)) continue;
                batch[count] = {id, hash_of(id)};
                __builtin_prefetch(&slots_[first_slot(batch[count++].hash)]);
            }
            for (const Hashed& block : std::span(batch, count)) add(block);
        }
        declared::for_each_described(declared::Description::Kind::contents,
                                     [this](const auto& entry) { add_described(entry); });
        return groups_;
    }

private:
    struct Hashed {
        ObjectId id;
        Hash hash;
    };
    struct Slot {
        ObjectId id_plus_one;
        uint32_t tag;
    };

    // A managed object is also its edges, unless it is plain data.
    bool is_only_its_bytes(ObjectId id) const {
        if (!objects_.is_managed(id)) return objects_.piece_bytes(id) == 0;
        const Declared& object = *objects_.declaration_of(id);
        const format::Kind kind = declared::Tag::from(object.tag).kind;
        return declared::is_address(object.key) &&
               (kind == format::Kind::string || kind == format::Kind::data);
    }

    bool is_comparable(ObjectId id) const {
        const Range block = objects_.blocks()[id];
        return block.size() >= format::smallest_duplicate && is_only_its_bytes(id) &&
               space_.is_faithful(block) && objects_.is_size_known(id);
    }

    // With the size, which the hash of a string's characters does not cover.
    Hash hash_of(ObjectId id) {
        Hash hash = described_ != nullptr && described_[id].high64 != 0 ? described_[id]
                                                                        : hasher_.of(strings_.contents(id));
        hash.high64 ^= objects_.blocks()[id].size() * 0x9e3779b97f4a7c15;
        return hash;
    }

    void add_described(const declared::Description::Entry& entry) {
        const Declared* object = objects_.declarations().find(entry.at);
        if (object == nullptr) return declared::count(format::Misuse::unknown_object);
        if (described_ == nullptr) described_ = system::scratch_array<Hash>(objects_.blocks().size());
        if (described_[object->id].high64 != 0 || is_comparable(object->id)) return;
        described_[object->id] = {entry.values[0], entry.values[1] | 1};
        add({object->id, hash_of(object->id)});
    }

    size_t first_slot(Hash hash) const {
        return static_cast<size_t>(static_cast<unsigned __int128>(hash.high64) * slot_count_ >> 64);
    }

    void add(const Hashed& block) {
        const auto tag = static_cast<uint32_t>(block.hash.low64);
        size_t at = first_slot(block.hash);
        for (; slots_[at].id_plus_one != 0; at = at + 1 < slot_count_ ? at + 1 : 0) {
            const ObjectId other = slots_[at].id_plus_one - 1;
            if (slots_[at].tag != tag ||
                objects_.blocks()[other].size() != objects_.blocks()[block.id].size() ||
                XXH128_isEqual(hash_of(other), block.hash) == 0) {
                continue;
            }
            if (groups_[other] == 0) groups_[other] = ++group_count_;
            groups_[block.id] = groups_[other];
            return;
        }
        slots_[at] = {block.id + 1, tag};
    }

    AddressSpace& space_;
    const Objects& objects_;
    const Strings& strings_;
    Hasher hasher_;
    size_t slot_count_ = objects_.blocks().size() * 5 / 4 + 1;
    Slot* slots_ = system::scratch_array<Slot>(slot_count_);
    uint32_t* groups_ = system::scratch_array<uint32_t>(objects_.blocks().size());
    uint32_t group_count_ = 0;
    Hash* described_ = nullptr;  // by block; 0 unless a runtime has told its contents
};

}  // namespace

const uint32_t* find_equal_groups(AddressSpace& space, const Objects& objects, const Strings& strings) {
    return Grouping(space, objects, strings).run();
}

}  // namespace mi::scan
