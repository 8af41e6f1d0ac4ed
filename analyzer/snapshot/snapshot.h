// A snapshot in memory, as docs/snapshot-format.md describes it. The reader has checked every id and
// range, so users of these types need not.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "format/schema.h"
#include "snapshot/arena.h"
#include "snapshot/history.h"
#include "snapshot/hooked.h"
#include "snapshot/occupancy.h"
#include "snapshot/record.h"
#include "support/address.h"
#include "support/packed_numbers.h"

namespace mi {

using StackId = uint32_t;  // the innermost frame; 0 for an unknown stack
using ClassId = uint32_t;  // 0 for none
using ModuleId = uint32_t;
using ThreadId = uint32_t;

struct Process {
    std::string program;
    std::string run;
    std::string trigger;
    uint64_t pid = 0;
    uint64_t number = 0;
    uint64_t epoch = 0;
    uint64_t time_ms = 0;
    std::string label = {};  // given to mi_hook_snapshot
    std::string name = {};   // given to mi_hook_process
    bool has_contents = false;

    bool is_from_core() const { return trigger == "core"; }
    bool is_attached() const { return trigger == "attach"; }
    bool is_from_outside() const { return is_attached() || is_from_core(); }
};

// One of the processes in a snapshot.
struct JoinedProcess {
    Process process;
    ModuleId first_module = 0;
    ThreadId first_thread = 0;

    // What to call it.
    std::string title() const;
};

struct ResidentMemory {
    uint64_t total = 0;
    uint64_t allocator = 0;
    uint64_t static_data = 0;
    uint64_t stacks = 0;
    uint64_t mappings = 0;
    uint64_t profiler = 0;
    uint64_t files = 0;
    uint64_t shared = 0;
    uint64_t declared = 0;  // objects that lie in no heap block
    uint64_t swapped = 0;   // no part of the total
    uint64_t slab = 0;      // format::long_slab if jemalloc was asked for those
};

// The stack of a thread that has ended, and was neither joined nor detached.
struct UnjoinedThread {
    StackId origin = 0;
    uint64_t size = 0;
    uint64_t resident = 0;
};

// An open memfd or tmpfs file. Its size leaves out what the program has mapped of it.
struct MemoryFile {
    std::string path;
    uint64_t size = 0;
};

struct Module {
    std::string path;
    std::string build_id;
    std::optional<uint64_t> checksum;
    uint64_t base = 0;
    bool main = false;
};

// An address in a module, as in its ELF file and not as loaded.
struct Place {
    ModuleId module = 0;
    uint64_t address = 0;
};

struct StackFrame {
    enum class Kind : uint8_t { code, generated, truncated };
    Place place;  // only for code
    StackId caller = 0;
    Kind kind = Kind::code;
};

struct Class {
    std::string mangled_name;
    Place vtable;
    bool is_glibs = false;    // a GObject class: it has no vtable, and its blocks start with private data
    bool is_counted = false;  // a shared_ptr's control block, whose counts the snapshot has
};

struct Thread {
    struct Frame {
        Place place;
        uint64_t end = 0;
    };
    std::string name;
    uint64_t tid = 0;
    bool main = false;
    bool ended = false;
    bool waits = false;  // in a system call
    std::vector<Frame> frames;
};

// The references of a series of sources, in compressed sparse rows. `from` is a reference's offset in its
// source, and `into` is the offset in the target that it points at.
struct References {
    FlatArray<uint32_t> first;  // source i has the references from first[i] up to first[i + 1]
    FlatArray<ObjectId> target;
    PackedNumbers from;
    PackedNumbers into;

    References() { first.push_back(0); }
    void begin_source() { first.push_back(first.back()); }
    void add(uint64_t from_offset, ObjectId object, uint64_t into_offset) {
        target.push_back(object);
        from.push_back(from_offset);
        into.push_back(into_offset);
        first.back()++;
    }
};

// One column for each property of the objects. Heap blocks come first, then other declared objects, then
// mappings, each by ascending address. "Block" means either of the first two.
struct Objects {
    PackedNumbers address;
    PackedNumbers size;
    PackedNumbers stack;
    PackedNumbers class_id;
    PackedNumbers birth;
    PackedNumbers equal_group;  // shared by blocks of equal size and contents; 0 for none

