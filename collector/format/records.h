// What a snapshot says, as plain values. docs/snapshot-format.md gives the meanings.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "system/range.h"

namespace mi::format {

using ObjectId = uint32_t;

struct ProcessRecord {
    std::string_view program;
    uint64_t pid, run, number, epoch, time_ms;
    std::string_view trigger;
};

struct MemoryRecord {
    uint64_t resident, allocator, static_data, stacks, mappings, profiler, files, shared;
};

struct ModuleRecord {
    std::string_view path;
    uintptr_t base;
    std::string_view build_id;
    std::optional<uint64_t> checksum;
    bool main, unloaded;
};

struct Place {
    uint32_t module;
    uintptr_t offset;
};

enum class FrameKind { code, generated, truncated };

struct BlockRecord {
    uintptr_t address;
    uint64_t size, allocated, absent;
    uint32_t stack, birth, class_id, equal_group;
    uint64_t string_bytes;
};

struct MappingRecord {
    system::Range range;
    uint64_t resident;
    uint32_t stack;
    bool shared, file;
};

struct ThreadRecord {
    uint64_t tid;
    std::string_view name;
    bool main, ended;
};

enum class RootKind { global, tls, specific, stack, registers, loader };

struct RootRecord {
    RootKind kind;
    std::optional<uint32_t> module = std::nullopt;
    std::optional<uint32_t> thread = std::nullopt;
};

enum class GapKind { own_allocator, sanitizer, unreadable, running_threads, overrun };

struct GapRecord {
    GapKind kind;
    uint64_t amount = 0;
    std::string_view name = {};
};

}  // namespace mi::format
