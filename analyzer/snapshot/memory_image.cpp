#include "snapshot/memory_image.h"

#include <cstring>

#include "support/error.h"

namespace mi {
namespace {

using Range = StoredBytes::Range;
using Run = StoredBytes::Run;

// A stack may lie in a block, and then both have its bytes.
void sort_without_overlaps(FlatArray<Run>& runs) {
    const std::span<Run> all(runs.data(), runs.size());
    std::ranges::sort(all, {}, [](const Run& run) { return run.range.begin; });
    size_t kept = 0;
    for (Run run : all) {
        const uint64_t begin = std::max(run.range.begin, kept > 0 ? all[kept - 1].range.end : 0);
        if (begin >= run.range.end) continue;
        run.first_byte += begin - std::exchange(run.range.begin, begin);
        all[kept++] = run;
    }
    runs.resize(kept);
}

void sort_and_merge(std::vector<Range>& ranges) {
    std::ranges::sort(ranges, {}, &Range::begin);
    std::vector<Range> merged;
    for (const Range range : ranges) {
        if (merged.empty() || merged.back().end < range.begin) merged.push_back(range);
        merged.back().end = std::max(merged.back().end, range.end);
    }
    ranges = std::move(merged);
}

}  // namespace

void StoredBytes::append(const StoredBytes& other, uint64_t address_bits) {
    const auto moved = [=](Range range) {
        return Range{range.begin | address_bits, range.end | address_bits};
    };
    const size_t before = bytes.size();
    for (const Run& run : other.runs.span()) runs.push_back({moved(run.range), before + run.first_byte});
    bytes.resize(before + other.bytes.size());
    std::ranges::copy(other.bytes.span(), bytes.data() + before);
    for (const Area& area : other.areas) areas.push_back({moved(area.range), area.source});
    for (const Range range : other.missing) missing.push_back(moved(range));
}

MemoryImage::MemoryImage(const Snapshot& snapshot, StoredBytes stored)
    : snapshot_(snapshot), stored_(std::move(stored)), first_of_group_(snapshot.equal_group_count + 1) {
    sort_without_overlaps(stored_.runs);
    sort_and_merge(stored_.missing);
    std::ranges::sort(stored_.areas, {}, [](const StoredBytes::Area& area) { return area.range.begin; });
    for (const auto& [range, source] : stored_.areas) {
        const JoinedProcess& joined = snapshot.processes[process_of(range.begin)];
        const bool is_global = source.kind == RootSource::Kind::global;
        const ModuleId module =
            source.kind != RootSource::Kind::stack ? joined.first_module + source.module : 0;
        if (source.kind != RootSource::Kind::stack && module >= snapshot.modules.size())
            throw Error("{}: damaged: an <area> is of a module that does not exist", snapshot.path);
        const uint64_t process_bits = range.begin - own_address(range.begin);
        const uint64_t origin = is_global ? process_bits | snapshot.modules[module].base : range.begin;
        origins_[{source.kind, module, is_global ? 0 : joined.first_thread + source.thread}] = origin;
        if (is_global) modules_[origin] = module;
    }
    for (ObjectId id = snapshot.heap_block_count; id-- > 0;) {
        if (shares_contents(id)) first_of_group_[snapshot.objects.equal_group[id]] = id;
    }
}

// A declared object is compared by what its runtime says, and not by its bytes.
bool MemoryImage::shares_contents(ObjectId id) const {
    return id < snapshot_.heap_block_count && snapshot_.objects.equal_group[id] != 0 &&
           snapshot_.hooked.declaration(id) == nullptr;
}

Range MemoryImage::place_of(uint64_t address) const {
    if (!snapshot_.processes[std::min<size_t>(process_of(address), snapshot_.processes.size() - 1)]
             .process.has_contents)
        return {};
    const Objects& objects = snapshot_.objects;
    if (const auto id = snapshot_.object_at(address); id && own_address(address) < format::id_base) {
        const uint64_t offset = address - objects.address[*id], size = snapshot_.extent(*id);
        const uint64_t shared = shares_contents(*id) ? snapshot_.string_bytes(*id).value_or(size) : 0;
        if (offset >= shared) return {address, objects.address[*id] + size};
        const uint64_t first = objects.address[first_of_group_[objects.equal_group[*id]]];
        return {first + offset, first + shared};
    }
    const auto after = std::ranges::upper_bound(
        stored_.areas, address, {}, [](const StoredBytes::Area& area) { return area.range.begin; });
    return after != stored_.areas.begin() ? Range{address, after[-1].range.end} : Range{};
}

std::string MemoryImage::bytes_at(uint64_t address, uint64_t most) const {
    std::string bytes = bytes_in_one_place(address, most);
    const auto id = bytes.size() < most ? snapshot_.object_at(address) : std::nullopt;
    if (id && shares_contents(*id) &&
        address + bytes.size() - snapshot_.objects.address[*id] == snapshot_.string_bytes(*id))
        bytes += bytes_in_one_place(address + bytes.size(), most - bytes.size());
    return bytes;
}

std::string MemoryImage::bytes_in_one_place(uint64_t address, uint64_t most) const {
    auto [begin, end] = place_of(address);
    const auto gap = std::ranges::upper_bound(stored_.missing, begin, {}, &Range::end);
    if (gap != stored_.missing.end()) end = std::min(end, gap->begin);
    if (end <= begin) return "";
    end = begin + std::min(end - begin, most);
    std::string bytes(end - begin, '\0');
    const std::span<const Run> runs = stored_.runs.span();
    auto run = std::ranges::upper_bound(runs, begin, {}, [](const Run& each) { return each.range.end; });
    for (; run != runs.end() && run->range.begin < end; ++run) {
        const uint64_t from = std::max(begin, run->range.begin);
        std::memcpy(&bytes[from - begin], &stored_.bytes[run->first_byte + (from - run->range.begin)],
                    std::min(end, run->range.end) - from);
    }
    return bytes;
}

std::optional<uint64_t> MemoryImage::number_at(uint64_t address, uint64_t width) const {
    uint64_t number = 0;
    const std::string bytes = bytes_at(address, std::min(width, sizeof number));
    if (width == 0 || bytes.size() != width) return std::nullopt;
    std::memcpy(&number, bytes.data(), width);
    return number;
}

bool MemoryImage::covers(uint64_t address) const {
    const Range place = place_of(address);
    return place.begin < place.end || snapshot_.object_at(address);
}

std::optional<Place> MemoryImage::place_in_module(uint64_t address) const {
    auto module = modules_.upper_bound(address);
    if (module == modules_.begin()) return std::nullopt;
    --module;
    return Place{module->second, address - module->first};
}

std::optional<uint64_t> MemoryImage::origin_of(const RootSource& source) const {
    using Kind = RootSource::Kind;
    const auto found = origins_.find({source.kind, source.kind != Kind::stack ? source.module : 0,
                                      source.kind != Kind::global ? source.thread : 0});
    return found != origins_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace mi
