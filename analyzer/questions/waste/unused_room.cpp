#include "questions/waste/unused_room.h"

#include <bit>

#include "questions/layout/object_models.h"

namespace mi {
namespace {

using Role = View::Role;

// A table that has only grown is up to half empty, and shrinking it would be undone by the next insertions.
constexpr uint64_t drained = 4;

constexpr uint64_t rounded_up(uint64_t size, uint64_t unit) { return (size + unit - 1) / unit * unit; }

// The library's own formula for its smallest table, in bytes. Both have a control byte for each slot, and 16
// more.
uint64_t fitted_swiss_table(uint64_t elements, uint64_t stride, bool is_rusts) {
    if (elements == 0) return 0;
    if (is_rusts) {
        const uint64_t slots = elements < 4 ? 4 : elements < 8 ? 8 : std::bit_ceil(elements * 8 / 7);
        return rounded_up(slots * stride, 16) + slots + 16;
    }
    const uint64_t slots = std::bit_ceil(elements + (elements - 1) / 7 + 1) - 1;
    return rounded_up(slots + 16, word_size) + slots * stride;
}

std::string_view change_for_slack(std::string_view container) {
    constexpr std::pair<std::string_view, std::string_view> changes[] = {
        {"google::protobuf::", "swap the field with a copy of it, or reserve less"},
        {"GPtrArray", "copy it into an array from g_ptr_array_sized_new"},
        {"QList<", "call squeeze; in Qt 5, add its elements to a new list"},
        {"QVector<", "call squeeze, or reserve less"}};
    for (const auto& [start, change] : changes) {
        if (container.starts_with(start)) return change;
    }
    return "call shrink_to_fit, or reserve less";
}

class RoomFinder {
public:
    RoomFinder(const Heap& heap, WasteTally& tally)
        : heap_(heap),
          typing_(heap.typing()),
          references_(heap.references()),
          tally_(tally),
          owners_(tally.owners()) {}

    void look_at(Node block) {
        const View& view = typing_.view(block);
        if (heap_.declaration(block) != nullptr) {
            // What a described array leaves unused is its alignment.
            if (described_layout(heap_, block) == nullptr)
                tally_.add(WasteRow::Kind::slack, block, "give it only the room that it uses",
                           unused_in(block));
        } else if (view.part == Reach::buckets) {
            add_buckets(block);
        } else if (view.part == Reach::slots || view.part == Reach::boxed_slots ||
                   view.part == Reach::control_bytes) {
            if (view.role != Role::node && typing_.lengths.contains(block)) add_flat_table(block);
        } else if (view.part == Reach::deque || view.part == Reach::chunks) {
            if (view.role == Role::support) add_deque(block);
        } else if (view.role == Role::buffer) {
            add_slack(block);
        }
    }

private:
    uint64_t size_of(Node block) const { return heap_.amount(block).size; }
    uint64_t unused_in(Node block) const { return size_of(block) - heap_.used_bytes(block); }
    const View& view_behind(Edge edge) const { return typing_.view(references_.target[edge]); }

    void add_slack(Node block) {
        const View& view = typing_.view(block);
        uint64_t saving = unused_in(block);
        // A smaller block would be rounded up too.
        if (saving <= heap_.snapshot().most_rounding(block)) return;
        if (heap_.snapshot().is_from_outside() && saving < size_of(block)) saving -= saving % 16;
        // A short string moves back into itself. libc++ rounds a longer one up.
        const uint64_t used = heap_.used_bytes(block);
        if (view.part == Reach::string && used <= 16) saving = size_of(block);
        if (view.part == Reach::text)
            saving = size_of(block) - std::min(size_of(block), used <= 23 ? 0 : rounded_up(used, 16));
        if (view.name.starts_with("google::protobuf::") && heap_.element_count(block) == 0)
            saving = size_of(block);
        tally_.add(WasteRow::Kind::slack, block, change_for_slack(view.name), saving);
    }

    // A container has a reference to each of its nodes or chunks, right after its real one and from the same
    // word.
    template <class Visit>
    void for_parts_at(Node source, Edge first, Visit visit) const {
        for (Edge edge = first; edge < references_.first[source + 1] &&
                                references_.from[edge] == references_.from[first] && view_behind(edge).part;
             edge++)
            visit(references_.target[edge]);
    }

    // The standard tables have their first node two words after their buckets. Boost's has a header node
    // before the arrays of all its indexes.
    std::optional<uint64_t> nodes_beside(Node buckets) const {
        constexpr Edge most_words = 16;
        const Node source = owners_.owner_of(buckets);
        const Edge edge = owners_.edge_to(buckets);
        const std::string& name = typing_.view(buckets).name;
        if (heap_.references().into[edge] != 0 || !typing_.label(edge).owns()) return std::nullopt;
        uint64_t count = 0;
        if (!name.starts_with("boost::")) {
            const Edge first = edge + 1;
            if (first < references_.first[source + 1] &&
                references_.from[first] == references_.from[edge] + 2 * word_size)
                for_parts_at(source, first, [&](Node) { count++; });
            // An optimised local may have its members apart.
            const bool seems_empty = references_.first[buckets] == references_.first[buckets + 1];
            return count > 0 || seems_empty ? std::optional(count) : std::nullopt;
        }
        for (Edge before = edge; before-- > references_.first[source];) {
            const View& view = view_behind(before);
            if (view.part == Reach::indexed_nodes && view.name == name) {
                if (view.role == Role::support) return count;
                count++;
            } else if (count == 0 && edge - before > most_words) {
                break;
            }
        }
        return std::nullopt;
    }

