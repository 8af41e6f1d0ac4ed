// Turns "g_tenants[…].orders[…]" into "g_tenants["acme"].orders[3]". What cannot be told stays "[…]".
#include "heap/values/value_text.h"
#include "snapshot/memory_image.h"

namespace mi {
namespace {

using Role = View::Role;

}  // namespace

// Those of the arrays in a block or variable, outermost first.
std::vector<std::string> Values::indexes_at(Node source, Edge edge) {
    const uint64_t from = heap_.references().from[edge];
    std::vector<uint64_t> indexes;
    if (heap_.is_root(source)) {
        const Root& root = heap_.root(source);
        const RootSource* place = root.symbol != nullptr ? heap_.source_of(edge) : nullptr;
        if (const auto origin = place != nullptr ? image_.origin_of(*place) : std::nullopt) {
            const TypeId type =
                types_.of_variable({root.owner, root.address}, root.kind != Root::Kind::global);
            slots_.at(type, from - root.address, image_, *origin + from, &indexes);
        }
    } else if (const View& view = heap_.typing().view(source); view.stride != 0 && from >= view.offset) {
        const uint64_t offset = from - view.offset;
        const bool repeats = view.role == Role::array || view.role == Role::buffer;
        if (view.role == Role::array) indexes.push_back(offset / view.stride);
        slots_.at(view.type, repeats ? offset % view.stride : offset, image_,
                  heap_.snapshot().objects.address[source] + from, &indexes);
    }
    std::vector<std::string> texts(indexes.size());
    std::ranges::transform(indexes, texts.begin(), [](uint64_t index) { return std::to_string(index); });
    return texts;
}

std::optional<std::string> Values::subscript_in(Edge edge, Node part, std::optional<uint64_t> offset) {
    const View& view = heap_.typing().view(part);
    if (view.role == Role::node) offset = view.offset;
    if (!offset || !view.part) return std::nullopt;
    // A position counts from the container's first block. The edge to that is the first from its word.
    const auto& from = heap_.references().from;
    const Edge lowest = heap_.references().first[heap_.all_references().source_of(edge)];
    const bool needs_all = view.lookup == Handle::Lookup::position && has_many_blocks(*view.part);
    while (needs_all && edge > lowest && from[edge - 1] == from[edge] &&
           heap_.source_of(edge - 1) == heap_.source_of(edge))
        edge--;
    const auto elements = needs_all ? elements_behind(edge) : elements_in(part);
    if (!elements) return std::nullopt;

    const uint64_t address = heap_.snapshot().objects.address[part] + *offset;
    const uint64_t key_size = types_[elements->key].size;
    uint64_t before = 0;
    for (const Elements::Run& run : elements->runs) {
        uint64_t slot = (address - run.address) / elements->stride;
        if (slot >= run.count && key_size != 0) slot = (address - run.key_address) / key_size;
        if (slot < run.count) {
            if (const Item item = item_at(*elements, run, slot); item.key) return key_text(*this, *item.key);
            return elements->is_in_order ? std::optional(std::to_string(before + slot)) : std::nullopt;
        }
        before += run.count;
    }
    return std::nullopt;
}

std::string Values::path_with_keys(Node source, Edge edge, Node part, std::optional<uint64_t> offset) {
    std::string path = heap_.typing().path(edge);
    std::vector<size_t> holes;
    for (size_t at = 0; (at = path.find(any_element, at)) != std::string::npos; at++) holes.push_back(at);
    if (holes.empty()) return path;
    const auto fill = [&](size_t hole, const std::string& text) {
        path.replace(holes[hole], any_element.size(), "[" + text + "]");
    };
    const std::vector<std::string> indexes = indexes_at(source, edge);
    const std::optional<Reach>& reach = heap_.typing().view(part).part;
    const bool ends_in_container = indexes.size() < holes.size() && path.ends_with(any_element) && reach &&
                                   has_elements(*reach) && heap_.typing().label(edge).owns();
    if (const auto subscript = ends_in_container ? subscript_in(edge, part, offset) : std::nullopt)
        fill(holes.size() - 1, *subscript);
    if (indexes.size() + (ends_in_container ? 1 : 0) != holes.size()) return path;
    for (size_t hole = indexes.size(); hole-- > 0;) fill(hole, indexes[hole]);
    return path;
}

}  // namespace mi
