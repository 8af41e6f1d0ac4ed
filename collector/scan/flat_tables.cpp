#include "scan/flat_tables.h"

#include <cstring>

namespace mi::scan {
namespace {

using system::word_at;

// The libraries read this many control bytes at once, and a smaller table of Rust's is padded to it.
constexpr uint64_t group = 16;

bool is_in_use(uint8_t control) { return control < 0x80; }

std::span<const uint8_t> bytes_of(const AddressSpace& space, Range range) {
    return {reinterpret_cast<const uint8_t*>(space.peek(range)), range.size()};
}

bool is_repeated_at(const AddressSpace& space, uint64_t distance, Range control) {
    const size_t size = std::min(control.size(), group) - 1;
    char first[group];
    memcpy(first, space.peek({control.begin, control.begin + size}), size);
    return memcmp(first, space.peek({control.begin + distance, control.begin + distance + size}), size) == 0;
}

// Nothing if these cannot be control bytes.
std::optional<uint64_t> slots_in_use(std::span<const uint8_t> control) {
    uint64_t used = 0;
    bool are_known = true;
    for (const uint8_t byte : control) {
        used += is_in_use(byte) ? 1 : 0;
        are_known &= byte <= 0x80 || byte >= 0xfe;
    }
    return are_known && used < control.size() ? std::optional(used) : std::nullopt;
}

}  // namespace

void FlatTables::consider(uintptr_t place, Range range, uint64_t mask) {
    constexpr uint8_t most_tries = 8, found = UINT8_MAX;
    const Range control{word_at(place), word_at(place) + mask + 1};
    // The value 1 is too common to look up the target each time. So also require the next word to point just
    // behind the control bytes, where Abseil keeps a table's single slot.
    if (mask == 1 && (place + 2 * word > range.end || word_at(place + word) - control.begin > 4 * group))
        return;
    const auto target = control.begin % word == 0 ? objects_.find(control.begin) : std::nullopt;
    if (!target || target->id >= objects_.heap_block_count()) return;
    const Range block = objects_.blocks()[target->id], with_copy{control.begin, control.end + group - 1};
    if (!block.covers(with_copy) || !space_.is_faithful(with_copy) ||
        !(is_repeated_at(space_, control.size(), control) ||
          is_repeated_at(space_, std::max(control.size(), group), control)))
        return;

    std::atomic<uint8_t>& tries = tries_[target->id];
    uint8_t before = tries.load();
    while (before < most_tries && !tries.compare_exchange_weak(before, before + 1)) {
    }
    // The table's element count must match. While an element is being added or erased it does not, and the
    // table is then not reported, so all its slots count as used.
    const std::optional<uint64_t> used =
        before < most_tries ? slots_in_use(bytes_of(space_, control)) : std::nullopt;
    const auto is_count = [&](int distance) {
        return range.covers({place + distance, place + distance + word}) && word_at(place + distance) == used;
    };
    if (std::ranges::any_of(neighbours, is_count) && tries.exchange(found) != found)
        tables_[count_++] = {target->id, control};
}

void FlatTables::write(format::SnapshotWriter& writer) const {
    const std::span tables(tables_, count_.load());
    std::ranges::sort(tables, {}, &Table::block);
    char bits[4096];
    for (const Table& table : tables) {
        for (Range rest = table.control; !rest.empty();) {
            const auto part = bytes_of(space_, rest.within({rest.begin, rest.begin + 8 * sizeof bits}));
            const size_t size = (part.size() + 7) / 8;
            memset(bits, 0, size);
            for (size_t index = 0; index < part.size(); index++)
                bits[index / 8] =
                    static_cast<char>(bits[index / 8] | int{is_in_use(part[index])} << index % 8);
            writer.slots(
                {table.block, rest.begin - objects_.blocks()[table.block].begin, part.size(), {bits, size}});
            rest.begin += part.size();
        }
    }
}

}  // namespace mi::scan
