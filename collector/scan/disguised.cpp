#include "scan/disguised.h"

#include <cstring>

#include "scan/scanner.h"

namespace mi::scan {
namespace {

constexpr int sixth_byte_shift = 40;
constexpr size_t size_groups = 4096;

// Zero bytes are everywhere. So if the sixth byte of the heap's addresses is zero, we look only for tagged
// pointers.
unsigned places_for(int sixth_byte) { return sixth_byte == 0 ? system::SixthByteFilter::sixth_of_word : ~0U; }

// Text is left out of the counts: letters are not evenly distributed, and the heap's addresses may happen to
// start with a frequent pair of them.
bool looks_like_text(uintptr_t place) {
    const auto* bytes = system::pointer_to<const uint8_t>(place);
    return std::all_of(bytes, bytes + sizeof(void*),
                       [](uint8_t byte) { return byte >= '\t' && byte < 0x7f; });
}

}  // namespace

// Sets up the filters. The kernel places mappings downwards from one address, so the heap's addresses have
// only one or two values in their sixth byte. glibc's main arena lies elsewhere, after the executable, and
// gets a second filter.
Disguised::Disguised(const Objects& objects)
    : objects_(objects), group_count_(objects.has_ledger() ? unwind::stack_table.end() : size_groups) {
    const std::span blocks(objects.blocks().begin(), objects.heap_block_count());
    if (blocks.empty()) return;
    const auto byte_of = [](uintptr_t address) { return static_cast<int>(address >> sixth_byte_shift); };
    const auto values_between = [](int one, int other) {
        return 1U << std::bit_width(static_cast<unsigned>(one ^ other));
    };
    const int highest = byte_of(blocks.back().end), lowest = byte_of(blocks[0].begin);
    unsigned values = values_between(std::max(lowest, highest - 1), highest);
    filter_ = Filter(highest, 0x7f & ~(values - 1));
    places_ = places_for(highest);
    if (!objects.has_ledger() && lowest < highest - 1) {
        const Range* after = std::partition_point(
            &blocks.front(), &blocks.back(), [&](Range block) { return byte_of(block.begin) <= lowest + 1; });
        const unsigned low_values = values_between(lowest, byte_of(after[-1].begin));
        low_filter_ = Filter(lowest, 0x7f & ~(low_values - 1));
        values += low_values;
        low_places_ = places_for(lowest);
    }
    chance_of_start_ = static_cast<double>(objects.blocks().size()) /
                       static_cast<double>(uint64_t{values} << sixth_byte_shift);
}

std::optional<Disguised::Trial> Disguised::trial_at(uintptr_t sixth_byte, Range range,
                                                    format::ObjectId self) const {
    const uintptr_t begin = sixth_byte - 5, end = begin + sizeof(void*);
    if (!range.contains(sixth_byte)) return std::nullopt;
    // A pointer shifted by 16 bits. An unaligned pointer that happens to lie at this offset is found the same
    // way.
    if (const uintptr_t word = begin - 2; word % sizeof(void*) == 0) {
        return word >= range.begin ? std::optional(Trial{shifted, begin, system::word_at(word) >> 16})
                                   : std::nullopt;
    }
    // A large object is scanned in parts, and a packed pointer may lie across two.
    if (begin < range.begin || end > range.end) {
        const Range whole = self != Scanner::no_object ? objects_.range_of(self) : range;
        if (begin < whole.begin || end > whole.end || !system::is_readable(begin)) return std::nullopt;
    }
    uint64_t value = 0;
    memcpy(&value, system::pointer_to(begin), sizeof value);
    const uintptr_t address = value & ((uintptr_t{1} << system::address_bits) - 1);
    if (begin % sizeof(void*) == 0) return Trial{tagged, begin, address};
    return value == address ? std::optional(Trial{unaligned, begin, address}) : std::nullopt;
}

std::optional<uint64_t> Disguised::offset_in_block(uintptr_t address, format::ObjectId self) const {
    const auto target = objects_.find(address);
    return target && target->id < objects_.blocks().size() && target->id != self
               ? std::optional(target->offset)
               : std::nullopt;
}

Disguised::Tally* Disguised::tallies_of(format::ObjectId self) const {
    if (self == Scanner::no_object) return tallies_ + group_count_ * kinds;
    const size_t group = objects_.has_ledger() ? std::min<size_t>(objects_.stack_of(self), group_count_)
                                               : objects_.range_of(self).size() / 8 % (group_count_ - 1);
    return tallies_ + group * kinds;
}

bool Disguised::count_trials(Range range, format::ObjectId self) {
    uint64_t trials[kinds] = {}, hits[kinds] = {}, starts[kinds] = {};
    bool has_hit = false;
    for_each_trial(range, self, [&](const Trial& trial) {
        const auto offset = offset_in_block(trial.address, self);
        has_hit = has_hit || offset;
        if (looks_like_text(trial.place - (trial.kind == shifted ? 2 : 0))) return;
        trials[trial.kind]++;
        hits[trial.kind] += offset ? 1 : 0;
        starts[trial.kind] += offset == 0 ? 1 : 0;
    });
    for (const Kind kind : {tagged, shifted, unaligned}) {
        if (trials[kind] == 0) continue;
        Tally& tally = tallies_of(self)[kind];
        tally.trials += trials[kind];
        tally.hits += hits[kind];
        tally.starts += starts[kind];
    }
    return has_hit;
}

// If at least half of a group's trials are hits, all its hits count. Where pointers are mixed with other
// data, only those to a block's start are unlikely enough to be told from chance.
bool Disguised::is_believed(const Tally& tally, uint64_t offset) const {
    constexpr double odds = 1000;
    const uint64_t trials = tally.trials, hits = tally.hits, starts = tally.starts;
    if (hits > 0 && 2 * hits >= trials) return true;
    return offset == 0 && starts > 0 && 2 * starts >= hits &&
           static_cast<double>(starts) >= odds * chance_of_start_ * static_cast<double>(trials);
}

}  // namespace mi::scan
