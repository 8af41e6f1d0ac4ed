#include "scan/hasher.h"

#include <sys/auxv.h>
#include <sys/random.h>

#include <cstring>
#include <utility>

#include "system/kernel.h"

namespace mi::scan {

using system::pointer_to;

Hasher::Hasher(AddressSpace& space) : space_(space) {
    constexpr size_t seed_size = 16;
    unsigned char seed[seed_size];
    // Where getrandom is refused, the bytes that the kernel gave the program at its start will do.
    if (system::call(SYS_getrandom, seed, seed_size, GRND_NONBLOCK) != seed_size)
        memcpy(seed, pointer_to(getauxval(AT_RANDOM)), seed_size);
    XXH3_generateSecret(key_, sizeof key_, seed, seed_size);
}

Digest Hasher::digest_of_bytes(const void* bytes, size_t size) const {
    const XXH128_hash_t hash = XXH3_128bits_withSecret(bytes, size, key_, sizeof key_);
    return {hash.low64, hash.high64};
}

// Hashes chunk by chunk. Chunks are counted from the block's start rather than by page, since equal blocks
// can have different page offsets. All-zero chunks add nothing, so it does not matter whether their pages
// were ever written.
Digest Hasher::digest(Range contents) const {
    Digest digest{contents.size(), 0};
    char partial[chunk_size] = {};
    size_t partial_index = 0;
    bool has_partial = false;
    const auto add_partial = [&] {
        if (!std::exchange(has_partial, false)) return;
        add_chunk(digest, partial, partial_index);
        memset(partial, 0, chunk_size);
    };
    space_.for_each_run(contents, AddressSpace::Pages::written, [&](Range run) {
        while (!run.empty()) {
            const size_t offset = run.begin - contents.begin, index = offset / chunk_size;
            const size_t size = std::min(run.size(), chunk_size - offset % chunk_size);
            if (index != partial_index) add_partial();
            if (size == chunk_size) {
                add_chunk(digest, pointer_to<const char>(run.begin), index);
            } else {
                memcpy(partial + offset % chunk_size, pointer_to(run.begin), size);
                partial_index = index;
                has_partial = true;
            }
            run.begin += size;
        }
    });
    add_partial();
    return digest_of_bytes(&digest, sizeof digest);
}

void Hasher::add_chunk(Digest& digest, const char* chunk, size_t index) const {
    if (chunk[0] == 0 && memcmp(chunk, chunk + 1, chunk_size - 1) == 0) return;
    const Digest parts[] = {digest, digest_of_bytes(chunk, chunk_size), {index, 0}};
    digest = digest_of_bytes(parts, sizeof parts);
}

}  // namespace mi::scan
