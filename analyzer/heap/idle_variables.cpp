#include "heap/idle_variables.h"

#include "symbols/elf/source_names.h"

namespace mi {
namespace {

constexpr ByteRange anywhere{0, UINT64_MAX};

// Where a path such as "floor.mail" lies in a `type` that starts at `start`.
std::optional<ByteRange> find_field(Types& types, TypeId type, uint64_t start, std::string_view path,
                                    int depth) {
    constexpr int deepest = 32;
    if (depth == deepest) return std::nullopt;
    const std::string_view name = path.substr(0, path.find('.'));
    for (const Field& field : types[type].fields) {
        const uint64_t begin = start + field.offset;
        const bool is_nameless = field.kind != Field::Kind::member || field.name.empty();
        if (!is_nameless && field.name != name) continue;
        if (!is_nameless && name == path) {
            const uint64_t size = types[field.type].size;
            return ByteRange{begin, size != 0 ? begin + size : anywhere.end};
        }
        const auto found = find_field(types, field.type, begin,
                                      is_nameless ? path : path.substr(name.size() + 1), depth + 1);
        if (found) return field.kind == Field::Kind::virtual_base ? anywhere : found;
    }
    return std::nullopt;
}

// A reference need not be filed under its field: one in a union may belong to any member.
bool has_reference_in(const Heap& heap, const Symbol& variable, ByteRange part) {
    bool found = false;
    for (Node node = heap.first_root(); node < heap.node_count(); node++) {
        if (heap.root(node).symbol != &variable) continue;
        heap.all_references().for_edges_from(node, [&](Edge edge, Node target) {
            found = found || (!heap.is_root(target) && heap.reasons().strength(edge) > Strength::doubtful &&
                              part.contains(heap.references().from[edge] - variable.start));
        });
    }
    return found;
}

}  // namespace

bool is_idle_variable(Heap& heap, std::string_view name) {
    const std::string_view variable = name.substr(0, name.find('.'));
    bool exists = false;
    for (ModuleId module = 0; module < heap.snapshot().modules.size(); module++) {
        for (const auto kind : {Symbol::Kind::variable, Symbol::Kind::thread_local_variable}) {
            for (const Symbol& symbol : heap.symbolizer().symbols(module, kind).all()) {
                if (source_name(symbol.name) != variable) continue;
                if (variable == name) return true;
                const TypeId type = heap.types().of_variable({module, symbol.start},
                                                             kind == Symbol::Kind::thread_local_variable);
                const auto field = find_field(heap.types(), type, 0, name.substr(variable.size() + 1), 0);
                if (field && has_reference_in(heap, symbol, *field)) return false;
                exists = exists || field.has_value();
            }
        }
    }
    return exists;
}

}  // namespace mi
