// libdw's own searches do not serve here. dwarf_addrdie needs .debug_aranges, which Clang leaves out, and
// dwarf_getscopes walks a whole unit for each address. So units and functions are indexed by their own
// address ranges.
#include "symbols/elf/debug_info.h"

#include <elfutils/libdwelf.h>

#include <atomic>
#include <filesystem>

#include "support/error.h"
#include "support/messages.h"
#include "support/parallel.h"
#include "support/text.h"
#include "symbols/elf/source_names.h"
#include "symbols/elf/template_names.h"

namespace mi {
namespace {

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

// Each field ends in a zero byte.
std::vector<char> text_of(const std::vector<SourceFrame>& frames) {
    std::vector<char> text;
    for (const SourceFrame& frame : frames)
        fmt::format_to(std::back_inserter(text), "{1}{0}{2}{0}{3}{0}", '\0', frame.function, frame.file,
                       frame.line);
    return text;
}

std::vector<SourceFrame> frames_in(std::string_view text) {
    const auto next_field = [&text] {
        std::string field(text.substr(0, text.find('\0')));
        text.remove_prefix(field.size() + 1);
        return field;
    };
    std::vector<SourceFrame> frames;
    while (!text.empty()) {
        SourceFrame& frame = frames.emplace_back();
        frame.function = next_field();
        frame.file = next_field();
        frame.line = std::stoull(next_field());
        frame.inlined = !text.empty();
    }
    return frames;
}

// Even -g1 names the classes that functions are in, and the variables with external linkage.
bool describes_data(Dwarf_Die parent, int depth) {
    Dwarf_Die child;
    for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
        const int tag = tag_of(child);
        const bool is_data = tag == DW_TAG_variable || tag == DW_TAG_formal_parameter || tag == DW_TAG_member;
        if (tag == DW_TAG_typedef || (is_data && linked(child, DW_AT_type)) ||
            (depth < longest_chain && describes_data(child, depth + 1)))
            return true;
    }
    return false;
}

}  // namespace

DebugInfo::DebugInfo(const ElfFile& file, SplitSearch split_search, const SymbolPaths& paths)
    : file_(file), sections_(file, DwarfSections::Kind::whole), split_search_(std::move(split_search)) {
    if (!sections_["sup"].empty())
        throw Error("{} refers to a supplementary file of `dwz --dwarf-5`, which mi cannot read",
                    file.path());
    SplitUnits::hide_skeletons(sections_);
    dwarf_ = sections_.open();
    attach_shared_file(file, paths);
    Dwarf_CU* unit = nullptr;
    Dwarf_Die die;
    int status = 0;
    bool is_sound = true;
    while ((status = dwarf_get_units(dwarf_, unit, &unit, nullptr, nullptr, &die, nullptr)) == 0) {
        is_sound = is_sound && die.addr != nullptr && tag_of(die) != DW_TAG_invalid;
        if (die.addr == nullptr) continue;
        add_code_ranges(die, std::ssize(own_units_), unit_ranges_);
        own_units_.push_back(die);
        if (SplitUnits::is_skeleton(die)) skeletons_.push_back(die);
    }
    sort_code_ranges(unit_ranges_);
    if (status < 0 || !is_sound) damage_ = file.path() + " is damaged: a unit cannot be read";
}

// Left alone, libdw would take any file of the right name for the DWARF that dwz moved out.
void DebugInfo::attach_shared_file(const ElfFile& file, const SymbolPaths& paths) {
    const char* name = nullptr;
    const void* id = nullptr;
    const ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(dwarf_, &name, &id);
    if (id_size == 0) return;
    if (id_size < 0) throw Error("{} is damaged: .gnu_debugaltlink cannot be read", file.path());
    shared_file_ = find_shared_debug_file(file, name, to_hex_digits(id, id_size), paths);
    if (!shared_file_)
        throw Error("{} needs {}, which is missing, truncated or from another build", file.path(), name);
    shared_dwarf_ = shared_sections_.emplace(*shared_file_, DwarfSections::Kind::whole).open();
    dwarf_setalt(dwarf_, shared_dwarf_);
}

std::string DebugInfo::problem() {
    for (const Dwarf_Die skeleton : skeletons_) split_units_.content_of(skeleton);
    return damage_.empty() ? split_units_.problem() : damage_;
}

std::vector<std::string> DebugInfo::other_paths() const {
    std::vector<std::string> paths = split_units_.paths_tried();
    if (shared_file_) paths.push_back(shared_file_->path());
    return paths;
}

std::optional<std::string> DebugInfo::source_without_types(uint64_t address) {
    const std::optional<Dwarf_Die> unit = unit_at(address);
    if (!unit) return std::nullopt;
    const auto [has_types, is_new] = has_types_.try_emplace(unit->addr);
    if (is_new) has_types->second = describes_data(content_of(*unit), 0);
    if (has_types->second) return "";
    // rustc appends "/@/" and the name of the unit.
    const std::string_view name = own_name(content_of(*unit));
    return std::string(base_name(name.substr(0, name.find("/@/"))));
}

