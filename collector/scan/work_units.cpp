#include "scan/work_units.h"

namespace mi::scan {
namespace {

// Work is counted in bytes to scan. A work unit and its text should stay in a core's own cache.
constexpr uint64_t work_per_unit = uint64_t{512} << 10, work_per_object = 32;

// Programs reserve terabytes that they never touch.
constexpr uint64_t most_slices = 1 << 14;

}  // namespace

WorkUnits::WorkUnits(AddressSpace& space, const Objects& objects, const ScratchVector<Range>& inner_roots)
    : space_(space), objects_(objects), inner_roots_(inner_roots) {
    format::ObjectId first = 0;
    uint64_t work = 0;
    const format::ObjectId count = objects.count();
    for (format::ObjectId id = 0; id < count; id++) {
        const uint64_t bytes = objects.is_managed(id) ? 0 : objects.range_of(id).size();
        if (work + bytes > work_per_unit) [[unlikely]] {
            if (first < id) all_.push_back({first, id});
            first = id;
            work = 0;
            if (bytes > work_per_unit) {
                add_slices(first++);
                continue;
            }
        }
        work += bytes + work_per_object;
    }
    if (first < count) all_.push_back({first, count});
}

// They meet at the borders of pages, so no word is cut in two.
void WorkUnits::add_slices(format::ObjectId id) {
    const Range object = objects_.range_of(id);
    const uint64_t step = std::max(work_per_unit, system::page_up(object.size() / most_slices));
    for (Range window{0, system::page_down(object.begin)}; window.end < object.end;
         window.begin = window.end) {
        window.end += step;
        all_.push_back({id, id + 1, window});
    }
}

}  // namespace mi::scan