    ObjectId count() const { return static_cast<ObjectId>(address.size()); }
};

// Properties that only a few blocks have in the file.
struct UnusualBlock {
    ObjectId id = 0;
    uint64_t allocated = 0;
    uint64_t absent = 0;
};

// The buffers of strings that have room to grow.
struct StringBuffers {
    FlatArray<ObjectId> block;  // rising
    PackedNumbers bytes;
};

struct Mapping {
    uint64_t resident = 0;
    bool shared = false;
    bool file = false;
};

struct RootSource {
    enum class Kind : uint8_t {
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
    Kind kind = Kind::global;
    ModuleId module = 0;  // for global and tls
    ThreadId thread = 0;  // for tls, specific, stack and registers
};

struct Gap {
    enum class Kind : uint8_t {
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
    Kind kind = Kind::unreadable;
    uint64_t amount = 0;
    std::string name;
};

// Everything in a snapshot file except its references. It is immutable once it is read.
struct Snapshot {
    std::string path;
    Process process;  // if several are joined: the first process, with the runs of all
    std::vector<JoinedProcess> processes;
    ResidentMemory resident;
    std::vector<Module> modules;
    std::vector<StackFrame> frames{1};  // by StackId
    std::vector<Class> classes{1};      // by ClassId
    std::vector<Thread> threads;
    std::vector<UnjoinedThread> unjoined_threads;
    std::vector<MemoryFile> memory_files;
    format::Allocator allocator = format::Allocator::jemalloc;
    MallocSettings malloc_settings;
    std::vector<Arena> arenas;
    History history;
    std::vector<Gap> gaps;
    std::vector<Record> names;  // none unless it was symbolized

    Hooked hooked;

    Objects objects;
    ObjectId heap_block_count = 0;
    uint64_t total_size = 0;                   // of the blocks
    std::vector<UnusualBlock> unusual_blocks;  // by rising id
    std::vector<Mapping> mappings;             // of the last objects
    StringBuffers strings;
    Occupancy occupancy;
    uint32_t equal_group_count = 0;  // groups are numbered from 1 up to this

    std::vector<RootSource> root_sources;

    // Calls `read` with each of `names`, and puts the file's name into its errors.
    void read_names(const std::function<void(const Record&)>& read) const;

    ObjectId block_count() const { return objects.count() - static_cast<ObjectId>(mappings.size()); }
    const Mapping& mapping(ObjectId id) const { return mappings[id - block_count()]; }
    // Whether it was taken from outside, without libmi.so: by attaching, or from a core. It then has no
    // allocation stacks or times, its sizes are rounded up by glibc, and its blocks were not zeroed.
    bool is_from_outside() const { return allocator == format::Allocator::glibc; }
    // How many bytes at the end of a block the program may not have asked for.
    uint64_t most_rounding(ObjectId block) const {
        return is_from_outside() ? format::most_rounding(objects.size[block]) : 0;
    }
    bool could_have_size(ObjectId block, uint64_t asked) const {
        return objects.size[block] - asked <= most_rounding(block);
    }
    // Throws if there are none. `wanted` is what needs them, such as "--by site".
    void require_stacks(std::string_view wanted) const;
    bool has_contents() const {
        return std::ranges::any_of(processes,
                                   [](const JoinedProcess& each) { return each.process.has_contents; });
    }
    bool is_joined() const { return processes.size() > 1; }
    std::optional<uint32_t> process_named(std::string_view name) const;
    uint32_t process_with_module(ModuleId id) const {
        return std::ranges::upper_bound(processes, id, {}, &JoinedProcess::first_module) - processes.begin() -
               1;
    }
    uint32_t process_with_thread(ThreadId id) const {
        return std::ranges::upper_bound(processes, id, {}, &JoinedProcess::first_thread) - processes.begin() -
               1;
    }
    // Whether the module is a runtime's own, and the agent has described that runtime's objects. Its native
    // memory is then of little interest.
    bool is_described_runtime(ModuleId module) const;
    bool is_allocated_by_described_runtime(ObjectId id) const;

    // The object's size including the declared pieces in it; see Pool.
    uint64_t extent(ObjectId id) const {
        return hooked.pools.empty() ? objects.size[id] : extent_among_pools(id);
    }
    uint64_t extent_among_pools(ObjectId id) const;
    // Neither a pool nor a piece of one, so the call that allocated it tells what it is.
    bool is_plain_block(ObjectId id) const { return id < heap_block_count && extent(id) == objects.size[id]; }
    uint64_t allocated_size(ObjectId block) const;
    // The bytes in use, with the terminator, if the block looks like the buffer of a string that is not full.
    std::optional<uint64_t> string_bytes(ObjectId block) const;
    // The innermost object that holds `address`.
    std::optional<ObjectId> object_at(uint64_t address) const;
};

// The heap's graph is built from these, and then they are freed, since no question needs them.
struct FileReferences {
    References references;       // one source per object
    References root_references;  // one source per root source
    FlatArray<DeclaredEdge> declared_edges;
};

struct StoredBytes;

struct SnapshotFile : Snapshot, FileReferences {
    std::shared_ptr<StoredBytes> contents;  // null if it has none

    uint64_t edge_count() const {
        return declared_edges.size() + hooked.remote_edges.size() + hooked.remote_holds.size();
    }
    uint64_t reference_count() const;
};

}  // namespace mi
