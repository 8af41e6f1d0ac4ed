// Separate debug files are sought where GDB seeks them. A name never suffices: each candidate must have the
// right build id or checksum.
#include "symbols/module_files.h"

#include <elfutils/debuginfod.h>
#include <fmt/core.h>

#include <functional>

#include "support/descriptor.h"
#include "support/messages.h"
#include "support/text.h"
#include "symbols/plumbing.h"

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

// The client asks only the servers that the user has named in DEBUGINFOD_URLS, and keeps what it gets.
std::unique_ptr<ElfFile> download(const std::string& build_id) {
    const char* servers = std::getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (servers == nullptr || *servers == '\0' || build_id.empty()) return nullptr;
    show_progress("Asking debuginfod");
    const std::unique_ptr<debuginfod_client, decltype(&debuginfod_end)> client(debuginfod_begin(),
                                                                               &debuginfod_end);
    char* path = nullptr;
    const auto* id = reinterpret_cast<const unsigned char*>(build_id.c_str());
    if (!client || !Descriptor(debuginfod_find_debuginfo(client.get(), id, 0, &path))) return nullptr;
    const std::unique_ptr<char, decltype(&std::free)> owned(path, &std::free);
    return first_that({path}, [&build_id](const ElfFile& file) { return file.build_id() == build_id; });
}

std::unique_ptr<ElfFile> find_debug_file(const Module& module, const ElfFile* binary,
                                         const SymbolPaths& paths) {
    const auto link = binary != nullptr ? binary->debug_link() : std::nullopt;
    Paths candidates = by_build_id(module.build_id, paths);
    if (link) add_by_name(link->name, module, paths, candidates);
    add_by_name(fmt::format("{}.debug", base_name(module.path)), module, paths, candidates);
    add_by_name(base_name(module.path), module, paths, candidates);  // a copy that was not stripped
    const auto fits = [&](const ElfFile& file) {
        if (binary != nullptr && file.path() == binary->path()) return false;
        return module.build_id.empty() ? link && file.crc() == link->crc : file.build_id() == module.build_id;
    };
    // A stripped copy has the same build id. It is the last resort, as it may still have symbols.
    auto found = first_that(candidates, [&](const ElfFile& file) { return file.has_dwarf() && fits(file); });
    if (!found && !is_runtime_module(module.path)) found = download(module.build_id);
    return found ? std::move(found) : first_that(candidates, fits);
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
    files.binary = first_that(candidates, [&module](const ElfFile& file) {
        return module.build_id.empty() ? file.checksum() == module.checksum
                                       : file.build_id() == module.build_id;
    });
    if (!files.binary || !files.binary->has_dwarf())
        files.debug = find_debug_file(module, files.binary.get(), paths);
    if (!files.binary && !files.debug) {
        files.problem = ElfFile::open(candidates[0]) ? "has changed since the snapshot" : "cannot be read";
    }
    return files;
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
    auto file =
        first_that(candidates, [&build_id](const ElfFile& each) { return each.build_id() == build_id; });
    return file ? std::move(file) : download(build_id);
}

}  // namespace mi
