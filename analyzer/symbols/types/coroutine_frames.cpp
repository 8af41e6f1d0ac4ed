#include "symbols/types/coroutine_frames.h"

#include "symbols/elf/source_names.h"
#include "symbols/types/module_index.h"

namespace mi {
namespace {

constexpr std::string_view clangs_frame = "__coro_frame_ty", gccs_suffix = ".Frame";

// GCC has a variable that points at the frame, and Clang one that is the frame.
std::optional<Dwarf_Die> frame_variable_in(Dwarf_Die scope, int depth = 0) {
    constexpr int deepest_block = 2;
    std::optional<Dwarf_Die> found;
    for_children(scope, [&](Dwarf_Die child) {
        const int tag = tag_of(child);
        if (!found && tag == DW_TAG_lexical_block && depth < deepest_block)
            found = frame_variable_in(child, depth + 1);
        if (tag == DW_TAG_variable &&
            (own_name(child) == "_Coro_frameptr" || own_name(child) == "__coro_frame"))
            found = child;
    });
    return found;
}

// GCC adds the depth and the number of a local's scope: buffer_1_2.
std::string without_scope_numbers(const std::string& name) {
    size_t end = name.size();
    for (int number = 0; number < 2; number++) {
        const size_t start = end > 0 ? name.find_last_not_of("0123456789", end - 1) : std::string::npos;
        if (start == std::string::npos || start == 0 || start + 1 == end || name[start] != '_') return name;
        end = start;
    }
    return name.substr(0, end);
}

}  // namespace

std::optional<Dwarf_Die> frame_allocated_at(DebugInfo& info, Dwarf_Die function, uint64_t address,
                                            size_t depth) {
    auto variable = frame_variable_in(function);
    if (const auto origin = linked(function, DW_AT_abstract_origin); origin && !variable)
        variable = frame_variable_in(*origin);
    const auto type = variable ? type_of(*variable) : std::nullopt;
    if (!type) return std::nullopt;
    if (tag_of(*type) == DW_TAG_pointer_type) return type_of(*type);
    // Clang's function has the body too, with its own allocations. The frame's is on the line of its name.
    int line = 0;
    dwarf_decl_line(&function, &line);
    const std::vector<SourceFrame> frames = info.frames_at(address);
    return depth < frames.size() && frames[depth].line == static_cast<uint64_t>(line) ? type : std::nullopt;
}

bool is_coroutine_frame(Dwarf_Die record) {
    // Later versions of Clang put the function's name in front.
    const std::string_view name = own_name(record);
    return name.ends_with(clangs_frame.substr(2)) || name.ends_with(gccs_suffix);
}

std::string name_of_frame(DebugInfo& info, Dwarf_Die record) {
    const auto function = own_name(record) == clangs_frame ? info.scope_of(record) : std::nullopt;
    return "coroutine " + (function ? info.name_of(*function) : source_name(own_name(record)));
}

void tidy_frame(Type& frame) {
    // Clang calls a value that it has spilled after LLVM's type, and so takes some pointers for numbers.
    std::erase_if(frame.fields, [](const Field& field) {
        const std::string& name = field.name;
        return (name.starts_with("__") && name != "__promise" && name != "__this" && name != "__closure") ||
               name.starts_with("struct_") || name.starts_with("class_");
    });
    for (Field& field : frame.fields) {
        field.name = field.name == "__promise" || field.name == "_Coro_promise" ? "promise"
                     : field.name == "__this"                                   ? "this"
                                              : without_scope_numbers(field.name);
    }
    frame.fields.insert(frame.fields.begin(), undescribed_rest());
}

}  // namespace mi
