// libdw's own searches do not serve here. dwarf_addrdie needs .debug_aranges, which Clang leaves out, and
// dwarf_getscopes walks a whole unit for each address. So units, and the functions of each unit that is
// asked about, are indexed by their own address ranges.
#include "symbols/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "support/messages.h"
#include "symbols/source_names.h"

namespace mi {
namespace {

// Damaged DWARF can nest without end, or refer in circles.
constexpr int deepest_nesting = 200;
constexpr int longest_chain = 16;

class RangeIndex {
public:
    void add(Dwarf_Die die) {
        Dwarf_Addr base = 0, start = 0, end = 0;
        for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
            // Linkers leave code that they discarded at address 0 or 1.
            if (start > 1 && start < end) ranges_.push_back({start, end, die});
        }
    }

    void finish() {
        std::stable_sort(ranges_.begin(), ranges_.end(),
                         [](const Range& a, const Range& b) { return a.start < b.start; });
    }

    // Each unit that has a copy of an inline function claims the one that the linker kept: the first.
    std::optional<Dwarf_Die> find(uint64_t address) const {
        auto after = std::partition_point(ranges_.begin(), ranges_.end(),
                                          [address](const Range& range) { return range.start <= address; });
        if (after == ranges_.begin()) return std::nullopt;
        const uint64_t start = std::prev(after)->start;
        auto first = std::partition_point(ranges_.begin(), after,
                                          [start](const Range& range) { return range.start < start; });
        return address < first->end ? std::optional(first->die) : std::nullopt;
    }

private:
    struct Range {
        uint64_t start;
        uint64_t end;
        Dwarf_Die die;
    };
    std::vector<Range> ranges_;
};

template <class Visit>
void for_children(Dwarf_Die parent, Visit visit) {
    Dwarf_Die child;
    for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
        visit(child);
    }
}

