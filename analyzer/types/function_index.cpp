#include "types/function_index.h"

namespace mi {
namespace {

// The six argument registers, as DWARF numbers them.
constexpr int argument_numbers[] = {5, 4, 1, 2, 8, 9};

// The first range is the one with the entry, even if a cold part lies lower.
uint64_t entry_of(Dwarf_Die function) {
    Dwarf_Addr base = 0, start = 0, end = 0;
    return dwarf_ranges(&function, 0, &base, &start, &end) > 0 ? start : 0;
}

bool takes_one_register(Dwarf_Die type) {
    const int tag = tag_of(type);
    if (tag == DW_TAG_base_type) {
        const auto encoding = number_of(type, DW_AT_encoding);
        return encoding != DW_ATE_float && encoding != DW_ATE_complex_float &&
               number_of(type, DW_AT_byte_size) <= 8U;
    }
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
           tag == DW_TAG_rvalue_reference_type || tag == DW_TAG_enumeration_type;
}

}  // namespace

FunctionIndex::FunctionIndex(DebugInfo& info, const ModuleIndex& index) : info_(info) {
    for (const Dwarf_Die function : index.functions()) add(function);
}

void FunctionIndex::add(Dwarf_Die function) {
    // Linkers leave code that they discarded at address 0 or 1.
    const uint64_t entry = entry_of(function);
    if (entry <= 1) return;
    const std::optional<Dwarf_Die> result = type_of(function);
    int position = result && is_record(tag_of(*result)) ? -1 : 0;
    Dwarf_Die child;
    for (int status = dwarf_child(&function, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
        const int tag = tag_of(child);
        // Stepping over the body would cost more than all the rest.
        if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) break;
        if (tag != DW_TAG_formal_parameter) continue;
        const std::optional<Dwarf_Die> type = type_of(child);
        const auto target = type && tag_of(*type) == DW_TAG_pointer_type ? type_of(*type) : std::nullopt;
        if (target && is_record(tag_of(*target)))
            by_name_[own_name(*target)].push_back({function, child, position, entry});
        position = position >= 0 && type && takes_one_register(*type) ? position + 1 : -1;
    }
}

std::vector<FunctionIndex::Taker> FunctionIndex::taking(Dwarf_Die record, DebugInfo& its_info,
                                                        bool (*accepts)(std::string_view name)) {
    const auto candidates = by_name_.find(own_name(record));
    if (candidates == by_name_.end()) return {};
    std::vector<Taker> found;
    std::unordered_map<const void*, bool> is_same;
    std::unordered_set<uint64_t> entries;
    for (const Taker& taker : candidates->second) {
        // Each unit that has a copy of an inline function describes the one that the linker kept.
        if (entries.contains(taker.entry * 8 + taker.position) || !accepts(own_name(taker.function)))
            continue;
        const auto target = type_of(type_of(taker.parameter).value_or(record)).value_or(record);
        const auto [known, is_new] = is_same.try_emplace(target.addr);
        if (is_new) known->second = is_same_record(record, its_info, target, info_);
        if (!known->second) continue;
        found.push_back(taker);
        entries.insert(taker.entry * 8 + taker.position);
    }
    return found;
}

std::optional<int> argument_of(const FunctionIndex::Taker& taker, std::string_view symbol) {
    if (symbol.find(".part.") != std::string_view::npos) return std::nullopt;
    const std::span<const Dwarf_Op> location = location_at(taker.parameter, DW_AT_location, taker.entry);
    const bool is_clone = symbol.find(".isra.") != std::string_view::npos ||
                          symbol.find(".constprop.") != std::string_view::npos ||
                          symbol.find(".argprom") != std::string_view::npos;
    if (location.size() == 1) {
        const auto* number = std::ranges::find(argument_numbers, location[0].atom - DW_OP_reg0);
        if (number != std::end(argument_numbers)) return number - argument_numbers;
    }
    // LLVM changes a function's parameters without renaming it, but says that it is not to be called.
    const bool is_changed = is_clone || number_of(taker.function, DW_AT_calling_convention) == DW_CC_nocall;
    if (is_changed || taker.position < 0 || taker.position >= std::ssize(argument_numbers))
        return std::nullopt;
    return taker.position;
}

bool is_same_record(Dwarf_Die first, DebugInfo& first_info, Dwarf_Die second, DebugInfo& second_info) {
    if (first.addr == second.addr) return true;
    if (own_name(first) != own_name(second)) return false;
    const bool are_defined =
        dwarf_hasattr(&first, DW_AT_declaration) == 0 && dwarf_hasattr(&second, DW_AT_declaration) == 0;
    for (const unsigned attribute : {DW_AT_byte_size, DW_AT_decl_line, DW_AT_decl_column}) {
        if (are_defined && number_of(first, attribute) != number_of(second, attribute)) return false;
    }
    if (own_name(first).empty() && first_info.alias_of(first) != second_info.alias_of(second)) return false;
    return first_info.name_of(first) == second_info.name_of(second) &&
           !first_info.is_local_to_its_unit(first);
}

}  // namespace mi
