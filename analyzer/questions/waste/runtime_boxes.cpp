#include "questions/waste/runtime_boxes.h"

#include <set>

#include "questions/layout/object_models.h"
#include "support/text.h"

namespace mi {
namespace {

struct Boxing {
    // Of the fields whose declared type is the box's: the bytes of the value. "" stands for an array's
    // element.
    std::map<std::string, uint32_t> typed_fields;
    // Fields that may hold any object need a container for numbers, with room for each value.
    std::set<std::string> other_fields;
};

class BoxFinder {
public:
    BoxFinder(const Heap& heap, WasteTally& tally)
        : heap_(heap),
          tally_(tally),
          first_holder_(heap.block_count(), none),
          given_(heap.snapshot().hooked.names),
          holder_(heap.block_count()) {}

    void run() {
        // What a runtime only borrows, such as a cache that is not in use yet, is not the program's to
        // change.
        is_owned_ = heap_.reached_without_declared_borrows();
        for (Node node = 0; node < heap_.node_count(); node++) {
            if (is_owned_[node])
                heap_.all_references().for_edges_from(
                    node, [&](Edge edge, Node target) { note(node, edge, target); });
        }
        for (Node box = 0; box < heap_.block_count(); box++) {
            if (holder_[box] != 0 && holder_[box] != none)
                balance_of(first_holder_[box]).freed += heap_.amount(box);
        }
        add_growth_of_holders();
        // A class changes for all of its owners, so it must gain in all.
        std::map<NameId, int64_t> totals;
        for (const auto& [key, balance] : balances_) totals[key.first] += balance.saving();
        for (const auto& [key, balance] : balances_) {
            const auto [type, owner] = key;
            if (balance.saving() > 0 && totals[type] > 0 && balance.freed.count > 0)
                tally_.add(WasteRow::Kind::boxing, given_[type], owner, change_for(by_type_[type]),
                           balance.saving(), balance.freed.count);
        }
    }

private:
    struct Balance {
        Amount freed;
        int64_t growth = 0;

        int64_t saving() const { return static_cast<int64_t>(freed.size) - growth; }
    };

    Balance& balance_of(Node holder) {
        return balances_[{heap_.declaration(holder)->type, tally_.owners().id_of(holder)}];
    }

    void note(Node source, Edge edge, Node target) {
        const Declaration *box = heap_.declaration(target), *holder = heap_.declaration(source);
        if (box == nullptr || box->kind != format::Kind::box ||
            heap_.typing().label(edge).hold == Hold::within)
            return;
        const NameId type = holder != nullptr && heap_.typing().label(edge).owns() ? holder->type : none;
        holder_[target] = holder_[target] == 0 || holder_[target] == type ? type : none;
        if (type == none) return;
        if (first_holder_[target] == none) first_holder_[target] = source;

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
        if (!entry->second && outer != nullptr)
            balance_of(source).growth += value - std::min(value, outer->reference);
    }

    void add_growth_of_holders() {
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
        for (Node object = 0; object < heap_.block_count(); object++) {
            const auto resizing = heap_.declaration(object) != nullptr && is_owned_[object]
                                      ? resizings.find(heap_.declaration(object)->type)
                                      : resizings.end();
            if (resizing != resizings.end())
                balance_of(object).growth +=
                    static_cast<int64_t>(resizing->second.size_of(heap_, object) - heap_.amount(object).size);
        }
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
    WasteTally& tally_;
    std::vector<Node> first_holder_;  // by box
    const std::vector<std::string>& given_;
    Bits is_owned_;
    std::vector<NameId> holder_;  // by box: the one type that refers to it, or none
    std::map<NameId, Boxing> by_type_;
    std::map<std::pair<NameId, OwnerPaths::Id>, Balance> balances_;
    std::map<std::tuple<NameId, PathId, NameId>, bool> is_typed_;
};

}  // namespace

void find_runtime_boxing(const Heap& heap, WasteTally& tally) {
    if (heap.has_declarations()) BoxFinder(heap, tally).run();
}

}  // namespace mi
