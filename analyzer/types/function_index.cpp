#include "types/function_index.h"

namespace mi {

using namespace code;

namespace {

// The general registers in the order that DWARF numbers them.
constexpr uint8_t dwarf_registers[] = {rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, 8, 9, 10, 11, 12, 13, 14, 15};

constexpr size_t most_copies = 4;
constexpr size_t most_copies_tried = 64;
// Inlined code makes up most of DWARF's entries. Past the first figure only the units that define a wanted
// structure are searched, and past the second none.
constexpr uint64_t entries_for_any_unit = 1'000'000;
constexpr uint64_t entries_for_home_units = 3'000'000;

// The first range is the one with the entry, even if a cold part lies lower.
uint64_t entry_of(Dwarf_Die function) {
    Dwarf_Addr base = 0, start = 0, end = 0;
    return dwarf_ranges(&function, 0, &base, &start, &end) > 0 ? start : 0;
}

bool takes_one_register(Dwarf_Die type) {
    const int tag = tag_of(type);
    if (tag == DW_TAG_base_type) {
        const uint64_t encoding = number_of(type, DW_AT_encoding).value_or(0);
        return encoding != DW_ATE_float && encoding != DW_ATE_complex_float &&
               number_of(type, DW_AT_byte_size) <= 8U;
    }
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
           tag == DW_TAG_rvalue_reference_type || tag == DW_TAG_enumeration_type;
}

// A value that is a register's, or a fixed distance from it.
std::optional<std::pair<uint8_t, int32_t>> register_in(std::span<const Dwarf_Op> location) {
    if (location.size() == 1 && location[0].atom >= DW_OP_reg0 && location[0].atom <= DW_OP_reg15)
        return std::pair(dwarf_registers[location[0].atom - DW_OP_reg0], 0);
    if (location.size() == 2 && location[0].atom >= DW_OP_breg0 && location[0].atom <= DW_OP_breg15 &&
        location[1].atom == DW_OP_stack_value)
        return std::pair(dwarf_registers[location[0].atom - DW_OP_breg0],
                         static_cast<int32_t>(location[0].number));
    return std::nullopt;
}

// The two may be from different units or modules.
bool is_same_record(Dwarf_Die first, DebugInfo& first_info, Dwarf_Die second, DebugInfo& second_info) {
    if (first.addr == second.addr) return true;
    const bool are_defined =
        dwarf_hasattr(&first, DW_AT_declaration) == 0 && dwarf_hasattr(&second, DW_AT_declaration) == 0;
    for (const unsigned attribute : {DW_AT_byte_size, DW_AT_decl_line, DW_AT_decl_column}) {
        if (are_defined && number_of(first, attribute) != number_of(second, attribute)) return false;
    }
    if (own_name(first).empty() && first_info.alias_of(first) != second_info.alias_of(second)) return false;
    return !first_info.is_local_to_its_unit(first) &&
           first_info.name_of(first) == second_info.name_of(second);
}

}  // namespace

FunctionIndex::FunctionIndex(ModuleId module, DebugInfo& info, const ModuleIndex& index, Program& program)
    : module_(module), info_(info), index_(index), program_(program) {
    // Each unit that has a copy of an inline function describes the one that the linker kept, or puts it at
    // address 0 or 1.
    std::set<std::pair<uint64_t, std::string_view>> seen;
    for (const Dwarf_Die function : index.functions()) {
        const uint64_t entry = entry_of(function);
        if (entry > 1 && seen.emplace(entry, own_name(function)).second)
            add_parameters(function, of_functions_);
    }
}

void FunctionIndex::add_parameters(Dwarf_Die function, ByRecordName& parameters) {
    // A structure may be returned through a hidden first argument.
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
            parameters[own_name(*target)].push_back({function, child, *target, position});
        position = position >= 0 && type && takes_one_register(*type) ? position + 1 : -1;
    }
}

bool FunctionIndex::is_wanted(const Parameter& parameter, const Wanted& wanted) {
    if (!wanted.accepts(own_name(parameter.function))) return false;
    const auto [known, is_new] = are_same_records_.try_emplace({wanted.record.addr, parameter.record.addr});
    if (is_new) known->second = is_same_record(wanted.record, wanted.info, parameter.record, info_);
    return known->second;
}

