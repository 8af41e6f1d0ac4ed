// mi-scan maps another process's memory at that process's own addresses. The functions that tell what is
// mapped and loaded must then answer for that process rather than for mi-scan, and do so through this
// interface.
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
