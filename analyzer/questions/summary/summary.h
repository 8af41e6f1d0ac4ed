#pragma once

#include "questions/common/answer.h"
#include "questions/summary/categories.h"
#include "questions/summary/suspects.h"

namespace mi {

// Parts of the resident size. They add up to it.
struct ResidentParts {
    uint64_t live = 0;
    uint64_t leaked = 0;
    uint64_t allocator = 0;  // slack, free pages and bookkeeping
    uint64_t static_data = 0;
    uint64_t stacks = 0;
    uint64_t mappings = 0;
    uint64_t shared = 0;
    uint64_t profiler = 0;
    uint64_t files = 0;
    uint64_t unexplained = 0;
};

struct AllocatorFigures {
    format::Allocator name = format::Allocator::jemalloc;
    // What is freed but in memory, and the part of it that malloc_trim(0) would return. For jemalloc they are
    // estimates.
    uint64_t free = 0, trimmable = 0;
    bool stands_in_for_glibc = false;
    // Only for glibc:
    std::vector<Arena> arenas;
    MallocSettings settings;
};

struct Summary {
    Process process;
    std::vector<JoinedProcess> processes;
    Amount heap;
    Amount live;
    Amount unreachable;
    Amount doubted;              // the part of `live` that is possibly leaked
    uint64_t typed = 0;          // bytes of `heap`
    std::string untyped_module;  // without debug information, and the source of most untyped bytes
    std::string untyped_field;   // the field that leads to most untyped bytes, if a tenth or more is untyped
    std::string untyped_fault;   // a sentence about debug information that is unreadable or has no types
    std::string unsure_class;    // its objects may only start with a member of that class
    uint64_t untyped_in_runtime = 0;  // allocated by the C and C++ libraries for themselves
    uint64_t untyped_in_pools = 0;    // the undeclared bytes of pools
    uint64_t slack = 0;               // allocated beyond the blocks' sizes, resident or not
    uint64_t resident = 0;
    ResidentParts parts;
    AllocatorFigures allocator;
    Amount unjoined;  // the part of the stacks that ended threads keep
    // These two are no part of the resident size.
    uint64_t swapped = 0;
    Amount memory_files;
    std::vector<Category> categories;
    SharedValues shared_values;
    std::map<std::string, uint64_t> misuse;  // of the hooks, by format::misuse_names
    TopHolders holders;
    std::vector<std::string> suspects;
    std::optional<Accumulation> accumulation;  // of the top holder
};

Summary summarize(Heap& heap, Names& names, size_t holder_limit);

void write_text(const Summary& summary, const Context& context, Screen& screen);
Json json_of(const Summary& summary);

}  // namespace mi
