// Works out where the declared objects lie. A "piece" is a declared object that takes up part of other
// memory, such as a block or mapping (its "host"). Each byte must count once, so a piece is cut where its
// host ends, and where the next piece starts.
#include "scan/objects.h"
#include "system/regions.h"

namespace mi::scan {
namespace {

using format::Misuse;
using system::Owner;

void cut_at(Declared& piece, uintptr_t end, Misuse reason) {
    if (piece.range().end <= end) return;
    declared::count(reason);
    piece.size = end - piece.key;
}

// For an address in neither a block nor a mapping: the end of the memory around it, or 0 if that memory is
// not the program's.
uintptr_t end_of_memory_at(uintptr_t address, const AddressSpace& space) {
    const Area* area = space.area_at(address);
    const auto region = system::region_from(address);
    if (area == nullptr || area->device) return 0;
    if (!region || !region->range.contains(address)) return area->range.end;
    const bool is_programs = region->owner == Owner::module || region->owner == Owner::stack ||
                             region->owner == Owner::program || region->owner == Owner::loader;
    return is_programs ? region->range.end : 0;
}

}  // namespace

void Objects::add_declared(const AddressSpace& space) {
    const std::span<Declared> all = declarations_.all();
    if (all.empty()) return;
    declared_of_ = system::scratch_array<uint32_t>(count() + all.size());
    piece_bytes_ = system::scratch_array<uint64_t>(count() + all.size());
    ScratchVector<Range> added;
    for (Declared& each : all) {
        if (declared::is_address(each.key) && !place(each, space)) continue;
        if (each.id == Declared::none) each.id = heap_block_count_ + added.size();
        if (each.id >= heap_block_count_) {
            added.push_back(each.range());
            used_stacks_.mark(each.stack());
        }
        declared_of_[each.id] = &each - all.data() + 1;
    }
    for (const Range range : added) blocks_.push_back(range);
    for (Declared& each : declarations_.by_address().items()) {
        if (!each.is_piece() || each.host == Declared::none) continue;
        // Mappings are numbered after the pieces.
        if (each.host >= heap_block_count_) each.host += added.size();
        piece_bytes_[each.host] += each.size;
    }
}

bool Objects::place(Declared& each, const AddressSpace& space) {
    auto host = find_undeclared(each.key);
    if (host && host->offset > 0 && host->offset == range_of(host->id).size()) host.reset();
    const uintptr_t end = host ? range_of(host->id).end : end_of_memory_at(each.key, space);
    if (end == 0) {
        declared::count(Misuse::outside);
        return false;
    }
    cut_at(each, end, Misuse::outside);
    if (host) each.host = host->id;
    if (host && host->id < heap_block_count_ && host->offset == 0 && each.range().end == end) {
        each.id = std::exchange(each.host, Declared::whole_block);
    } else if (&each != &declarations_.all().back()) {
        cut_at(each, (&each + 1)->key, Misuse::overlap);
    }
    return true;
}

const Declared* Objects::piece_at(uintptr_t address) const {
    const Declared* piece = declarations_.by_address().at_or_before(address);
    const bool holds =
        piece != nullptr && piece->is_piece() && (address == piece->key || address < piece->range().end);
    return holds ? piece : nullptr;
}

// Scanned words cannot refer to managed objects. But a word that points at the very start of a pool refers to
// the pool, even if a managed piece lies there.
std::optional<Target> Objects::find_among_declared(uintptr_t address) const {
    const Declared* piece = piece_at(address);
    if (piece != nullptr && piece->is_scanned()) return Target{piece->id, address - piece->key};
    const auto target = find_undeclared(address);
    if (!target || (piece != nullptr && target->offset != 0) || is_managed(target->id)) return std::nullopt;
    return target;
}

}  // namespace mi::scan