Dwarf_Die DebugInfo::content_of(Dwarf_Die unit) {
    return SplitUnits::is_skeleton(unit) ? split_units_.content_of(unit).value_or(unit) : unit;
}

std::optional<Dwarf_Die> DebugInfo::unit_at(uint64_t address) const {
    const auto number = owner_of_code(unit_ranges_, address);
    return number ? std::optional(own_units_[*number]) : std::nullopt;
}

std::vector<Dwarf_Die> DebugInfo::units_in(Dwarf* own, Dwarf* shared) {
    std::vector<Dwarf_Die> units;
    for (Dwarf* dwarf : {own, shared}) {
        Dwarf_CU* unit = nullptr;
        Dwarf_Die die;
        while (dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
            if (die.addr != nullptr) units.push_back(content_of(die));
        }
    }
    std::ranges::copy(split_units_.type_units(), std::back_inserter(units));
    return units;
}

const Units& DebugInfo::units() {
    if (units_.empty()) units_.emplace_back(units_in(dwarf_, shared_dwarf_));
    return units_.front();
}

Units DebugInfo::units_of_new_handle() {
    Dwarf *own = sections_.open(), *shared = shared_sections_ ? shared_sections_->open() : nullptr;
    if (shared != nullptr) dwarf_setalt(own, shared);
    return Units(units_in(own, shared));
}

// For split units, the size of their files stands in.
uint64_t DebugInfo::size_of_entries() {
    uint64_t size = sections_["info"].size() + sections_["types"].size();
    if (shared_sections_) size += (*shared_sections_)["info"].size();
    for (const std::string& path : split_units_.paths_tried()) {
        std::error_code missing;
        if (const uint64_t more = std::filesystem::file_size(path, missing); !missing) size += more;
    }
    return size;
}

// libdw fills a handle's caches without locks, so each thread gets a handle of its own on the same sections.
// Split units have only one handle.
void DebugInfo::read_units(std::string_view activity,
                           const std::function<void(const Units& units, const NextUnit& next)>& read) {
    constexpr unsigned most_handles = 16;  // each has a record for every unit
    const uint32_t count = units().size();
    const bool is_shared_out = skeletons_.empty() && size_of_entries() >= large_dwarf_size;
    const unsigned threads = is_shared_out ? std::min({usable_cores(), most_handles, count}) : 1;
    while (units_.size() < threads) units_.push_back(units_of_new_handle());
    std::atomic<uint32_t> taken = 0;
    std::vector<std::function<void()>> tasks;
    tasks.reserve(threads);
    for (unsigned thread = 0; thread < threads; thread++) {
        tasks.emplace_back([&, thread] {
            read(units_[thread], [&]() -> std::optional<uint32_t> {
                const uint32_t unit = taken++;
                if (unit >= count) return std::nullopt;
                if (thread == 0) show_progress(activity, static_cast<double>(unit) / count);
                return unit;
            });
        });
    }
    run_together(tasks);
}

const TableSource& DebugInfo::table_source() {
    if (!table_source_) {
        units();  // finds the files of split units
        table_source_ =
            size_of_entries() >= large_dwarf_size ? table_source_of(file_, other_paths()) : TableSource();
        // A file that cannot be read just now leaves its units out, which shifts the others' numbers.
        table_source_->version += fmt::format("\n{} {}", units().size(), split_units_.problem());
    }
    return *table_source_;
}

Tables DebugInfo::cached(std::string_view kind, const std::function<Tables()>& compute) {
    return cached_tables(kind, table_source(), compute);
}

LazyTables& DebugInfo::lazily_cached(const std::string& kind) {
    return lazy_tables_.try_emplace(kind, kind, table_source()).first->second;
}

const ScopeIndex& DebugInfo::scopes() { return scopes_ ? *scopes_ : scopes_.emplace(*this); }

Dwarf_Files* DebugInfo::files_of(Dwarf_Die unit) {
    unit = split_units_.skeleton_of(unit).value_or(unit);
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(&unit, &files, nullptr);
    return files;
}

std::string_view DebugInfo::file_of(Dwarf_Die die) {
    Dwarf_Die unit;
    const auto number = number_of(die, DW_AT_decl_file);
    const char* file = number && dwarf_diecu(&die, &unit, nullptr, nullptr) != nullptr
                           ? dwarf_filesrc(files_of(unit), *number, nullptr, nullptr)
                           : nullptr;
    return file != nullptr ? file : "";
}

std::vector<Dwarf_Die> DebugInfo::calls_at(uint64_t address) {
    const std::optional<Dwarf_Die> unit = unit_at(address);
    const auto function = unit ? scopes().function_at(content_of(*unit), address) : std::nullopt;
    if (!function) return {};
    std::vector<Dwarf_Die> calls{*function};
    add_inlined_calls(*function, address, calls);
    return calls;
}

// libdw decodes and sorts all of a unit's lines to give one, so the frames are cached.
std::vector<SourceFrame> DebugInfo::frames_at(uint64_t address) {
    const auto read = [&] { return text_of(read_frames_at(address)); };
    return frames_in(as_text(lazily_cached("frames").rows<char>(address, read)));
}

