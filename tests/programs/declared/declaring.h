#pragma once

#include <mi/hooks.h>

#include <utility>

#include "host.h"

inline const void* object(const void* at, const char* type, size_t size, mi_hook_kind kind = MI_HOOK_OBJECT) {
    mi_hook_object(at, mi_hook_type(type, kind), size, size);
    return at;
}

inline const void* object(const char* type, size_t size, mi_hook_kind kind = MI_HOOK_OBJECT) {
    static std::atomic<uint64_t> last_id{0};
    return object(mi_hook_id(++last_id), type, size, kind);
}

inline void refer(const void* from, const char* field, const void* to, mi_hook_hold hold = MI_HOOK_REF) {
    mi_hook_edge(from, field, 0, to, hold);
}

inline const void* rooted(const char* name, const void* to, mi_hook_hold hold = MI_HOOK_REF) {
    mi_hook_root(name, to, hold);
    return to;
}
