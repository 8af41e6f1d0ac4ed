// libdw's own searches do not serve here. dwarf_addrdie needs .debug_aranges, which Clang leaves out, and
// dwarf_getscopes walks a whole unit for each address. So units, and the functions of each unit that is
// asked about, are indexed by their own address ranges.
#include "symbols/debug_info.h"

#include <elfutils/libdwelf.h>

#include "support/messages.h"
#include "symbols/source_names.h"

namespace mi {
namespace {

bool is_named_scope(int tag) {
    return tag == DW_TAG_namespace || is_record(tag) || tag == DW_TAG_enumeration_type ||
           tag == DW_TAG_subprogram;
}

// Appends the inlined calls within `scope` that hold `address`, outermost first.
void add_inlined_calls(Dwarf_Die scope, uint64_t address, std::vector<Dwarf_Die>& calls) {
    for (int depth = 0; depth < deepest_nesting; depth++) {
        std::optional<Dwarf_Die> inner;
        for_children(scope, [&](Dwarf_Die child) {
            const int tag = dwarf_tag(&child);
            const bool is_code = tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block;
            if (!inner && is_code && dwarf_haspc(&child, address) == 1) inner = child;
        });
        if (!inner) return;
        scope = *inner;
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) calls.push_back(scope);
    }
}

void set_position(SourceFrame& frame, const char* file, uint64_t line) {
    if (file == nullptr || line == 0) return;
    frame.file = file;
    frame.line = line;
}

// With -gsplit-dwarf, a unit's entries are in another file, which libdw checks by its id.
Dwarf_Die content_of(Dwarf_Die unit) {
    uint8_t type = 0;
    Dwarf_Die split{};
    dwarf_cu_info(unit.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
    return type == DW_UT_skeleton && split.addr != nullptr ? split : unit;
}

}  // namespace

DebugInfo::DebugInfo(const ElfFile& file, const SymbolPaths& paths) : dwarf_(open(file)) {
    if (dwarf_ && !attach_shared_file(file, paths)) dwarf_.reset();
    Dwarf_CU* unit = nullptr;
    Dwarf_Die die;
    while (dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) units_.add(die);
    units_.finish();
}

DebugInfo::DwarfHandle DebugInfo::open(const ElfFile& file) {
    return {dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr), &dwarf_end};
}

// Left alone, libdw would take any file of the right name for the DWARF that dwz moved out.
bool DebugInfo::attach_shared_file(const ElfFile& file, const SymbolPaths& paths) {
    const char* name = nullptr;
    const void* id = nullptr;
    const ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(dwarf_.get(), &name, &id);
    if (id_size <= 0) return id_size == 0;
    shared_file_ = find_shared_debug_file(file, name, to_hex_digits(id, id_size), paths);
    if (shared_file_) shared_dwarf_ = open(*shared_file_);
    if (!shared_dwarf_) {
        warn_once(file.path() + " needs " + name + ", so its source lines are not shown");
        return false;
    }
    dwarf_setalt(dwarf_.get(), shared_dwarf_.get());
    return true;
}

std::vector<Dwarf_Die> DebugInfo::all_units() {
    std::vector<Dwarf_Die> units;
    for (Dwarf* dwarf : {dwarf_.get(), shared_dwarf_.get()}) {
        Dwarf_CU* unit = nullptr;
        Dwarf_Die die;
        while (dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
            if (die.addr != nullptr) units.push_back(content_of(die));
        }
    }
    return units;
}

std::string DebugInfo::split_units_found() {
    std::string found;
    Dwarf_CU* unit = nullptr;
    uint8_t type = 0;
    Dwarf_Die split;
    while (dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, &type, nullptr, &split) == 0) {
        if (type == DW_UT_skeleton) found += split.addr != nullptr ? 'y' : 'n';
    }
    return found;
}

std::vector<Dwarf_Die> DebugInfo::calls_at(uint64_t address) {
    const std::optional<Dwarf_Die> unit = units_.find(address);
    const auto function = unit ? index_around(content_of(*unit)).functions.find(address) : std::nullopt;
    if (!function) return {};
    std::vector<Dwarf_Die> calls{*function};
    add_inlined_calls(*function, address, calls);
    return calls;
}

