// Hashes of blocks' contents, under a random key. Workers may share one Hasher.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "scan/address_space.h"

namespace mi::scan {

// A hash that is long enough for equal digests to be taken as equal contents.
struct Digest {
    uint64_t low = 0, high = 0;

    bool operator==(const Digest&) const = default;
};

class Hasher {
public:
    explicit Hasher(AddressSpace& space);

    // Only to find candidates for a comparison. All pages must exist.
    uint64_t quick_hash(Range contents) const {
        return XXH3_64bits_withSecret(system::pointer_to(contents.begin), contents.size(), key_, sizeof key_);
    }

    // Reads only the pages that were written.
    Digest digest(Range contents) const;

private:
    static constexpr size_t chunk_size = 4096;

    Digest digest_of_bytes(const void* bytes, size_t size) const;
    void add_chunk(Digest& digest, const char* chunk, size_t index) const;

    AddressSpace& space_;
    unsigned char key_[XXH3_SECRET_DEFAULT_SIZE] = {};
};

}  // namespace mi::scan
