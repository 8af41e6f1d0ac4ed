#include "declared/contents.h"

#include <sys/auxv.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "system/range.h"

namespace mi::declared {

std::pair<uint64_t, uint64_t> content_hash(const void* bytes, size_t size) {
    // The seed comes from the random bytes that the kernel gives each program at exec.
    const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, size, system::word_at(getauxval(AT_RANDOM)));
    return {hash.low64, hash.high64};
}

}  // namespace mi::declared
