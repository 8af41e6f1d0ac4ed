#include "symbols/elf/symbolizer.h"

#include <fmt/core.h>

#include <filesystem>

#include "support/error.h"
#include "support/file_stamp.h"
#include "support/messages.h"
#include "support/text.h"
#include "symbols/elf/debug_info.h"
#include "symbols/elf/plumbing.h"
#include "symbols/elf/source_names.h"

namespace mi {
namespace {

// A snapshot from another machine may lack a hundred libraries, and the answer should stay on the screen.
constexpr size_t most_warnings = 5;

// A process in a container has its files under a root of its own, for as long as it runs.
SymbolPaths with_root_of_process(SymbolPaths paths, const Snapshot& snapshot) {
    const auto program = std::ranges::find(snapshot.modules, true, &Module::main);
    if (!paths.sysroot.empty() || !snapshot.process.is_attached() || snapshot.is_joined() ||
        program == snapshot.modules.end())
        return paths;
    const std::string process = fmt::format("/proc/{}/", snapshot.process.pid), root = process + "root";
    std::error_code closed;
    if (std::filesystem::equivalent(root + program->path, process + "exe", closed) &&
        !std::filesystem::equivalent(process + "ns/mnt", "/proc/self/ns/mnt", closed)) {
        paths.sysroot = root;
        paths.debug_dirs.emplace_back("/usr/lib/debug");
    }
    return paths;
}

}  // namespace

Symbolizer::Symbolizer(const Snapshot& snapshot, SymbolPaths paths)
    : snapshot_(snapshot),
      paths_(with_root_of_process(std::move(paths), snapshot)),
      modules_(snapshot.modules.size()) {
    if (!snapshot.names.empty()) load_stored();
}

Symbolizer::~Symbolizer() = default;

std::string Symbolizer::module_name(ModuleId module) const {
    const Module& entry = snapshot_.modules[module];
    if (!entry.main) return std::string(base_name(entry.path));
    return snapshot_.processes[snapshot_.process_with_module(module)].process.program;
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
    if (!opened.files.problem.empty()) {
        opened.problem = path + " " + opened.files.problem;
        warn(module, *opened.problem + "; offsets stand for its names (see --sysroot, --debug-dir)");
    } else if (!opened.files.fault.empty()) {
        note_problem(module, opened.files.fault);
    }
    opened.set_symbols(best_symbols(module));
    return opened;
}

void Symbolizer::warn(ModuleId module, const std::string& message) {
    const std::string& path = snapshot_.modules[module].path;
    if (std::ranges::count(warned_paths_, path) > 0 || warned_paths_.size() > most_warnings) return;
    warned_paths_.push_back(path);
    warn_once(warned_paths_.size() > most_warnings ? "more modules have no matching file" : message);
}

void Symbolizer::note_problem(ModuleId module, const std::string& problem) {
    modules_[module]->problem = problem;
    // The run-time libraries' DWARF is not used.
    if (!problem.empty() && !is_runtime_module(snapshot_.modules[module].path))
        warn(module, fmt::format("{}; {} lacks types or names", problem, module_name(module)));
}

const std::string& Symbolizer::problem_of(ModuleId id) {
    OpenModule& module = open(id);
    if (!module.problem) {
        DebugInfo* info = is_runtime_module(snapshot_.modules[id].path) ? nullptr : debug_info(id);
        if (!module.problem) note_problem(id, info != nullptr ? info->problem() : "");
    }
    return *module.problem;
}

std::string Symbolizer::why_untyped(Place place) {
    if (is_runtime_module(snapshot_.modules[place.module].path)) return "";
    DebugInfo* info = debug_info(place.module);
    if (info == nullptr) return open(place.module).stored_untyped[place.address];
    if (const auto source = info->source_without_types(place.address))
        return source->empty() ? "" : *source + " has only lines and no types, as with -g1";
    const std::string function = function_at(place).function;
    return (function.empty() ? place_name(place) : function) + " has no debug information";
}

std::vector<Symbol> Symbolizer::best_symbols(ModuleId id) {
    const ModuleFiles& files = modules_[id]->files;
    const auto first_of = [&files](ElfFile::Table table) {
        std::vector<Symbol> symbols;
        for (const ElfFile* file : {files.debug.get(), files.binary.get()}) {
            if (symbols.empty() && file != nullptr) symbols = file->symbols(table);
        }
        return symbols;
    };
    if (auto full = first_of(ElfFile::Table::full); !full.empty()) return full;
    std::vector<Symbol> symbols = first_of(ElfFile::Table::dynamic);
    std::unique_ptr<ElfFile>& embedded = modules_[id]->embedded_symbols;
    try {
        if (files.binary) embedded = files.binary->embedded_symbol_file();
    } catch (const Error& error) {
        note_problem(id, error.what());
    }
    if (embedded) std::ranges::copy(embedded->symbols(ElfFile::Table::full), std::back_inserter(symbols));
    return symbols;
}

void Symbolizer::OpenModule::set_symbols(const std::vector<Symbol>& symbols) {
    for (size_t kind = 0; kind < std::size(tables); kind++)
        tables[kind] = SymbolTable(symbols, static_cast<Symbol::Kind>(kind));
}

std::optional<SymbolSources> Symbolizer::sources() {
    SymbolSources sources;
    sources.other_paths = found_paths_;
    for (ModuleId module = 0; module < modules_.size(); module++) {
        if (!modules_[module]) continue;
        OpenModule& opened = *modules_[module];
        sources.modules.push_back(module);
        // DWARF that the analysis had no use for stays unread.
        sources.problems.push_back(opened.debug_info ? std::optional(problem_of(module)) : std::nullopt);
        if (opened.is_dwarf_unreadable) return std::nullopt;
        if (opened.debug_info)
            std::ranges::move(opened.debug_info->other_paths(), std::back_inserter(sources.other_paths));
    }
    auto& paths = sources.other_paths;
    std::ranges::sort(paths);
    paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
    sources.stamps = stamps_of(sources);
    return sources;
}

std::string Symbolizer::stamps_of(const SymbolSources& sources) {
    std::string stamps;
    for (const ModuleId module : sources.modules) {
        for (const ElfFile* file : {open(module).files.binary.get(), open(module).files.debug.get()})
            stamps += file != nullptr ? file_stamp(file->path()) : "none\n";
    }
    for (const std::string& path : sources.other_paths) stamps += file_stamp(path) + ',';
    return stamps;
}

bool Symbolizer::finds(const SymbolSources& sources) {
    if (stamps_of(sources) != sources.stamps) return false;
    found_paths_ = sources.other_paths;
    for (size_t index = 0; index < sources.modules.size(); index++) {
        if (const auto& problem = sources.problems[index]) note_problem(sources.modules[index], *problem);
    }
    return true;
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
        if (module.debug_info || module.is_dwarf_unreadable || file == nullptr || !file->has_dwarf())
            continue;
        try {
            module.debug_info = std::make_unique<DebugInfo>(
                *file, SplitSearch(snapshot_.modules[id], module.files, paths_), paths_);
        } catch (const Error& error) {
            module.is_dwarf_unreadable = true;
            note_problem(id, error.what());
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