std::vector<SourceFrame> DebugInfo::read_frames_at(uint64_t address) {
    std::optional<Dwarf_Die> unit = unit_at(address);
    if (!unit) return {};
    Dwarf_Die content = content_of(*unit);
    const std::vector<Dwarf_Die> calls = calls_at(address);
    // The line may belong to an inlined function that cannot be named.
    if (calls.empty() && (content.addr != unit->addr || dwarf_haschildren(&content) != 1)) return {};

    std::vector<SourceFrame> frames(std::max<size_t>(calls.size(), 1));
    int line = 0;
    Dwarf_Line* row = dwarf_getsrc_die(&*unit, address);
    if (dwarf_lineno(row, &line) == 0) set_position(frames[0], dwarf_linesrc(row, nullptr, nullptr), line);
    Dwarf_Files* files = files_of(*unit);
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

std::optional<Dwarf_Die> DebugInfo::scope_of(Dwarf_Die die) {
    const std::optional<Dwarf_Die> scope = scopes().scope_of(declaration_of(behind_stub(die)));
    return scope ? std::optional(behind_stub(*scope)) : std::nullopt;
}

// GCC makes one type unit of the nameless structures that have the same members. They cannot be told apart,
// so they get all of their names.
void DebugInfo::find_aliases_of_type_units() {
    std::unordered_map<const void*, std::map<uint64_t, std::string_view>> by_line;
    auto& aliases = aliases_of_type_units_.emplace();
    for (const Dwarf_Die unit : units().all()) {
        for_children(unit, [&](Dwarf_Die child) {
            const auto named = tag_of(child) == DW_TAG_typedef ? linked(child, DW_AT_type) : std::nullopt;
            if (!named) return;
            const Dwarf_Die type = behind_stub(*named);
            const std::string_view name = own_name(child);
            auto& names = by_line[type.addr];
            const bool is_known =
                std::ranges::any_of(names, [&](const auto& each) { return each.second == name; });
            if (is_known || (!names.empty() && !own_name(type).empty()) ||
                !names.try_emplace(number_of(child, DW_AT_decl_line).value_or(0), name).second)
                return;
            aliases[type.addr].append(names.size() > 1 ? " or " : "").append(name);
        });
    }
}

std::string_view DebugInfo::alias_of(Dwarf_Die record) {
    uint8_t unit_type = 0;
    dwarf_cu_info(record.cu, nullptr, &unit_type, nullptr, nullptr, nullptr, nullptr, nullptr);
    if (unit_type != DW_UT_type) {
        const std::optional<Dwarf_Die> alias = scopes().typedef_of(record);
        return alias ? own_name(*alias) : "";
    }
    if (!aliases_of_type_units_) find_aliases_of_type_units();
    const auto alias = aliases_of_type_units_->find(record.addr);
    return alias != aliases_of_type_units_->end() ? std::string_view(alias->second) : "";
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
        const std::string name = std::string(own_name(*scope)) + arguments_of(*scope);
        if ((tag_of(*scope) == DW_TAG_namespace && name.empty()) ||
            name.find("(anonymous namespace)") != std::string::npos)
            return true;
    }
    return false;
}

// Empty unless its name lacks them.
const std::string& DebugInfo::arguments_of(Dwarf_Die die) {
    static const std::string nothing;
    constexpr size_t longest = 1 << 16;
    const int tag = tag_of(die);
    if ((!is_record(tag) && tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine) ||
        spelling_depth_ > deepest_nesting)
        return nothing;
    die = is_record(tag) ? behind_stub(die) : declaration_of(die);
    const auto [entry, is_new] = arguments_.try_emplace(die.addr);
    std::string& arguments = entry->second;
    if (!is_new || !lacks_arguments(die)) return arguments;
    spelling_depth_++;
    arguments = spelled_arguments(die, [this](Dwarf_Die type) { return written_name_of(type); });
    spelling_depth_--;
    // Each level of nesting can double a name.
    if (arguments.size() > longest) arguments = fmt::format("<{:x}>", std::hash<std::string>()(arguments));
    return arguments;
}

// As the compiler writes it among a template's arguments, where a local class has no function in front.
std::string DebugInfo::written_name_of(Dwarf_Die type) {
    std::string name;
    std::optional<Dwarf_Die> scope = type;
    for (int depth = 0; scope && depth < longest_chain && tag_of(*scope) != DW_TAG_subprogram;
         depth++, scope = scope_of(*scope)) {
        std::string own(own_name(*scope));
        if (own.empty())
            own = tag_of(*scope) == DW_TAG_namespace ? "(anonymous namespace)" : alias_of(*scope);
        name.insert(0, own + arguments_of(*scope) + (depth > 0 ? "::" : ""));
    }
    return name;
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
    const std::string own = std::string(own_name(die)) + arguments_of(die);
    if (own.empty() && tag == DW_TAG_namespace) return name;
    if (own.empty() && depth == 0 && !is_record(tag)) return "";
    return tidy_name((name.empty() ? "" : name + "::") + (own.empty() ? "{unnamed}" : own));
}

}  // namespace mi
