#include "scan/strings.h"

#include <cstring>

namespace mi::scan {
namespace {

template <class Character>
bool has_zero(const void* text, size_t bytes) {
    const std::span characters(static_cast<const Character*>(text), bytes / sizeof(Character));
    return std::ranges::find(characters, 0) != characters.end();
}

bool has_zero(const AddressSpace& space, Range range, uint64_t character_size) {
    const char* text = space.peek(range);
    if (character_size == 1) return memchr(text, 0, range.size()) != nullptr;
    return character_size == 2 ? has_zero<uint16_t>(text, range.size())
                               : has_zero<uint32_t>(text, range.size());
}

}  // namespace

void Strings::compare_with_block(uintptr_t buffer, uint64_t length, uint64_t capacity) {
    const auto target = buffer % ledger::granule == 0 ? objects_.find(buffer) : std::nullopt;
    if (!target || target->offset != 0 || target->id >= objects_.heap_block_count()) return;
    const Range block = objects_.blocks()[target->id];
    for (uint32_t bits = 0, size = 1; size <= widest_character; bits++, size *= 2) {
        const uint64_t room = (capacity + 1) * size;
        if (block.size() - room > objects_.most_rounding(block) || room <= inner_bytes) continue;
        const uint64_t bytes = (length + 1) * size;
        const Range terminator{buffer + bytes - size, buffer + bytes};
        if (bytes <= most_bytes && can_read(block, terminator) && has_zero(space_, terminator, size))
            return claim(target->id, {static_cast<uint32_t>(bytes), bits});
    }
}

// A stack may hold a stale copy of the string's three words, so lengths can disagree. We keep the longest,
// which never overstates the unused space.
void Strings::claim(format::ObjectId block, Use use) {
    const auto rank = [](Use each) { return uint64_t{each.bytes} << 2 | each.character_bits; };
    // Start with a compare-and-swap rather than a load: reading a fresh page and then writing it would fault
    // twice.
    Use known{};
    while (rank(known) < rank(use) &&
           !uses_[block].compare_exchange_weak(known, use, std::memory_order_relaxed)) {
    }
}

bool Strings::can_read(Range block, Range part) const {
    return space_.is_faithful(part) &&
           (block.size() < Objects::smallest_untouched || space_.is_written(part));
}

// A hash table's slot pointer, count and mask can look like a string, and then the rest of the block is not
// stale. Such a table either has empty slots in the "used" part, or nothing after it. So if that part
// contains a zero, we return the whole block.
Range Strings::contents_of_string(format::ObjectId id) const {
    const Range block = objects_.blocks()[id], used{block.begin, block.begin + bytes_in_use(id)};
    if (!can_read(block, used)) return block;
    const uint64_t size = 1U << uses_[id].load(std::memory_order_relaxed).character_bits;
    return has_zero(space_, {used.begin, used.end - size}, size) ? block : used;
}

}  // namespace mi::scan