std::vector<SourceFrame> DebugInfo::frames_at(uint64_t address) {
    std::optional<Dwarf_Die> unit = units_.find(address);
    if (!unit) return {};
    Dwarf_Die content = content_of(*unit);
    const std::vector<Dwarf_Die> calls = calls_at(address);
    // The line may belong to an inlined function that cannot be named.
    if (calls.empty() && (content.addr != unit->addr || dwarf_haschildren(&content) != 1)) return {};

    std::vector<SourceFrame> frames(std::max<size_t>(calls.size(), 1));
    int line = 0;
    Dwarf_Line* row = dwarf_getsrc_die(&*unit, address);
    if (dwarf_lineno(row, &line) == 0) set_position(frames[0], dwarf_linesrc(row, nullptr, nullptr), line);
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(&content, &files, nullptr);
    for (size_t i = 0; i < calls.size(); i++) {
        const Dwarf_Die call = calls[calls.size() - 1 - i];
        frames[i].function = name_of(call);
        frames[i].inlined = i + 1 < calls.size();
        const auto file = number_of(call, DW_AT_call_file);
        if (!frames[i].inlined || !file) continue;
        set_position(frames[i + 1], dwarf_filesrc(files, *file, nullptr, nullptr),
                     number_of(call, DW_AT_call_line).value_or(0));
    }
    return frames;
}

const DebugInfo::UnitIndex& DebugInfo::index_around(Dwarf_Die die) {
    Dwarf_Die unit{};
    dwarf_diecu(&die, &unit, nullptr, nullptr);
    const auto [entry, is_new] = indexes_.try_emplace(unit.addr);
    if (is_new && unit.addr != nullptr) {
        index_children(unit, std::nullopt, 0, entry->second);
        entry->second.functions.finish();
    }
    return entry->second;
}

void DebugInfo::index_children(Dwarf_Die parent, std::optional<Dwarf_Die> scope, int depth,
                               UnitIndex& index) {
    if (depth > deepest_nesting) return;
    for_children(parent, [&](Dwarf_Die child) {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_lexical_block) index_children(child, scope, depth + 1, index);
        if (tag == DW_TAG_typedef && !scope) {
            if (const auto named = linked(child, DW_AT_type))
                index.alias_of.try_emplace(named->addr, own_name(child));
        }
        if (!is_named_scope(tag)) return;
        if (tag == DW_TAG_subprogram) index.functions.add(child);
        if (scope) index.scope_of[child.addr] = *scope;
        index_children(child, child, depth + 1, index);
    });
}

std::optional<Dwarf_Die> DebugInfo::scope_of(Dwarf_Die die) {
    const Dwarf_Die declaration = declaration_of(die);
    const auto& scopes = index_around(declaration).scope_of;
    const auto scope = scopes.find(declaration.addr);
    return scope != scopes.end() ? std::optional(scope->second) : std::nullopt;
}

std::string_view DebugInfo::alias_of(Dwarf_Die record) {
    const auto& aliases = index_around(record).alias_of;
    const auto alias = aliases.find(record.addr);
    return alias != aliases.end() ? alias->second : "";
}

std::string_view DebugInfo::outermost_scope_of(Dwarf_Die die) {
    std::string_view name;
    std::optional<Dwarf_Die> scope = scope_of(die);
    for (int depth = 0; scope && depth < longest_chain; depth++, scope = scope_of(*scope))
        name = own_name(*scope);
    return name;
}

bool DebugInfo::is_local_to_its_unit(Dwarf_Die die) {
    std::optional<Dwarf_Die> scope = die;
    for (int depth = 0; scope && depth < longest_chain; depth++, scope = scope_of(*scope)) {
        const std::string_view name = own_name(*scope);
        if ((tag_of(*scope) == DW_TAG_namespace && name.empty()) ||
            name.find("(anonymous namespace)") != std::string_view::npos)
            return true;
    }
    return false;
}

// GCC gives no linkage name to what is local to a file, and the C++ demangler cannot read Rust's newer
// scheme. Those names are spelled out from their scopes.
std::string DebugInfo::name_of(Dwarf_Die die, int depth) {
    const int tag = dwarf_tag(&die);
    if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) {
        for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
            const char* symbol = inherited_text(die, attribute);
            if (symbol != nullptr && !std::string_view(symbol).starts_with("_R")) return source_name(symbol);
        }
    }
    const auto scope = depth < longest_chain ? scope_of(die) : std::nullopt;
    std::string name = scope ? name_of(*scope, depth + 1) : "";
    const char* own = inherited_text(die, DW_AT_name);
    if (own == nullptr && tag == DW_TAG_namespace) return name;
    if (own == nullptr && depth == 0 && !is_record(tag)) return "";
    return tidy_name((name.empty() ? "" : name + "::") + (own != nullptr ? own : "{unnamed}"));
}

}  // namespace mi
