// The modules that stacks have passed through. A record outlives its module, so that old stacks keep their
// names, and is used again when the same file is loaded again. Changes need learning_lock().
#pragma once

#include <link.h>

#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>

#include "system/elf_image.h"

namespace mi::unwind {

using ModuleId = uint32_t;
inline constexpr ModuleId max_modules = 1 << 16;

struct Module {
    std::atomic<const link_map*> loaded;  // null after dlclose
    uintptr_t bias;
    system::Range extent;
    std::string_view path;
    std::string_view build_id;
};

ModuleId module_count();
Module& module_record(ModuleId id);

// Needs no lock.
std::optional<ModuleId> find_loaded_module(const link_map* loaded);

// Empty if the table is full.
std::optional<ModuleId> record_module(const link_map& loaded, const system::ElfImage& image);

}  // namespace mi::unwind
