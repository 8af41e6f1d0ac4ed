#include "queries/runtime_boxes.h"

#include <set>

#include "queries/object_models.h"
#include "support/text.h"

namespace mi {
namespace {

struct Boxing {
    Amount freed;
    // Of the fields whose declared type is the box's: the bytes of the value. "" stands for an array's
    // element.
    std::map<std::string, uint32_t> typed_fields;
    // Fields that may hold any object need a container for numbers, with room for each value.
    std::set<std::string> other_fields;
    uint64_t room = 0;
};

class BoxFinder {
public:
    explicit BoxFinder(const Heap& heap)
        : heap_(heap), given_(heap.snapshot().hooked.names), holder_(heap.block_count()) {}

    std::vector<WasteRow> run() {
        // What a runtime only borrows, such as a cache that is not in use yet, is not the program's to
        // change.
        is_owned_ = heap_.reached_without_declared_borrows();
        for (Node node = 0; node < heap_.node_count(); node++) {
            if (is_owned_[node])
                heap_.all_references().for_edges_from(
                    node, [&](Edge edge, Node target) { note(node, edge, target); });
        }
        for (Node box = 0; box < heap_.block_count(); box++) {
            if (holder_[box] != 0 && holder_[box] != none) by_type_[holder_[box]].freed += heap_.amount(box);
        }
        const std::map<NameId, int64_t> growth = growth_of_holders();
        std::vector<WasteRow> rows;
        for (const auto& [type, boxing] : by_type_) {
            const int64_t saving = static_cast<int64_t>(boxing.freed.size - boxing.room) -
                                   (growth.contains(type) ? growth.at(type) : 0);
            if (saving > 0 && boxing.freed.count > 0)
                rows.push_back({WasteRow::Kind::boxing, given_[type], static_cast<uint64_t>(saving),
                                boxing.freed.count, "", change_for(boxing)});
        }
        return rows;
    }

private:
    void note(Node source, Edge edge, Node target) {
        const Declaration *box = heap_.declaration(target), *holder = heap_.declaration(source);
        if (box == nullptr || box->kind != format::Kind::box ||
            heap_.typing().label(edge).hold == Hold::within)
            return;
        const NameId type = holder != nullptr && heap_.typing().label(edge).owns() ? holder->type : none;
        holder_[target] = holder_[target] == 0 || holder_[target] == type ? type : none;
        if (type == none) return;

        Boxing& boxing = by_type_[type];
        const DescribedLayout *outer = described_layout(heap_, source),
                              *inner = described_layout(heap_, target);
        // Without layouts, the value is taken to fit where the reference is.
        const uint32_t value = inner != nullptr && inner->fields.size() == 1 ? inner->fields[0].size : 0;
        const std::string& path = heap_.typing().path(edge);
        const auto [entry, is_new] =
            is_typed_.try_emplace({type, heap_.typing().label(edge).path, box->type});
        if (is_new) {
            entry->second =
                outer != nullptr && value != 0 && std::ranges::any_of(outer->fields, [&](const auto& field) {
                    return field.type == box->type && (outer->is_array || given_[field.name] == path);
                });
            if (entry->second) boxing.typed_fields[outer->is_array ? "" : path] = value;
            if (!entry->second) boxing.other_fields.insert(path);
        }
        if (!entry->second && outer != nullptr) boxing.room += value - std::min(value, outer->reference);
    }

    std::map<NameId, int64_t> growth_of_holders() const {
        std::map<NameId, Resizing> resizings;
        for (const auto& [type, boxing] : by_type_) {
            if (boxing.typed_fields.empty()) continue;
            const DescribedLayout& boxed = heap_.snapshot().hooked.layouts.at(type);
            DescribedLayout flat = boxed;
            for (DescribedLayout::Field& field : flat.fields) {
                const auto value = boxing.typed_fields.find(flat.is_array ? "" : given_[field.name]);
                if (value == boxing.typed_fields.end()) continue;
                field.size = value->second;
                field.is_reference = false;
            }
            resizings.try_emplace(type, boxed, std::move(flat));
        }
        std::map<NameId, int64_t> growth;
        for (Node object = 0; object < heap_.block_count(); object++) {
            const auto resizing = heap_.declaration(object) != nullptr && is_owned_[object]
                                      ? resizings.find(heap_.declaration(object)->type)
                                      : resizings.end();
            if (resizing != resizings.end())
                growth[resizing->first] +=
                    static_cast<int64_t>(resizing->second.size_of(heap_, object) - heap_.amount(object).size);
        }
        return growth;
    }

    static std::string change_for(const Boxing& boxing) {
        std::vector<std::string> typed, changes;
        typed.reserve(boxing.typed_fields.size());
        for (const auto& [name, size] : boxing.typed_fields)
            typed.push_back(name.empty() ? "the elements" : name);
        if (!typed.empty()) changes.push_back("give " + joined(typed, ", ") + " primitive types");
        std::vector<std::string> others(boxing.other_fields.begin(), boxing.other_fields.end());
        std::ranges::replace(others, std::string(any_element), std::string("the elements"));
        if (!others.empty()) changes.push_back("use a container of primitives for " + joined(others, ", "));
        return joined(changes, "; ");
    }

    const Heap& heap_;
    const std::vector<std::string>& given_;
    Bits is_owned_;
    std::vector<NameId> holder_;  // by box: the one type that refers to it, or none
    std::map<NameId, Boxing> by_type_;
    std::map<std::tuple<NameId, PathId, NameId>, bool> is_typed_;
};

}  // namespace

std::vector<WasteRow> find_runtime_boxing(const Heap& heap) {
    return heap.has_declarations() ? BoxFinder(heap).run() : std::vector<WasteRow>();
}

}  // namespace mi
