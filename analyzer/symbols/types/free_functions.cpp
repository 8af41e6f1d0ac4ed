#include "symbols/types/free_functions.h"

namespace mi {

using namespace code;

namespace {

constexpr int most_wrapper_levels = 3;

bool frees_its_argument(const Taker& taker, CodeReader& reader) {
    const Summary summary = read_takers({taker}, reader);
    return summary.nodes[summary.arguments[0]].is_freed();
}

bool frees_a_field(const Taker& taker, CodeReader& reader) {
    const Summary summary = read_takers({taker}, reader);
    return std::ranges::any_of(summary.nodes[summary.arguments[0]].loads,
                               [&](Link field) { return summary.nodes[field.node].is_freed(); });
}

// The verb comes last in `yaml_document_delete` and `inflateEnd`, and first in `free_options`. In between, as
// in `cursor_delete_row`, it is about something else.
bool is_named_for_emptying(std::string_view name) {
    constexpr std::string_view verbs[] = {"free",    "destroy", "delete", "clear",    "cleanup", "release",
                                          "dispose", "deinit",  "uninit", "finalize", "fini",    "finish",
                                          "done",    "close",   "unset",  "dtor"};
    std::string lower(name);
    std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
    return name.ends_with("End") || name.ends_with("_end") || std::ranges::any_of(verbs, [&](auto verb) {
               return lower.starts_with(verb) || lower.ends_with(verb);
           });
}

bool has_copy_of(Dwarf_Die code, const std::set<std::string_view>& names, std::string_view own,
                 int depth = 0) {
    bool found = false;
    for_children(code, [&](Dwarf_Die child) {
        const int tag = tag_of(child);
        if (found || depth > deepest_nesting ||
            (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block))
            return;
        found = (own_name(child) != own && names.contains(own_name(child))) ||
                has_copy_of(child, names, own, depth + 1);
    });
    return found;
}

std::vector<Taker> freeing_directly(const std::vector<Taker>& takers, ControlFlow& flow) {
    std::set<std::pair<ModuleId, uint64_t>> entries;
    for (const Taker& taker : takers) entries.emplace(taker.entry.module, taker.entry.address);
    CodeReader quick_reader(flow, std::move(entries));
    std::vector<Taker> found;
    std::set<std::string_view> names;
    for (const Taker& taker : takers) {
        if (!frees_its_argument(taker, quick_reader)) continue;
        found.push_back(taker);
        names.insert(own_name(taker.function));
    }
    std::erase_if(found, [&](const Taker& taker) {
        return has_copy_of(taker.function, names, own_name(taker.function));
    });
    // The first gives its name to all, and the smallest is the likeliest to do nothing else.
    std::ranges::stable_sort(found, {}, [&](const Taker& taker) {
        const Extent extent = flow.program().extent_around(taker.entry).value_or(Extent());
        return extent.end - extent.start;
    });
    return found;
}

bool takes_only_a_void_pointer(Dwarf_Die function) {
    int count = 0;
    bool is_void_pointer = false;
    for_children(function, [&](Dwarf_Die parameter) {
        const std::optional<Dwarf_Die> type = type_of(parameter);
        is_void_pointer = type && tag_of(*type) == DW_TAG_pointer_type && !type_of(*type);
        count++;
    });
    return count == 1 && is_void_pointer;
}

}  // namespace

std::optional<Dwarf_Die> member_at(Dwarf_Die structure, uint64_t offset) {
    std::optional<Dwarf_Die> found;
    for_children(structure, [&](Dwarf_Die member) {
        if (tag_of(member) == DW_TAG_member &&
            number_of(member, DW_AT_data_member_location).value_or(UINT64_MAX) <= offset)
            found = member;
    });
    return found;
}

bool is_hook_for_free(Dwarf_Die variable, uint64_t offset) {
    std::optional<Dwarf_Die> type = type_of(variable);
    for (int depth = 0; type && is_record(tag_of(*type)) && depth < longest_chain; depth++) {
        const std::optional<Dwarf_Die> member = member_at(*type, offset);
        if (!member) return false;
        offset -= number_of(*member, DW_AT_data_member_location).value_or(0);
        variable = *member;
        type = type_of(variable);
    }
    const auto function = type && tag_of(*type) == DW_TAG_pointer_type ? type_of(*type) : std::nullopt;
    const std::string_view name = own_name(variable);
    return offset == 0 && function && tag_of(*function) == DW_TAG_subroutine_type &&
           takes_only_a_void_pointer(*function) &&
           (name.find("free") != std::string_view::npos || name.find("Free") != std::string_view::npos);
}

Summary read_takers(const std::vector<Taker>& takers, CodeReader& reader) {
    std::vector<std::pair<Callee, int>> callees;
    callees.reserve(takers.size());
    for (const Taker& taker : takers)
        callees.emplace_back(reader.flow().callee_at(taker.entry), taker.argument);
    return reader.read(callees);
}

std::vector<Taker> free_functions_among(const std::vector<Taker>& takers, CodeReader& reader) {
    std::vector<Taker> picked = freeing_directly(takers, reader.flow());
    reader.flow().budget().start_question();
    std::set<uint64_t> entries;
    std::set<std::string_view> names;
    for (int level = 0; level < most_wrapper_levels && entries.size() < picked.size(); level++) {
        for (const Taker& taker : picked) {
            entries.insert(taker.entry.address);
            names.insert(own_name(taker.function));
        }
        for (const Taker& taker : takers) {
            if (entries.contains(taker.entry.address) || reader.flow().budget().is_exhausted()) continue;
            // The compiler may have split one function in two.
            const bool is_other_part = names.contains(own_name(taker.function));
            if ((is_other_part || reader.flow().serves_only_to_call(taker.entry, entries)) &&
                frees_its_argument(taker, reader))
                picked.push_back(taker);
        }
    }
    return picked;
}

std::vector<Taker> emptying_functions_among(const std::vector<Taker>& takers, CodeReader& reader) {
    std::vector<Taker> picked;
    std::ranges::copy_if(takers, std::back_inserter(picked), [&](const Taker& taker) {
        return is_named_for_emptying(own_name(taker.function)) && frees_a_field(taker, reader);
    });
    return picked;
}

}  // namespace mi
