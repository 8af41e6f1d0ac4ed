#include "scan/hooked.h"

#include "declared/calls.h"
#include "declared/edges.h"
#include "declared/runtimes.h"

namespace mi::scan {
namespace {

using namespace declared;
using format::EdgeSource;
using format::ObjectId;

// A wrapper around malloc may put a header before what it hands out, and align that to a page.
constexpr uint64_t longest_prefix = system::page_size + 64;

class EdgeWriter {
public:
    EdgeWriter(const Objects& objects, format::SnapshotWriter& writer)
        : objects_(objects), declarations_(objects.declarations()), writer_(writer) {}

    void write(const Edge& edge) {
        if (edge.owner == Edge::of_root) return write({.root = edge.field}, 0, 0, edge.target, edge.hold);
        const Declared* owner = declarations_.find(object_table[edge.owner].key);
        if (owner == nullptr) return;
        edge.is_holder ? writer_.held_by(owner->id, edge.field)
                       : write({.object = owner->id}, edge.field, edge.index, edge.target, edge.hold);
    }

    void write(const Description::Entry& entry) {
        const auto [slot, target, index] = entry.values;
        EdgeSource source{.root = static_cast<NameId>(entry.at)};
        if (entry.kind == Description::Kind::edge) {
            const Declared* owner = declarations_.find(entry.at);
            if (owner == nullptr) return count(Misuse::unknown_object);
            source = {.object = owner->id};
        }
        write(source, slot >> 3, index, target, static_cast<Hold>(slot & 7));
    }

private:
    void write(EdgeSource source, NameId field, uint64_t index, Key to, Hold hold) {
        format::EdgeRecord edge{hold == Hold::address ? Hold::ref : hold, field, index};
        if (Remote::is_one(to)) {
            edge.process = process_name(Remote::from(to).process);
            edge.target = Remote::from(to).at;
        } else if (const auto target = Life::is_one(to) ? living(Life::from(to)) : object_at(to, hold)) {
            edge.target = *target;
            if (hold == Hold::address && !Life::is_one(to) &&
                to - objects_.range_of(*target).begin > longest_prefix)
                edge.hold = Hold::borrow;
        } else {
            if (hold == Hold::ref || hold == Hold::value) count(Misuse::dangling);
            return;
        }
        writer_.edge(source, edge);
    }

    std::optional<ObjectId> living(Life life) const {
        const Object* object = object_of(life);
        if (object != nullptr && object->form == Form::plain) return object_at(object->key, Hold::ref);
        const Declared* found = object != nullptr ? declarations_.find(object->key) : nullptr;
        return found != nullptr ? std::optional(found->id) : std::nullopt;
    }

    // The object that an edge to `key` leads to. An address inside a pool but in none of its pieces leads
    // nowhere: it belonged to a piece that has been released.
    std::optional<ObjectId> object_at(Key key, Hold hold) const {
        if (const Declared* found = declarations_.find(key)) return found->id;
        const auto target = is_address(key) ? objects_.find(key) : std::nullopt;
        if (!target) return std::nullopt;
        const bool may_be_inside =
            hold == Hold::ref || hold == Hold::value || target->id < objects_.blocks().size();
        const bool is_meant = target->offset == 0 || ((may_be_inside || target->offset <= longest_prefix) &&
                                                      objects_.piece_bytes(target->id) == 0);
        return is_meant ? std::optional(target->id) : std::nullopt;
    }

    const Objects& objects_;
    const Declarations& declarations_;
    format::SnapshotWriter& writer_;
};

}  // namespace

void write_interned_strings(format::SnapshotWriter& writer) {
    for (NameId id = 1; id < names_end(); id++) writer.interned_string(id, name_text(id));
}

void write_declared_edges(const Objects& objects, format::SnapshotWriter& writer) {
    EdgeWriter edges(objects, writer);
    for (uint32_t number = 1; number < edge_table.end(); number++) {
        if (edge_table.has(number) && edge_table[number].target != 0) edges.write(edge_table[number]);
    }
    for (const auto kind : {Description::Kind::edge, Description::Kind::root})
        for_each_described(kind, [&](const Description::Entry& entry) { edges.write(entry); });
}

void write_layouts(format::SnapshotWriter& writer) {
    const auto high = [](uint64_t pair) { return static_cast<uint32_t>(pair >> 32); };
    const auto low = [](uint64_t pair) { return static_cast<uint32_t>(pair); };
    for_each_described(Description::Kind::layout, [&](const Description::Entry& entry) {
        const auto [sizes, alignment, is_array] = entry.values;
        writer.layout({low(entry.at), high(sizes), low(sizes), low(alignment), is_array != 0});
    });
    for_each_described(Description::Kind::field, [&](const Description::Entry& entry) {
        const auto [names, place, level] = entry.values;
        writer.field({high(entry.at), high(names), low(names), high(place), low(place), low(level),
                      low(entry.at) != 0});
    });
}

void write_calls(const uint32_t* file_ids, format::SnapshotWriter& writer) {
    for_each_call([&](const Call& call) {
        writer.call({call.method, call.from, call.to, file_ids[call.stack], call.count});
    });
}

void write_misuse(format::SnapshotWriter& writer) {
    const uint64_t unanswered = std::ranges::count_if(runtimes(), &Runtime::has_failed_to_answer);
    if (unanswered > 0) writer.gap({format::GapKind::unanswered, unanswered});
    for (size_t kind = 0; kind < std::size(misuse_counts); kind++) {
        if (misuse_counts[kind] > 0)
            writer.gap({format::GapKind::misuse, misuse_counts[kind], format::misuse_names[kind]});
    }
}

}  // namespace mi::scan
