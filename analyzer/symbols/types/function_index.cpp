#include "symbols/types/function_index.h"
#include "arch/code/abi.h"

namespace mi {

using namespace code;

namespace {

constexpr size_t most_copies = 4;
constexpr size_t most_copies_tried = 64;
// Inlined code makes up most of DWARF's entries. Past the first figure only the units that define a wanted
// structure are searched, and past the second none.
constexpr uint64_t entries_for_any_unit = 1'000'000;
constexpr uint64_t entries_for_home_units = 3'000'000;

// A value that is a register's, or a fixed distance from it.
std::optional<std::pair<uint8_t, int32_t>> register_in(std::span<const Dwarf_Op> location) {
    if (location.size() == 1 && location[0].atom >= DW_OP_reg0 &&
        location[0].atom < DW_OP_reg0 + register_count)
        return std::pair(by_dwarf_number[location[0].atom - DW_OP_reg0], 0);
    if (location.size() == 2 && location[0].atom >= DW_OP_breg0 &&
        location[0].atom < DW_OP_breg0 + register_count && location[1].atom == DW_OP_stack_value)
        return std::pair(by_dwarf_number[location[0].atom - DW_OP_breg0],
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
    : module_(module),
      info_(info),
      index_(index),
      program_(program),
      of_functions_(parameters_of_functions(info, index)) {}

FunctionIndex::Parameter FunctionIndex::parameter_in(const ParameterRow& row) const {
    const Units& units = info_.units();
    return {units[row.function], units[row.parameter], units[row.record], static_cast<int>(row.position)};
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
    for (const ParameterRow& row :
         parameters_pointing_at(wanted.record, of_functions_.rows<ParameterRow>(0))) {
        const Parameter parameter = parameter_in(row);
        if (!is_wanted(parameter, wanted)) continue;
        const Place entry{module_, entry_of(parameter.function)};
        const std::optional<int> argument = argument_of(parameter, entry.address);
        if (argument && program_.is_code(entry)) found.push_back({parameter.function, entry, *argument});
    }
    return found;
}

std::vector<Taker> FunctionIndex::imported_taking(const Wanted& wanted) {
    if (!of_declarations_) of_declarations_ = parameters_of_declarations(info_);
    std::vector<Taker> found;
    for (const ParameterRow& row :
         parameters_pointing_at(wanted.record, of_declarations_->rows<ParameterRow>(0))) {
        const Parameter parameter = parameter_in(row);
        if (parameter.position < 0 || parameter.position >= std::ssize(argument_registers) ||
            !is_wanted(parameter, wanted))
            continue;
        const std::optional<Place> entry = program_.exported(own_name(parameter.function), module_);
        if (entry && program_.is_code(*entry) && !is_system_library(program_.path_of(entry->module)))
            found.push_back({parameter.function, *entry, parameter.position});
    }
    return found;
}

// A unit has two tables. Its entries count even if they were searched in an earlier run, so that the cache
// changes no answer.
void FunctionIndex::search_unit(uint32_t unit) {
    if (!searched_units_.insert(unit).second || index_.functions_in(unit).empty()) return;
    std::optional<InlinedDestructors> found;
    const auto search = [&]() -> const InlinedDestructors& {
        return found ? *found : found.emplace(inlined_destructors_in(unit, info_.units(), index_));
    };
    LazyTables& tables = info_.lazily_cached("inlined destructors");
    const uint64_t key = uint64_t{2} * unit;
    const auto rows = tables.rows<ParameterRow>(key, [&] { return search().parameters; });
    if (!rows.empty()) of_copies_.push_back(rows);
    searched_entries_ +=
        tables.rows<uint64_t>(key + 1, [&] { return std::vector{search().searched_entries}; })[0];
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
    if (!held || held->first == by_dwarf_number[arch::stack_pointer]) return std::nullopt;
    copy.start = {module_, start};
    std::tie(copy.base, copy.offset) = *held;
    return copy;
}

std::vector<InlinedCopy> FunctionIndex::inlined_destructors(const Wanted& wanted) {
    const Units& units = info_.units();
    if (const auto home = units.id_of(wanted.record); home && searched_entries_ < entries_for_home_units)
        search_unit(home->unit);
    while (next_unit_ < units.size() && searched_entries_ < entries_for_any_unit) search_unit(next_unit_++);
    std::vector<ParameterRow> rows;
    for (const auto of_unit : of_copies_)
        std::ranges::copy(parameters_pointing_at(wanted.record, of_unit), std::back_inserter(rows));

    std::vector<InlinedCopy> copies;
    size_t tried = 0;
    for (const ParameterRow& row : rows) {
        const Parameter parameter = parameter_in(row);
        std::optional<InlinedCopy> copy = copy_with(parameter);
        if (!copy) continue;
        if (is_wanted(parameter, wanted)) copies.push_back(std::move(*copy));
        if (copies.size() == most_copies || ++tried == most_copies_tried) break;
    }
    return copies;
}

}  // namespace mi
