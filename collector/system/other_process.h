// mi-scan shows another process's memory at that process's addresses. The functions that tell what is mapped
// and loaded must then answer for that process, and not for the caller's.
#pragma once

#include <span>

#include "system/module_search.h"

namespace mi::system {

class OtherProcess {
public:
    virtual bool is_readable(uintptr_t address) const = 0;
    virtual FoundModule find_module(uintptr_t address) const = 0;
    // In the loader's order.
    virtual std::span<const link_map* const> modules() const = 0;

protected:
    ~OtherProcess() = default;
};

// Always null in libmi.so.
inline constinit const OtherProcess* other_process = nullptr;

}  // namespace mi::system
