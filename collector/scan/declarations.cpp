#include "scan/declarations.h"

#include "declared/runtimes.h"

namespace mi::scan {
namespace {

using declared::Description;
using declared::Key;
using declared::object_table;

void merge(ScratchVector<Range>& ranges) {
    std::ranges::sort(ranges, {}, &Range::begin);
    size_t count = 0;
    for (const Range range : ranges) {
        if (count > 0 && range.begin <= ranges[count - 1].end) {
            ranges[count - 1].end = std::max(ranges[count - 1].end, range.end);
        } else {
            ranges[count++] = range;
        }
    }
    ranges.resize(count);
}

}  // namespace

format::DeclarationRecord Declared::as_record() const {
    const declared::Tag type = declared::Tag::from(tag);
    format::DeclarationRecord result{type.name,    type.kind,    0,    size - std::min(size, used), 0,
                                     std::nullopt, is_scanned(), false};
    if (is_piece() && host != none) result.host = host;
    if (record == 0) return result;
    result.tier = object()->tier;
    result.serial = declared::Life{record, object()->generation}.serial();
    result.is_copy = object()->is_copy;
    return result;
}

Series::Series(std::span<Declared> items) : items_(items) {
    if (items.empty()) return;
    const uint64_t span = items.back().key - items.front().key;
    is_dense_ = span + 1 == items.size();
    shift_ = static_cast<int>(std::bit_width(span / items.size())) + 1;
    starts_ = system::scratch_array<uint32_t>((span >> shift_) + 2);
    for (const Declared& item : items) starts_[((item.key - items.front().key) >> shift_) + 1]++;
    for (uint64_t step = 0; step <= span >> shift_; step++) starts_[step + 1] += starts_[step];
}

Declared* Series::at_or_before(Key key) const {
    if (items_.empty() || key < items_.front().key) return nullptr;
    // Runtimes mostly count their ids up without gaps.
    const uint64_t distance = key - items_.front().key;
    if (is_dense_ && distance < items_.size()) return &items_[distance];
    const uint32_t* start = starts_ + ((std::min(key, items_.back().key) - items_.front().key) >> shift_);
    return std::ranges::upper_bound(items_.data() + start[0], items_.data() + start[1], key, {},
                                    &Declared::key) -
           1;
}

Declarations::Declarations() {
    gather();
    merge(skipped_);
    merge(heaps_);
    // If a key is both declared and described, keep the declared object.
    std::ranges::sort(all_, [](const Declared& a, const Declared& b) {
        return a.key != b.key ? a.key < b.key : a.record > b.record;
    });
    const Declared* end = std::unique(all_.begin(), all_.end(), [](const Declared& a, const Declared& b) {
        if (a.key == b.key) declared::count(format::Misuse::overlap);
        return a.key == b.key;
    });
    all_.resize(end - all_.begin());
    Declared* first_id = std::ranges::lower_bound(all_, format::id_base, {}, &Declared::key);
    by_address_ = Series({all_.begin(), first_id});
    by_id_ = Series({first_id, all_.end()});
}

void Declarations::gather() {
    for (uint32_t record = 1; record < object_table.end(); record++) {
        const Key key = object_table.has(record) ? object_table[record].key.load() : 0;
        if (key == 0) continue;
        const declared::Object& object = object_table[record];
        if (object.form == declared::Form::skipped) {
            skipped_.push_back({key, key + object.size});
        } else if (object.form != declared::Form::plain) {
            all_.push_back({key, object.size, object.used, object.tag, record});
        }
    }
    declared::for_each_described(Description::Kind::object, [this](const Description::Entry& entry) {
        const auto [tag, size, unused] = entry.values;
        all_.push_back({entry.at, size, size - unused, static_cast<uint32_t>(tag), 0});
    });
    declared::for_each_described(Description::Kind::heap, [this](const Description::Entry& entry) {
        heaps_.push_back(skipped_.push_back({entry.at, entry.at + entry.values[0]}));
    });
}

const Declared* Declarations::find(Key key) const {
    const Declared* found = (declared::is_id(key) ? by_id_ : by_address_).at_or_before(key);
    return found != nullptr && found->key == key && found->id != Declared::none ? found : nullptr;
}

}  // namespace mi::scan
