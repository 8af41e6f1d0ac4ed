// The elements of arrays, strings and containers. Type inference has found a container's blocks and their
// slots that are in use, so only one that has no block of its own is read from its members.
#include "heap/values/values.h"

#include "snapshot/memory_image.h"

namespace mi {
namespace {

using Role = View::Role;
using Lookup = Handle::Lookup;
// A larger length is that of a value that is not constructed.
constexpr uint64_t most_elements = uint64_t{1} << 40;

void add_slot(Elements& elements, uint64_t address) {
    Elements::Run* last = elements.runs.empty() ? nullptr : &elements.runs.back();
    if (last != nullptr && last->address + last->count * elements.stride == address) {
        last->count++;
    } else {
        elements.runs.push_back({address, 1});
    }
}

}  // namespace

std::optional<Elements> Values::elements_of(Value value) {
    const Type& type = type_of(value);
    const LibraryType& known = library_type(value.type);
    if (known.span) return elements_of_span(value, *known.span);
    for (const Handle& handle : known.handles) {
        if (has_elements(handle.part) && !handle.is_outer_level && !handle.has_bits)
            return elements_of_container(value, handle);
    }
    const uint64_t stride = types_[type.target].size;
    if (type.kind != Type::Kind::array || stride == 0) return std::nullopt;
    uint64_t size = type.size;
    // An array without a bound ends with its block.
    if (const auto block = size == 0 ? heap_.snapshot().object_at(value.address) : std::nullopt)
        size = heap_.snapshot().objects.address[*block] + heap_.snapshot().extent(*block) - value.address;
    return Elements{type.target, stride, {{value.address, size / stride}}, value.root};
}

std::optional<Elements> Values::elements_of_span(Value value, const Span& span) {
    Elements elements{span.element,
                      span.character_size != 0 ? span.character_size : types_[span.element].size};
    elements.character_size = span.character_size;
    if (const auto first = span.is_short_unless_odd ? number_at(value.address, 1) : std::nullopt;
        first && *first % 2 == 0) {
        elements.runs = {{value.address + span.character_size, *first / 2}};
        return elements;
    }
    const auto data = pointer_at(value.address + span.pointer);
    if (!data || elements.stride == 0) return std::nullopt;
    const auto length =
        number_at((span.is_length_in_block ? *data : value.address) + span.length.offset, span.length.width);
    if (!length || *length > most_elements) return std::nullopt;
    elements.runs = {{*data + span.skipped_bytes, *length}};
    return elements;
}

std::optional<Elements> Values::elements_of_container(Value value, const Handle& handle) {
    for (const Edge edge : edges_in(value)) {
        const std::optional<Reach>& part = heap_.typing().view(heap_.references().target[edge]).part;
        if (part != handle.part || !heap_.typing().label(edge).owns()) continue;
        auto elements = elements_behind(edge);
        if (!elements) break;
        if (elements->is_boxed) elements->type = handle.element;
        return elements;
    }
    return elements_without_block(value, handle);
}

// It is empty, has its elements inline, or has them in a piece of an arena.
std::optional<Elements> Values::elements_without_block(Value value, const Handle& handle) {
    using Meaning = Numbers::Meaning;
    const uint64_t place = value.address + handle.offset, size = type_of(value).size;
    const Numbers& numbers = handle.numbers;
    const auto data = pointer_at(place);
    if (!data) return std::nullopt;
    Elements elements{handle.element, types_[handle.element].size, {}, none, handle.lookup};
    if (*data - value.address < size) elements.root = value.root;
    const auto with_row = [&](uint64_t address, uint64_t count) -> std::optional<Elements> {
        if (count > most_elements || (count != 0 && elements.stride == 0)) return std::nullopt;
        elements.runs = {{address, count}};
        return elements;
    };
    if (handle.part == Reach::vector && handle.others[0]) {
        const auto end = pointer_at(place + *handle.others[0]);
        return end ? with_row(*data, (*end - *data) / std::max<uint64_t>(elements.stride, 1)) : std::nullopt;
    }
    if (numbers.length == 0) {
        const bool is_table = handle.part == Reach::control_bytes || handle.part == Reach::slots;
        const bool is_empty =
            *data == 0 || *data - value.address < size || (is_table && !image_.covers(*data));
        return is_empty ? with_row(0, 0) : std::nullopt;
    }
    const auto length = number_at((numbers.is_in_block ? *data : place) + numbers.length, numbers.width);
    if (!length) return std::nullopt;
    if (numbers.meaning == Meaning::above_flag) {
        if (*length % 2 == 0) elements.root = value.root;
        return with_row(*length % 2 == 0 ? place : *data, *length / 2);
    }
    if (numbers.start == 0 && handle.part != Reach::boxes)
        return with_row(*data - handle.pointer_offset + handle.element_offset, *length);
    const auto start = number_at((numbers.is_in_block ? *data : place) + numbers.start, numbers.width);
    const bool counts_from_start = numbers.meaning == Meaning::end || numbers.meaning == Meaning::end_of_ring;
    return length == (counts_from_start ? start : 0) ? with_row(0, 0) : std::nullopt;
}

std::optional<Elements> Values::elements_in(Node block) {
    const Typing& typing = heap_.typing();
    const View& view = typing.view(block);
    const uint64_t address = heap_.snapshot().objects.address[block], begin = address + view.offset;
    Elements elements{view.type, view.part == Reach::boxes ? word_size : view.stride, {}, none, view.lookup,
                      view.key};
    elements.is_boxed = view.part == Reach::boxes && view.type == no_type;
    if (view.role < Role::array || view.role == Role::support || elements.stride == 0) return std::nullopt;
    if (view.role == Role::node) {
        elements.runs = {{begin, 1, address + view.key_offset, block}};
        return elements;
    }
    const auto found = typing.lengths.find(block);
    const bool has_slots = view.part == Reach::slots || view.part == Reach::control_bytes;
    if (found == typing.lengths.end()) {
        if (has_slots || (view.role == Role::buffer && !heap_.has_length(block))) return std::nullopt;
        const auto used = typing.in_use.find(block);
        elements.runs = {
            {used != typing.in_use.end() ? address + used->second.begin : begin, heap_.element_count(block)}};
        return elements;
    }
    const auto [count, unused_bytes, first] = found->second;
    const uint64_t room = count + unused_bytes / elements.stride;
    if (const FlatSlots* table = has_slots ? heap_.snapshot().occupancy.table_in(block) : nullptr) {
        for (uint64_t slot = 0; slot < room; slot++) {
            if (heap_.snapshot().occupancy.is_used(*table,
                                                   view.part == Reach::slots ? slot : room - 1 - slot))
                add_slot(elements, begin + slot * elements.stride);
        }
        return elements;
    }
    const uint64_t before_wrap = std::min(count, room - std::min(room, first));
    elements.runs = {{begin + first * elements.stride, before_wrap, address + view.key_offset}};
    if (before_wrap < count) elements.runs.push_back({begin, count - before_wrap});
    return elements;
}

std::optional<Elements> Values::elements_at(uint64_t address) {
    const auto block = heap_.snapshot().object_at(address);
    const bool is_array =
        block && heap_.typing().view(*block).role == Role::array &&
        address == heap_.snapshot().objects.address[*block] + heap_.typing().view(*block).offset;
    return is_array ? elements_in(*block) : std::nullopt;
}

// A container's word has a reference to each of its blocks, unless copies share them through a header.
std::optional<Elements> Values::elements_behind(Edge first) {
    const References& references = heap_.references();
    const Typing& typing = heap_.typing();
    const Edge last = references.first[heap_.all_references().source_of(first) + 1];
    std::vector<Node> parts;
    for (Edge edge = first; edge < last && references.from[edge] == references.from[first]; edge++) {
        if (heap_.source_of(edge) == heap_.source_of(first)) parts.push_back(references.target[edge]);
    }
    const View& view = typing.view(parts[0]);
    constexpr size_t most_headers = 2;
    for (size_t index = 0; view.part == Reach::shared_nodes && index < std::min(parts.size(), most_headers);
         index++) {
        if (typing.view(parts[index]).role != Role::support) continue;
        heap_.all_references().for_edges_from(parts[index], [&](Edge edge, Node target) {
            if (typing.label(edge).owns() || typing.view(target).role == Role::support)
                parts.push_back(target);
        });
    }
    std::erase_if(parts, [&](Node part) {
        return typing.view(part).role == Role::support || typing.view(part).part != view.part;
    });
    const bool is_in_order =
        view.role == Role::node
            ? put_in_order(parts, view.order)
            : view.role != Role::support || view.part == Reach::deque || view.part == Reach::chunks;
    std::optional<Elements> all;
    for (const Node part : parts) {
        std::optional<Elements> some = elements_in(part);
        if (!some) return std::nullopt;
        if (all) std::ranges::copy(some->runs, std::back_inserter(all->runs));
        if (!all) all = std::move(some);
    }
    if (!all) all.emplace();
    all->is_in_order = is_in_order;
    return all;
}

// The first node is the head or the root. False if the links do not lead to each node once.
bool Values::put_in_order(std::vector<Node>& nodes, NodeOrder order) {
    if (order.kind == NodeOrder::Kind::unknown) return false;
    std::vector<Node> known = nodes, ordered, above;
    std::ranges::sort(known);
    Bits is_seen(known.size());
    const auto take = [&](Node node) {
        const auto found = std::ranges::lower_bound(known, node);
        if (found == known.end() || *found != node || is_seen[found - known.begin()]) return none;
        is_seen[found - known.begin()] = true;
        return node;
    };
    const auto follow = [&](Node node, uint64_t link) {
        const auto next = pointer_at(heap_.snapshot().objects.address[node] + link);
        return take(heap_.snapshot().object_at(next.value_or(0)).value_or(none));
    };
    for (Node node = take(nodes[0]); node != none || !above.empty();) {
        if (node != none) {
            above.push_back(node);
            node = order.kind == NodeOrder::Kind::tree ? follow(node, order.left) : none;
        } else {
            ordered.push_back(above.back());
            above.pop_back();
            node = follow(ordered.back(), order.next);
        }
    }
    if (ordered.size() != nodes.size()) return false;
    nodes = std::move(ordered);
    return true;
}

Item Values::item_at(const Elements& elements, const Elements::Run& run, uint64_t slot) {
    Item item{{elements.type, run.address + slot * elements.stride, elements.root}, {}, {}, run.node};
    if (elements.is_boxed) item.value.address = pointer_at(item.value.address).value_or(0);
    if (elements.key != no_type) {
        item.key = Value{elements.key, run.key_address + slot * types_[elements.key].size};
    } else if (elements.lookup != Lookup::position) {
        item.key = item.value;
        const auto key =
            elements.lookup == Lookup::key ? part_at(types_, elements.type, "first|__0") : std::nullopt;
        if (const auto mapped = key ? part_at(types_, elements.type, "second|__1") : std::nullopt) {
            item.key = item.value.part(key->type, key->offset);
            item.value = item.value.part(mapped->type, mapped->offset);
        }
    }
    return item;
}

void Values::for_items(const Elements& elements, const std::function<bool(const Item&)>& visit,
                       uint64_t first) {
    uint64_t before = 0;
    for (const Elements::Run& run : elements.runs) {
        for (uint64_t slot = first - std::min(first, before); slot < run.count; slot++) {
            Item item = item_at(elements, run, slot);
            if (!item.key && elements.is_in_order) item.index = before + slot;
            if (!visit(item)) return;
        }
        before += run.count;
    }
}

}  // namespace mi
