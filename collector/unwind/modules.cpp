#include "unwind/modules.h"

#include <cstring>

#include "system/chunked_table.h"
#include "system/text.h"

namespace mi::unwind {
namespace {

constinit system::ChunkedTable<Module, max_modules, 1024> modules;
constinit std::atomic<ModuleId> count{0};

std::string_view lasting_copy(std::string_view bytes) {
    constexpr size_t chunk_size = size_t{64} << 10;
    static char* next = nullptr;
    static size_t room = 0;
    if (bytes.size() > room) {
        auto* chunk =
            bytes.size() <= chunk_size ? static_cast<char*>(system::map_table(chunk_size)) : nullptr;
        if (chunk == nullptr) return {};
        next = chunk;
        room = chunk_size;
    }
    const std::string_view copy(next, bytes.size());
    next = std::copy(bytes.begin(), bytes.end(), next);
    room -= bytes.size();
    return copy;
}

std::string_view absolute_path(const link_map& loaded) {
    static system::Path path;
    const std::string_view name = loaded.l_name;
    if (name.starts_with('/') || name.find('/') == std::string_view::npos) return name;
    char directory[sizeof path] = "";
    system::call(SYS_getcwd, directory, sizeof directory);
    return path.set(directory, "/", name).view();
}

}  // namespace

ModuleId module_count() { return count.load(std::memory_order_acquire); }
Module& module_record(ModuleId id) { return modules[id]; }

std::optional<ModuleId> find_loaded_module(const link_map* loaded) {
    for (ModuleId id = 0, end = module_count(); id < end; id++) {
        if (modules[id].loaded.load(std::memory_order_relaxed) == loaded) return id;
    }
    return std::nullopt;
}

std::optional<ModuleId> record_module(const link_map& loaded, const system::ElfImage& image) {
    if (const auto known = find_loaded_module(&loaded)) return known;
    const std::string_view path = absolute_path(loaded), build_id = image.build_id();
    const auto is_same_file = [&](const Module& module) {
        return module.loaded == nullptr && !build_id.empty() && module.build_id == build_id &&
               module.path == path;
    };
    ModuleId id = 0;
    while (id < count && !is_same_file(modules[id])) id++;
    Module* module = modules.provide(id);
    if (module == nullptr) return std::nullopt;
    if (id == count) {
        module->path = lasting_copy(path);
        module->build_id = lasting_copy(build_id);
        count = id + 1;
    }
    module->bias = image.bias();
    module->extent = image.extent();
    module->loaded = &loaded;
    return id;
}

}  // namespace mi::unwind
