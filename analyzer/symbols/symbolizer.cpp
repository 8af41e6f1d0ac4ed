#include "symbols/symbolizer.h"

#include <fmt/core.h>

#include "support/file_stamp.h"
#include "support/messages.h"
#include "support/text.h"
#include "symbols/debug_info.h"
#include "symbols/source_names.h"

namespace mi {
namespace {

// A snapshot from another machine may lack a hundred libraries, and the answer should stay on the screen.
constexpr size_t most_warnings = 5;

std::vector<Symbol> best_symbols(const ModuleFiles& files) {
    for (const auto table : {ElfFile::Table::full, ElfFile::Table::dynamic}) {
        for (const ElfFile* file : {files.debug.get(), files.binary.get()}) {
            if (file == nullptr) continue;
            if (auto symbols = file->symbols(table); !symbols.empty()) return symbols;
        }
    }
    return {};
}

}  // namespace

Symbolizer::Symbolizer(const Snapshot& snapshot, SymbolPaths paths)
    : snapshot_(snapshot), paths_(std::move(paths)), modules_(snapshot.modules.size()) {
    if (!snapshot.names.empty()) load_stored();
}

Symbolizer::~Symbolizer() = default;

std::string Symbolizer::module_name(ModuleId module) const {
    const Module& entry = snapshot_.modules[module];
    if (!entry.main) return std::string(base_name(entry.path));
    return snapshot_.members[snapshot_.member_with_module(module)].process.program;
}

std::string Symbolizer::place_name(Place place) const {
    return fmt::format("{}+{:#x}", module_name(place.module), place.address);
}

Symbolizer::OpenModule& Symbolizer::open(ModuleId module) {
    if (modules_[module]) return *modules_[module];
    OpenModule& opened = *(modules_[module] = std::make_unique<OpenModule>());
    const std::string& path = snapshot_.modules[module].path;
    if (path == "[vdso]") return opened;

    opened.files = find_module_files(snapshot_.modules[module], paths_);
    const bool warned = std::ranges::find(warned_paths_, path) != warned_paths_.end();
    if (!opened.files.problem.empty() && !warned && warned_paths_.size() <= most_warnings) {
        warned_paths_.push_back(path);
        warn_once(warned_paths_.size() > most_warnings
                      ? "more modules have no matching file"
                      : fmt::format("{} {}; offsets stand for its names (see --sysroot, --debug-dir)", path,
                                    opened.files.problem));
    }
    opened.set_symbols(best_symbols(opened.files));
    return opened;
}

void Symbolizer::OpenModule::set_symbols(const std::vector<Symbol>& symbols) {
    for (size_t kind = 0; kind < std::size(tables); kind++)
        tables[kind] = SymbolTable(symbols, static_cast<Symbol::Kind>(kind));
}

std::optional<SymbolSources> Symbolizer::sources() {
    SymbolSources sources;
    for (ModuleId module = 0; module < modules_.size(); module++) {
        if (!modules_[module]) continue;
        sources.modules.push_back(module);
        DebugInfo* info = modules_[module]->debug_info.get();
        if (info == nullptr) continue;
        if (!info->is_readable()) return std::nullopt;
        if (info->shared_file() != nullptr) sources.shared_files.push_back(info->shared_file()->path());
        if (!info->split_units_found().empty()) sources.split_modules.push_back(module);
    }
    sources.stamps = stamps_of(sources);
    return sources;
}

std::string Symbolizer::stamps_of(const SymbolSources& sources) {
    std::string stamps;
    for (const ModuleId module : sources.modules) {
        for (const ElfFile* file : {open(module).files.binary.get(), open(module).files.debug.get()})
            stamps += file != nullptr ? file_stamp(file->path()) : "none\n";
    }
    for (const std::string& path : sources.shared_files) stamps += file_stamp(path);
    for (const ModuleId module : sources.split_modules) {
        if (DebugInfo* info = debug_info(module)) stamps += info->split_units_found();
    }
    return stamps;
}

bool Symbolizer::has_debug_info(ModuleId id) {
    const OpenModule& module = open(id);
    return module.had_debug_info || (module.files.debug && module.files.debug->has_dwarf()) ||
           (module.files.binary && module.files.binary->has_dwarf());
}

const SymbolTable& Symbolizer::symbols(ModuleId module, Symbol::Kind kind) {
    return open(module).tables[static_cast<size_t>(kind)];
}

SourceFrame Symbolizer::function_at(Place place) {
    SourceFrame frame;
    const Symbol* symbol = symbols(place.module, Symbol::Kind::function).covering(place.address);
    frame.function =
        symbol != nullptr ? source_name(symbol->name) : open(place.module).stored_functions[place.address];
    return frame;
}

DebugInfo* Symbolizer::debug_info(ModuleId id) {
    OpenModule& module = open(id);
    for (const ElfFile* file : {module.files.debug.get(), module.files.binary.get()}) {
        if (!module.debug_info && file != nullptr && file->has_dwarf()) {
            module.debug_info = std::make_unique<DebugInfo>(*file, paths_);
        }
    }
    return module.debug_info.get();
}

const std::vector<SourceFrame>& Symbolizer::frames_at(Place place) {
    OpenModule& module = open(place.module);
    std::vector<SourceFrame>& frames = module.frames[place.address];
    if (!frames.empty()) return frames;

    if (DebugInfo* info = debug_info(place.module)) frames = info->frames_at(place.address);
    if (frames.empty()) frames.emplace_back();
    if (frames.back().function.empty()) frames.back().function = function_at(place).function;
    return frames;
}

}  // namespace mi
