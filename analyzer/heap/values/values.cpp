#include "heap/values/values.h"

#include <cstring>

#include "inference/alternatives.h"
#include "inference/virtual_bases.h"
#include "symbols/elf/source_names.h"

namespace mi {
namespace {

constexpr int deepest_wrapper = 32;

}  // namespace

Values::Values(Heap& heap)
    : heap_(heap),
      types_(heap.types()),
      image_(*heap.image()),
      slots_(types_, paths_,
             heap.description() != nullptr ? &described_.emplace(*heap.description(), types_) : nullptr) {}

std::string Values::bytes_at(uint64_t address, uint64_t most) {
    if (image_.covers(address)) return image_.bytes_at(address, most);
    const std::optional<Place> place = image_.place_in_module(address);
    const ElfFile* file = place ? heap_.symbolizer().binary(place->module) : nullptr;
    return file != nullptr ? std::string(file->bytes_at(place->address).substr(0, most)) : "";
}

std::optional<uint64_t> Values::number_at(uint64_t address, uint64_t width) {
    uint64_t number = 0;
    const std::string bytes = bytes_at(address, std::min(width, sizeof number));
    if (width == 0 || bytes.size() != width) return std::nullopt;
    std::memcpy(&number, bytes.data(), width);
    return number;
}

std::optional<uint64_t> Values::pointer_at(uint64_t address) {
    const auto pointer = number_at(address, sizeof(void*));
    const bool needs_process = pointer && *pointer != 0 && heap_.snapshot().is_joined();
    return needs_process ? in_process(own_address(*pointer), process_of(address)) : pointer;
}

std::string Values::symbol_at(uint64_t address) {
    const std::optional<Place> place =
        heap_.snapshot().object_at(address) ? std::nullopt : image_.place_in_module(address);
    if (!place) return "";
    for (const auto kind : {Symbol::Kind::variable, Symbol::Kind::function}) {
        const Symbol* symbol = heap_.symbolizer().symbols(place->module, kind).covering(place->address);
        if (symbol != nullptr && symbol->start == place->address) return source_name(symbol->name);
    }
    return "";
}

std::optional<Item> Values::item_in(Node block) {
    const View& view = heap_.typing().view(block);
    if (view.type == no_type || (block < heap_.typing().expired.size() && heap_.typing().expired[block]))
        return std::nullopt;
    if (view.role == View::Role::object || view.role == View::Role::prefix)
        return Item{{view.type, heap_.snapshot().objects.address[block] + view.offset}, {}, {}, block};
    const auto elements = view.role == View::Role::node ? elements_in(block) : std::nullopt;
    return elements ? std::optional(item_at(*elements, elements->runs[0], 0)) : std::nullopt;
}

std::optional<Value> Values::unwrapped(Value value) {
    for (int depth = 0; depth < deepest_wrapper; depth++) {
        const Type& type = type_of(value);
        const LibraryType& known = library_type(value.type);
        if (known.tagged) {
            const auto active = active_alternative(types_, type, known, image_, value.address);
            if (!active) return std::nullopt;
            value = value.part(active->part.type, active->part.offset);
        } else if (known.wrapping && known.wrapping->kind == Wrapping::Kind::storage) {
            value = value.part(known.wrapping->inner, known.wrapping->offset);
        } else if (type.library && type.kind == Type::Kind::record && known.handles.empty() && !known.span) {
            const std::vector<NamedValue> members = members_of(value);
            if (members.size() != 1) break;
            value = members[0].value;
        } else {
            break;
        }
    }
    return value;
}

void Values::add_members(Value value, int depth, std::vector<NamedValue>& members) {
    const Type& type = type_of(value);
    for (const Field& field : type.fields) {
        const Type& part = types_[field.type];
        const bool is_empty = part.kind == Type::Kind::record && part.fields.empty();
        if (field.type == no_type || is_empty || field.kind == Field::Kind::virtual_base ||
            field.choice == Field::Choice::is_tag || field.name.starts_with("_vptr"))
            continue;
        const Value member{field.type, value.address + field.offset, value.root, field.bits, field.first_bit};
        const std::string_view name = visible_name(type, field);
        const bool is_nameless =
            field.kind == Field::Kind::base || field.name.empty() || field.name == "_impl_";
        // A base may be a container.
        if (is_nameless && !library_type(field.type).handles.empty()) {
            members.push_back({part.name, member, false});
        } else if (is_nameless && depth < deepest_wrapper) {
            const size_t first = members.size();
            add_members(member, depth + 1, members);
            for (NamedValue& each : std::span(members).subspan(first)) {
                const bool is_taken = !type.library && std::ranges::count(std::span(members).first(first),
                                                                          each.name, &NamedValue::name) > 0;
                if (is_taken || hides(type, each.name)) each.name = part.name + "::" + each.name;
            }
        } else {
            members.push_back({std::string(name.empty() ? field.name : name), member, !name.empty()});
        }
    }
}

std::vector<NamedValue> Values::members_of(Value value) {
    const Type& type = type_of(value);
    std::vector<NamedValue> members;
    const auto is_variant = [](const Field& field) { return field.choice != Field::Choice::plain; };
    if (std::ranges::any_of(type.fields, is_variant)) {
        const auto active = has_tag(type, {}) ? active_alternative(types_, type, {}, image_, value.address)
                                              : Alternative{{type.fields[0].type, 0}, type.fields.data()};
        if (active)
            members.push_back(
                {active->field->name, value.part(active->part.type, active->part.offset), !type.library});
        return members;
    }
    add_members(value, 0, members);
    for (const Field& base : placed_virtual_bases(types_, value.type))
        add_members(value.part(base.type, base.offset), 1, members);
    return members;
}

const Handle* Values::smart_pointer_in(TypeId type) {
    const std::vector<Handle>& handles = library_type(type).handles;
    const auto found = std::ranges::find_if(handles, [](const Handle& handle) {
        return handle.part == Reach::unique || handle.part == Reach::shared || handle.part == Reach::weak ||
               handle.part == Reach::counted || handle.part == Reach::weakly_counted;
    });
    return found != handles.end() ? &*found : nullptr;
}

std::optional<uint64_t> Values::address_in(Value value) {
    const Handle* handle = smart_pointer_in(value.type);
    if (handle == nullptr && type_of(value).kind != Type::Kind::pointer) return std::nullopt;
    const auto address = pointer_at(value.address + (handle != nullptr ? handle->offset : 0));
    const bool has_tag = address && handle != nullptr && handle->pointer_offset != 0;
    return has_tag ? *address & ~handle->pointer_offset : address;
}

// The block knows better than the pointer, which may be to a base or to the counts before the object.
std::optional<Value> Values::target_of(Value pointer) {
    const uint64_t address = address_in(pointer).value_or(0);
    const Handle* handle = smart_pointer_in(pointer.type);
    if (address == 0 || (handle != nullptr && handle->part == Reach::weak)) return std::nullopt;
    if (const auto block = heap_.snapshot().object_at(address);
        block && heap_.typing().view(*block).role == View::Role::object) {
        const auto item = item_in(*block);
        if (!item) return std::nullopt;
        if (address <= item->value.address) return item->value;
    }
    const TypeId type = handle != nullptr ? handle->element : type_of(pointer).target;
    return types_[type].size != 0 ? std::optional(Value{type, address}) : std::nullopt;
}

std::vector<Edge> Values::edges_of_root(Node root, uint64_t begin, uint64_t end) {
    auto [entry, is_new] = words_of_root_.try_emplace(root);
    std::vector<std::pair<uint64_t, Edge>>& words = entry->second;
    for (Node node = heap_.first_root(); is_new && node < heap_.node_count(); node++) {
        if (heap_.whole_of(node) != root) continue;
        heap_.all_references().for_edges_from(node, [&](Edge edge, Node) {
            const RootSource* source = heap_.source_of(edge);
            if (const auto origin = source != nullptr ? image_.origin_of(*source) : std::nullopt)
                words.emplace_back(*origin + heap_.references().from[edge], edge);
        });
    }
    if (is_new) std::ranges::sort(words);
    std::vector<Edge> edges;
    for (auto word = std::ranges::lower_bound(words, std::pair(begin, Edge{0}));
         word != words.end() && word->first < end; ++word)
        edges.push_back(word->second);
    return edges;
}

std::vector<Edge> Values::edges_in(Value value) {
    const uint64_t size = type_of(value).size;
    if (value.root != none) return edges_of_root(value.root, value.address, value.address + size);
    const auto block = heap_.snapshot().object_at(value.address);
    if (!block) return {};
    const References& references = heap_.references();
    const uint64_t begin = value.address - heap_.snapshot().objects.address[*block];
    Edge edge = references.first[*block];
    const Edge last = references.first[*block + 1];
    // Declared edges follow the others, and have no offsets.
    const bool is_sorted = !heap_.has_declarations();
    if (is_sorted && begin > 0) edge = references.from.upper_bound(edge, last, begin - 1);
    std::vector<Edge> edges;
    for (; edge < last && (!is_sorted || references.from[edge] - begin < size); edge++) {
        const Label label = heap_.typing().label(edge);
        if (references.from[edge] - begin < size && !label.is_declared() && label.hold != Hold::within)
            edges.push_back(edge);
    }
    return edges;
}

}  // namespace mi
