// Separate debug files are sought where GDB seeks them. A name never suffices: each candidate must have the
// right build id or checksum.
#include "symbols/elf/module_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "support/descriptor.h"
#include "support/messages.h"
#include "support/text.h"
#include "symbols/elf/debuginfod.h"
#include "symbols/elf/plumbing.h"

namespace mi {
namespace {

using Paths = std::vector<std::string>;

std::unique_ptr<ElfFile> first_that(const Paths& candidates,
                                    const std::function<bool(const ElfFile&)>& fits) {
    for (const std::string& path : candidates) {
        if (auto file = ElfFile::open(path); file && fits(*file)) return file;
    }
    return nullptr;
}

std::string directory_of(const std::string& path) {
    return path.substr(0, path.size() - base_name(path).size());
}

Paths debug_roots(const SymbolPaths& paths) {
    Paths roots = paths.debug_dirs;
    roots.push_back(paths.sysroot + "/usr/lib/debug");
    return roots;
}

Paths by_build_id(const std::string& id, const SymbolPaths& paths) {
    Paths candidates;
    if (id.size() <= 2) return candidates;
    for (const std::string& root : debug_roots(paths)) {
        candidates.push_back(fmt::format("{}/.build-id/{}/{}.debug", root, id.substr(0, 2), id.substr(2)));
    }
    return candidates;
}

void add_by_name(std::string_view name, const Module& module, const SymbolPaths& paths, Paths& candidates) {
    const std::string home = directory_of(module.path);
    candidates.push_back(fmt::format("{}{}{}", paths.sysroot, home, name));
    candidates.push_back(fmt::format("{}{}.debug/{}", paths.sysroot, home, name));
    for (const std::string& root : debug_roots(paths)) {
        candidates.push_back(fmt::format("{}/{}{}", root, home, name));
        candidates.push_back(fmt::format("{}/{}", root, name));
    }
}

std::unique_ptr<ElfFile> download(const std::string& build_id) {
    const std::string path = fetch_debug_file(build_id);
    if (path.empty()) return nullptr;
    return first_that({path}, [&build_id](const ElfFile& file) { return file.build_id() == build_id; });
}

// Of the first candidate that exists. Only a file whose name says that it is for this module is to blame.
std::string why_unfit(const Paths& candidates, const std::function<bool(const ElfFile&)>& fits) {
    for (const std::string& path : candidates) {
        const std::unique_ptr<ElfFile> file = ElfFile::open(path);
        if (std::string fault = fault_of(path, file.get()); !fault.empty()) return fault;
        if (file && file->has_dwarf() && !fits(*file)) return path + " is from another build";
    }
    return "";
}

void find_debug_file(const Module& module, const SymbolPaths& paths, ModuleFiles& files) {
    const ElfFile* binary = files.binary.get();
    const auto link = binary != nullptr ? binary->debug_link() : std::nullopt;
    Paths named = by_build_id(module.build_id, paths);
    if (link) add_by_name(link->name, module, paths, named);
    add_by_name(fmt::format("{}.debug", base_name(module.path)), module, paths, named);
    Paths candidates = named;
    add_by_name(base_name(module.path), module, paths, candidates);  // a copy that was not stripped
    const auto fits = [&](const ElfFile& file) {
        if ((binary != nullptr && file.path() == binary->path()) || file.is_truncated()) return false;
        return module.build_id.empty() ? link && file.crc() == link->crc : file.build_id() == module.build_id;
    };
    files.debug = first_that(candidates, [&](const ElfFile& file) { return file.has_dwarf() && fits(file); });
    if (!files.debug && !is_runtime_module(module.path)) files.debug = download(module.build_id);
    if (files.debug) return;
    if (binary != nullptr) files.fault = fault_of(binary->path(), binary);
    if (files.fault.empty()) files.fault = why_unfit(named, fits);
    // A stripped copy has the same build id. It is the last resort, as it may still have symbols.
    files.debug = first_that(candidates, fits);
}

}  // namespace

ModuleFiles find_module_files(const Module& module, const SymbolPaths& paths) {
    ModuleFiles files;
    if (module.build_id.empty() && !module.checksum) {
        files.problem = "has no build id, so its file cannot be verified";
        return files;
    }
    Paths candidates{paths.sysroot + module.path};
    for (const std::string& dir : paths.debug_dirs) {
        candidates.push_back(fmt::format("{}/{}", dir, base_name(module.path)));
    }
    const auto fits = [&module](const ElfFile& file) {
        return module.build_id.empty() ? file.checksum() == module.checksum
                                       : file.build_id() == module.build_id;
    };
    files.binary =
        first_that(candidates, [&](const ElfFile& file) { return !file.is_truncated() && fits(file); });
    if (!files.binary) files.binary = first_that(candidates, fits);
    if (!files.binary || !files.binary->has_dwarf() || files.binary->is_truncated())
        find_debug_file(module, paths, files);
    if (!files.binary && !files.debug) {
        const std::unique_ptr<ElfFile> other = ElfFile::open(candidates[0]);
        files.problem = !other                  ? "cannot be read"
                        : other->is_truncated() ? "is truncated"
                                                : "has changed since the snapshot";
    }
    return files;
}

SplitSearch::SplitSearch(const Module& module, const ModuleFiles& files, const SymbolPaths& paths)
    : sysroot_(paths.sysroot) {
    add_by_name(fmt::format("{}.dwp", base_name(module.path)), module, paths, packages_);
    for (const ElfFile* file : {files.binary.get(), files.debug.get()}) {
        if (file == nullptr) continue;
        packages_.push_back(file->path() + ".dwp");
        if (file->path().ends_with(".debug"))
            packages_.push_back(file->path().substr(0, file->path().rfind('.')) + ".dwp");
        folders_.push_back(directory_of(file->path()));
    }
    // Build systems often put programs in a folder of their own, beside that of the objects.
    folders_.push_back(directory_of(paths.sysroot + module.path) + "../");
    for (const std::string& dir : paths.debug_dirs) folders_.push_back(dir + '/');
}

// A tree may have moved, or been built with -fdebug-prefix-map. So each tail of the path is tried in each
// folder.
std::vector<std::string> SplitSearch::paths_for(const std::string& recorded) const {
    Paths candidates = packages_;
    if (recorded.starts_with('/')) candidates.push_back(sysroot_ + recorded);
    for (const std::string& folder : folders_) {
        for (size_t at = 0; (at = recorded.find_first_not_of('/', at)) != std::string::npos;
             at = recorded.find('/', at)) {
            if (recorded.compare(at, 2, "./") != 0) candidates.push_back(folder + recorded.substr(at));
        }
    }
    return candidates;
}

std::unique_ptr<ElfFile> find_shared_debug_file(const ElfFile& owner, const std::string& name,
                                                const std::string& build_id, const SymbolPaths& paths) {
    constexpr std::string_view usual_root = "/usr/lib/debug";
    Paths candidates = by_build_id(build_id, paths);
    candidates.push_back((name.starts_with('/') ? paths.sysroot : directory_of(owner.path())) + name);
    for (const std::string& dir : paths.debug_dirs) {
        if (name.starts_with(usual_root)) candidates.push_back(dir + name.substr(usual_root.size()));
        candidates.push_back(fmt::format("{}/{}", dir, base_name(name)));
    }
    auto file = first_that(candidates, [&build_id](const ElfFile& each) {
        return each.build_id() == build_id && !each.is_truncated();
    });
    return file ? std::move(file) : download(build_id);
}

}  // namespace mi