std::optional<int> FunctionIndex::argument_of(const Parameter& parameter, uint64_t entry) {
    const std::span<const Dwarf_Op> location = location_at(parameter.die, DW_AT_location, entry);
    if (const auto held = register_in(location); held && held->second == 0) {
        const auto* found = std::ranges::find(argument_registers, held->first);
        if (found != argument_registers.end()) return found - argument_registers.begin();
    }
    // An optimiser may give a local function other parameters, such as a field in place of the pointer.
    // Without optimisation, each is copied to the frame.
    const bool is_unoptimised =
        location.size() == 1 && location[0].atom == DW_OP_fbreg && !has_location_list(parameter.die);
    if (!is_unoptimised && !program_.is_global({module_, entry})) return std::nullopt;
    const bool has_register = parameter.position >= 0 && parameter.position < std::ssize(argument_registers);
    return has_register ? std::optional(parameter.position) : std::nullopt;
}

std::vector<Taker> FunctionIndex::taking(const Wanted& wanted) {
    std::vector<Taker> found;
    for (const Parameter& parameter : of_functions_[own_name(wanted.record)]) {
        if (!is_wanted(parameter, wanted)) continue;
        const Place entry{module_, entry_of(parameter.function)};
        const std::optional<int> argument = argument_of(parameter, entry.address);
        if (argument && program_.is_code(entry)) found.push_back({parameter.function, entry, *argument});
    }
    return found;
}

std::vector<Taker> FunctionIndex::imported_taking(const Wanted& wanted) {
    if (!of_declarations_) {
        of_declarations_.emplace();
        std::unordered_set<std::string_view> seen;
        for (const Dwarf_Die unit : info_.all_units()) {
            for_children(unit, [&](Dwarf_Die child) {
                if (tag_of(child) == DW_TAG_subprogram && dwarf_hasattr(&child, DW_AT_declaration) != 0 &&
                    dwarf_hasattr(&child, DW_AT_linkage_name) == 0 && dwarf_haschildren(&child) > 0 &&
                    seen.insert(own_name(child)).second)
                    add_parameters(child, *of_declarations_);
            });
        }
    }
    std::vector<Taker> found;
    for (const Parameter& parameter : (*of_declarations_)[own_name(wanted.record)]) {
        if (parameter.position < 0 || parameter.position >= std::ssize(argument_registers) ||
            !is_wanted(parameter, wanted))
            continue;
        const std::optional<Place> entry = program_.exported(own_name(parameter.function), module_);
        if (entry && program_.is_code(*entry) && !is_system_library(program_.path_of(entry->module)))
            found.push_back({parameter.function, *entry, parameter.position});
    }
    return found;
}

void FunctionIndex::add_inlined(Dwarf_Die code, int depth) {
    for_children(code, [&](Dwarf_Die child) {
        searched_entries_++;
        const int tag = tag_of(child);
        if (tag == DW_TAG_inlined_subroutine && is_destructor(own_name(child)))
            add_parameters(child, of_copies_);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) && depth < deepest_nesting)
            add_inlined(child, depth + 1);
    });
}

void FunctionIndex::search_unit(const Dwarf_CU* unit) {
    if (!searched_units_.insert(unit).second) return;
    for (const Dwarf_Die function : index_.functions()) {
        if (function.cu == unit && entry_of(function) > 1) add_inlined(function, 0);
    }
}

std::optional<InlinedCopy> FunctionIndex::copy_with(const Parameter& parameter) const {
    InlinedCopy copy;
    Dwarf_Die function = parameter.function;
    Dwarf_Addr base = 0, start = 0, end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&function, next, &base, &start, &end)) > 0;) {
        if (start < end) copy.extents.push_back({start, end});
    }
    if (copy.extents.empty()) return std::nullopt;
    if (dwarf_entrypc(&function, &start) != 0) start = copy.extents[0].start;
    const auto held = register_in(location_at(parameter.die, DW_AT_location, start));
    if (!held || held->first == rsp) return std::nullopt;
    copy.start = {module_, start};
    std::tie(copy.base, copy.offset) = *held;
    return copy;
}

std::vector<InlinedCopy> FunctionIndex::inlined_destructors(const Wanted& wanted) {
    if (searched_entries_ < entries_for_home_units) search_unit(wanted.record.cu);
    for (const Dwarf_Die function : index_.functions()) {
        if (searched_entries_ >= entries_for_any_unit) break;
        search_unit(function.cu);
    }
    std::vector<InlinedCopy> copies;
    size_t tried = 0;
    for (const Parameter& parameter : of_copies_[own_name(wanted.record)]) {
        std::optional<InlinedCopy> copy = copy_with(parameter);
        if (!copy) continue;
        if (is_wanted(parameter, wanted)) copies.push_back(std::move(*copy));
        if (copies.size() == most_copies || ++tried == most_copies_tried) break;
    }
    return copies;
}

}  // namespace mi