    void add_buckets(Node block) {
        const std::optional<uint64_t> nodes = nodes_beside(block);
        if (!nodes) return;
        // The libraries take the next prime of a list. Boost's starts at 53, and goes on near 3 times a power
        // of 2.
        const bool is_boosts = typing_.view(block).name.starts_with("boost::");
        const uint64_t needed =
            word_size * (is_boosts ? std::max<uint64_t>(53, 3 * std::bit_ceil((*nodes + 2) / 3)) + 1
                                   : std::max<uint64_t>(*nodes + 1, 2));
        if (size_of(block) < drained * needed) return;
        tally_.add(WasteRow::Kind::buckets, block,
                   is_boosts ? "insert its elements into a new container, and swap the two"
                             : "call rehash(0) after erasing, or reserve less",
                   size_of(block) - needed);
    }

    void add_flat_table(Node block) {
        const View& view = typing_.view(block);
        const bool is_rusts = view.part == Reach::control_bytes;
        const uint64_t needed = fitted_swiss_table(
            heap_.element_count(block), view.part == Reach::boxed_slots ? word_size : view.stride, is_rusts);
        // The next size down is about half. Anything less is a difference between releases.
        if (needed > size_of(block) / 4 * 3) return;
        tally_.add(WasteRow::Kind::buckets, block,
                   is_rusts ? "call shrink_to_fit after removing, or reserve less"
                            : "call rehash(0) after erasing, or reserve less",
                   size_of(block) - needed);
    }

    // A deque frees its empty chunks, but never shrinks the array of pointers to them.
    void add_deque(Node map) {
        constexpr uint64_t smallest_map = 8;
        uint64_t chunks = 0, room = 0, used = 0;
        for_parts_at(owners_.owner_of(map), owners_.edge_to(map), [&](Node part) {
            if (part == map) return;
            chunks++;
            room += size_of(part);
            used += heap_.used_bytes(part);
        });
        const bool is_libcxxs = typing_.view(map).part == Reach::chunks;
        const uint64_t needed = word_size * (is_libcxxs ? chunks : std::max(smallest_map, chunks + 2));
        if (size_of(map) >= drained * std::max(needed, smallest_map * word_size)) {
            // libstdc++'s shrink_to_fit looks only at the chunks.
            tally_.add(
                WasteRow::Kind::spare, map,
                is_libcxxs ? "call shrink_to_fit" : "move its elements into a new deque, and swap the two",
                size_of(map) - needed);
        } else if (chunks > 0 && chunks <= 2 && drained * used <= room) {
            tally_.add(WasteRow::Kind::spare, map,
                       "use a vector: a deque takes a whole chunk, even when it is empty",
                       size_of(map) + room - used);
        }
    }

    const Heap& heap_;
    const Typing& typing_;
    const References& references_;
    WasteTally& tally_;
    OwnerPaths& owners_;
};

// A word of unknown type on a stack, or in a variable, may be the last shared_ptr. The vector registers only
// have what was copied last.
Bits with_unknown_root(const Heap& heap) {
    constexpr uint64_t general_registers = 16 * word_size;
    Bits found(heap.node_count());
    const References& references = heap.references();
    for (Edge edge = references.first[heap.first_root()]; edge < references.target.size(); edge++) {
        const RootSource* place = heap.source_of(edge);
        if (place != nullptr && place->kind == RootSource::Kind::registers &&
            references.from[edge] >= general_registers)
            continue;
        if (heap.typing().label(edge).hold == Hold::unknown) found[references.target[edge]] = true;
    }
    return found;
}

// Clear() only sets the length to 0. The elements after that are cleared one by one, and kept for reuse.
void add_cleared(Heap& heap, Node array, WasteTally& tally) {
    const uint64_t length = heap.element_count(array),
                   end = heap.typing().view(array).offset + length * word_size;
    Amount kept;
    heap.graph().for_edges_from(array, [&](Edge edge, Node element) {
        if (heap.references().from[edge] < end || tally.owners().edge_to(element) != edge ||
            !heap.typing().label(edge).owns() || heap.dominators().parent[element] != array)
            return;
        kept += {1, heap.retained_sizes()[element]};
        tally.mark_gone(element);
    });
    if (kept.count == 0) return;
    if (length == 0) {
        kept.size += heap.amount(array).size;
        tally.mark_gone(array);
    }
    tally.add(WasteRow::Kind::cleared, array,
              "swap the field or its message with a copy: Clear keeps the elements", kept.size, kept.count);
}

}  // namespace

void find_dead_objects(Heap& heap, WasteTally& tally) {
    const Typing& typing = heap.typing();
    if (typing.labels.empty()) return;
    const Bits may_be_owned = with_unknown_root(heap);
    for (const Node block : tally.owners().live_blocks()) {
        const View& view = typing.view(block);
        if (block < typing.expired.size() && typing.expired[block] && !may_be_owned[block]) {
            tally.add(WasteRow::Kind::expired, block, "erase the weak pointers that have expired",
                      heap.amount(block).size);
            tally.mark_gone(block);
        }
        // What lies in a kept element is counted with that.
        const Node owner = tally.owners().owner_of(block);
        if (tally.is_gone(owner) && tally.owners().has_one_reference(block)) tally.mark_gone(block);
        if (view.part == Reach::boxes && view.name.starts_with("google::protobuf::") &&
            typing.lengths.contains(block) && !tally.is_gone(block))
            add_cleared(heap, block, tally);
    }
}

void find_unused_room(const Heap& heap, std::span<const Node> blocks, WasteTally& tally) {
    RoomFinder finder(heap, tally);
    for (const Node block : blocks) finder.look_at(block);
}

}  // namespace mi