const char* inherited_text(Dwarf_Die die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

std::optional<Dwarf_Word> number_of(Dwarf_Die die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    if (dwarf_formudata(dwarf_attr(&die, name, &attribute), &value) != 0) return std::nullopt;
    return value;
}

Dwarf_Die declaration_of(Dwarf_Die die) {
    for (int step = 0; step < longest_chain; step++) {
        Dwarf_Attribute link;
        const bool linked = dwarf_attr(&die, DW_AT_abstract_origin, &link) != nullptr ||
                            dwarf_attr(&die, DW_AT_specification, &link) != nullptr;
        if (!linked || dwarf_formref_die(&link, &die) == nullptr) break;
    }
    return die;
}

bool is_named_scope(int tag) {
    return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_subprogram;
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

}  // namespace

class DebugInfo::Reader {
public:
    Reader(const ElfFile& file, const SymbolPaths& paths) : dwarf_(open(file)) {
        if (!dwarf_ || !attach_shared_file(file, paths)) return;
        Dwarf_CU* unit = nullptr;
        Dwarf_Die die;
        while (dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
            units_.add(die);
        }
        units_.finish();
    }

    std::vector<SourceFrame> frames_at(uint64_t address) {
        std::optional<Dwarf_Die> unit = units_.find(address);
        if (!unit) return {};
        Dwarf_Die content = content_of(*unit);
        const std::optional<Dwarf_Die> function = index_of(content).functions.find(address);
        std::vector<Dwarf_Die> calls;
        if (function) {
            calls.push_back(*function);
            add_inlined_calls(*function, address, calls);
        } else if (content.addr != unit->addr || dwarf_haschildren(&content) != 1) {
            return {};  // the line may belong to an inlined function that cannot be named
        }

        std::vector<SourceFrame> frames(std::max<size_t>(calls.size(), 1));
        int line = 0;
        Dwarf_Line* row = dwarf_getsrc_die(&*unit, address);
        if (dwarf_lineno(row, &line) == 0)
            set_position(frames[0], dwarf_linesrc(row, nullptr, nullptr), line);
        Dwarf_Files* files = nullptr;
        dwarf_getsrcfiles(&content, &files, nullptr);
        for (size_t i = 0; i < calls.size(); i++) {
            const Dwarf_Die call = calls[calls.size() - 1 - i];
            frames[i].function = name_of(call, 0);
            frames[i].inlined = i + 1 < calls.size();
            const auto file = number_of(call, DW_AT_call_file);
            if (!frames[i].inlined || !file) continue;
            set_position(frames[i + 1], dwarf_filesrc(files, *file, nullptr, nullptr),
                         number_of(call, DW_AT_call_line).value_or(0));
        }
        return frames;
    }

private:
    using DwarfHandle = std::unique_ptr<Dwarf, decltype(&dwarf_end)>;

    struct UnitIndex {
        RangeIndex functions;
        std::unordered_map<const void*, Dwarf_Die> scope_of;  // a DIE has no link to its parent
    };

    static DwarfHandle open(const ElfFile& file) {
        return {dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr), &dwarf_end};
    }

    // Left alone, libdw would take any file of the right name for the DWARF that dwz moved out.
    bool attach_shared_file(const ElfFile& file, const SymbolPaths& paths) {
        const char* name = nullptr;
        const void* id = nullptr;
        const ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(dwarf_.get(), &name, &id);
        if (id_size <= 0) return id_size == 0;
        shared_file_ = find_shared_debug_file(file, name, to_hex_digits(id, id_size), paths);
        if (shared_file_) shared_dwarf_ = open(*shared_file_);
        if (!shared_dwarf_) {
            tell_user("warning: " + file.path() + " needs " + name + ", so its source lines are not shown");
            return false;
        }
        dwarf_setalt(dwarf_.get(), shared_dwarf_.get());
        return true;
    }

    // With -gsplit-dwarf, a unit's entries are in another file, which libdw checks by its id.
    static Dwarf_Die content_of(Dwarf_Die unit) {
        uint8_t type = 0;
        Dwarf_Die split{};
        dwarf_cu_info(unit.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
        return type == DW_UT_skeleton && split.addr != nullptr ? split : unit;
    }

    const UnitIndex& index_of(Dwarf_Die unit) {
        const auto [entry, is_new] = indexes_.try_emplace(unit.addr);
        if (is_new) {
            index_children(unit, std::nullopt, 0, entry->second);
            entry->second.functions.finish();
        }
        return entry->second;
    }

    static void index_children(Dwarf_Die parent, std::optional<Dwarf_Die> scope, int depth,
                               UnitIndex& index) {
        if (depth > deepest_nesting) return;
        for_children(parent, [&](Dwarf_Die child) {
            const int tag = dwarf_tag(&child);
            if (tag == DW_TAG_lexical_block) index_children(child, scope, depth + 1, index);
            if (!is_named_scope(tag)) return;
            if (tag == DW_TAG_subprogram) index.functions.add(child);
            if (scope) index.scope_of[child.addr] = *scope;
            index_children(child, child, depth + 1, index);
        });
    }

    // GCC gives no linkage name to what is local to a file, and the C++ demangler cannot read Rust's newer
    // scheme. Those names are spelled out from their scopes.
    std::string name_of(Dwarf_Die die, int depth) {
        const int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) {
            for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
                const char* symbol = inherited_text(die, attribute);
                if (symbol != nullptr && !std::string_view(symbol).starts_with("_R"))
                    return source_name(symbol);
            }
        }
        Dwarf_Die declaration = declaration_of(die), unit;
        std::string name;
        if (depth < longest_chain && dwarf_diecu(&declaration, &unit, nullptr, nullptr) != nullptr) {
            const auto& scopes = index_of(unit).scope_of;
            const auto scope = scopes.find(declaration.addr);
            if (scope != scopes.end()) name = name_of(scope->second, depth + 1);
        }
        const char* own = inherited_text(die, DW_AT_name);
        if (own == nullptr && tag == DW_TAG_namespace) return name;
        if (own == nullptr && depth == 0) return "";
        return tidy_name((name.empty() ? "" : name + "::") + (own != nullptr ? own : "{unnamed}"));
    }

    std::unique_ptr<ElfFile> shared_file_;
    DwarfHandle shared_dwarf_{nullptr, &dwarf_end};
    DwarfHandle dwarf_;
    RangeIndex units_;
    std::unordered_map<const void*, UnitIndex> indexes_;
};

DebugInfo::DebugInfo(const ElfFile& file, const SymbolPaths& paths)
    : reader_(std::make_unique<Reader>(file, paths)) {}

DebugInfo::~DebugInfo() = default;

std::vector<SourceFrame> DebugInfo::frames_at(uint64_t address) { return reader_->frames_at(address); }

}  // namespace mi
