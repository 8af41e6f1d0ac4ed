// What a snapshot says, as plain values. docs/snapshot-format.md gives the meanings.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "format/estimate.h"
#include "format/schema.h"
#include "system/range.h"

namespace mi::format {

using ObjectId = uint32_t;

struct ProcessRecord {
    std::string_view program;
    uint64_t pid, run, number, epoch, time_ms;
    std::string_view trigger, label, name;
    bool has_contents = false;
};

struct MallocSettings {
    uint64_t mmap_threshold, trim_threshold, arena_max;
};

struct MemoryRecord {
    uint64_t resident, allocator, static_data, stacks, mappings, profiler, files, shared, declared;
    uint64_t swapped, slab;
    Allocator served_by;
    std::optional<MallocSettings> settings;
};

struct ArenaRecord {
    uint64_t threads = 0, used = 0, cached = 0, free = 0, returned = 0, trimmable = 0, top = 0;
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
    uint64_t piece_bytes;
    bool is_heap_block;
    // Numbers in its header that may be a container's length, or its UseCounts.
    struct Number {
        uint32_t offset, value;
    } numbers[2];
    uint8_t number_count;
};

// `type` and `tier` are ids of interned strings, with 0 for none.
struct DeclarationRecord {
    uint32_t type;
    Kind kind;
    uint32_t tier;
    uint64_t unused, serial;
    std::optional<ObjectId> host;
    bool is_scanned, is_copy;
};

struct EdgeSource {
    ObjectId object = 0;
    uint32_t root = 0;  // the id of the root's name; 0 if the source is an object

    bool operator==(const EdgeSource&) const = default;
};

struct EdgeRecord {
    Hold hold;
    uint32_t field;
    uint64_t index;
    uint64_t target = 0;  // an object, or an address in `process`
    uint32_t process = 0;
};

struct LayoutRecord {
    uint32_t type, header, reference, alignment;
    bool is_array;
};

struct FieldRecord {
    uint32_t owner, name, type, offset, size, level;
    bool is_reference;
};

struct CallRecord {
    uint32_t method, from, to, stack;
    uint64_t count;
};

struct MappingRecord {
    system::Range range;
    uint64_t resident;
    uint32_t stack;
    bool shared, file;
};

// Some of a flat table's control bytes.
struct SlotsRecord {
    ObjectId block;
    uint64_t offset, count;
    std::string_view bits;
};

struct ThreadRecord {
    uint64_t tid;
    std::string_view name;
    bool main, ended, waits;
};

enum class RootKind {
    global,
    tls,
    specific,
    stack,
    registers,
    loader,
    overhead,
    epoll,
    timers,
    signal_stacks,
    unjoined
};

struct RootRecord {
    RootKind kind;
    std::optional<uint32_t> module = std::nullopt;
    std::optional<uint32_t> thread = std::nullopt;
};

enum class GapKind {
    own_allocator,
    sanitizer,
    unreadable,
    running_threads,
    overrun,
    unanswered,
    misuse,
    glibc,
    other_heap,
    kernel,
    sleeping_threads,
    inside_malloc,
    unwalked,
    broken_lists,
    missing_module,
};

struct GapRecord {
    GapKind kind;
    uint64_t amount = 0;
    std::string_view name = {};
};

}  // namespace mi::format
