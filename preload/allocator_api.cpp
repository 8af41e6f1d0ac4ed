#include "allocator_api.h"

#include <new>

#include "heap.h"
#include "ledger/statistics.h"
#include "next.h"
#include "system/dynamic_symbols.h"
#include "system/elf_image.h"
#include "system/linkage.h"
#include "unserved_calls.h"

namespace mi::preload {
namespace {

// The libraries' own versions, for blocks that are not ours.
struct Originals {
    uintptr_t cfree, is_in_heap_region, allocated_size, ownership, property, release;
};
constinit Originals originals{};

template <class Result, class... Arguments>
Result call(uintptr_t function, Arguments... arguments) {
    return system::pointer_to<Result(Arguments...)>(function)(arguments...);
}

// mimalloc's realloc keeps a block of size 0.
void* resize(void* block, size_t size) { return realloc(block, std::max<size_t>(size, 1)); }
void* resize_array(void* block, size_t count, size_t size) {
    return resize(block, product_or_too_much(count, size));
}

void* resize_or_free(void* block, size_t size) {
    void* resized = resize(block, size);
    if (resized == nullptr) free(block);
    return resized;
}

int resize_array_at(void** block, size_t count, size_t size) {
    if (block == nullptr) return errno = EINVAL;
    void* resized = resize_array(*block, count, size);
    if (resized == nullptr) return errno;
    *block = resized;
    return 0;
}

void* expand(void* block, size_t size) { return size <= malloc_usable_size(block) ? block : nullptr; }
size_t good_size(size_t size) { return size; }

void* allocate_aligned(size_t size, size_t alignment) {
    return std::has_single_bit(alignment) ? memalign(alignment, size) : nullptr;
}
void* allocate_aligned_array(size_t count, size_t size, size_t alignment) {
    return allocate_aligned(product_or_too_much(count, size), alignment);
}

char* copy_text_up_to(const char* text, size_t most) {
    if (text == nullptr) return nullptr;
    const size_t length = strnlen(text, most);
    void* copy = ledger::allocate(length + 1, unwind::capture(MI_CALLER()));
    return static_cast<char*>(copy != nullptr ? memcpy(copy, text, length) : nullptr);
}
char* copy_text(const char* text) { return copy_text_up_to(text, SIZE_MAX); }
char* resolve_path(const char* path, char* resolved) { return realpath(path, resolved); }

// Calls our own definition directly, since the program's operator new may be what called us.
template <class... Arguments>
void* call_our_new(std::string_view symbol, Arguments... arguments) {
    return call<void*>(system::find_definition(system::own_module(), symbol), arguments...);
}

void* new_array(size_t count, size_t size) {
    const size_t total = product_or_too_much(count, size);
    void* block = ledger::allocate(total, unwind::capture(MI_CALLER()));
    return block != nullptr ? block : call_our_new("_Znwm", total);
}

void* new_or_null(size_t size) {
    const std::nothrow_t tag;
    void* block = ledger::allocate(size, unwind::capture(MI_CALLER()));
    return block != nullptr ? block : call_our_new("_ZnwmRKSt9nothrow_t", size, &tag);
}

void* aligned_new_or_null(size_t size, size_t alignment) {
    if (!std::has_single_bit(alignment)) return nullptr;
    const std::nothrow_t tag;
    void* block = ledger::allocate(size, alignment_flags(alignment), unwind::capture(MI_CALLER()));
    return block != nullptr ? block
                            : call_our_new("_ZnwmSt11align_val_tRKSt9nothrow_t", size, alignment, &tag);
}

void free_if_block(void* pointer) {
    ledger::find(pointer) ? free(pointer) : call<void>(originals.cfree, pointer);
}

bool is_in_heap_region(const void* pointer) {
    return ledger::is_in_heap(pointer) || call<bool>(originals.is_in_heap_region, pointer);
}

void collect(bool force) {
    if (force) ledger::jemalloc::purge();
}

size_t allocated_size(void* extension, const void* pointer) {
    const ledger::Block block = ledger::find(pointer);
    return block ? block.size() : call<size_t>(originals.allocated_size, extension, pointer);
}

size_t estimated_size(void* /*extension*/, size_t size) { return size; }

int ownership(void* extension, const void* pointer) {
    constexpr int owned = 1;  // MallocExtension::kOwned
    return ledger::find(pointer) ? owned : call<int>(originals.ownership, extension, pointer);
}

bool numeric_property(void* extension, const char* property, size_t* value) {
    if (!call<bool>(originals.property, extension, property, value)) return false;
    const std::string_view name = property;
    if (name == "generic.current_allocated_bytes") {
        // tcmalloc does not count the free blocks in a thread's cache.
        ledger::flush_thread_cache();
        *value += ledger::heap_totals().in_use;
    } else if (name == "generic.heap_size" || name == "generic.total_physical_bytes") {
        *value += ledger::heap_totals().held;
    } else if (name == "tcmalloc.pageheap_free_bytes") {
        *value += ledger::heap_totals().trimmable;
    }
    return true;
}

void release_to_system(void* extension, size_t bytes) {
    if (bytes != 0) ledger::jemalloc::purge();
    call<void>(originals.release, extension, bytes);
}

struct Adapter {
    template <class Function>
    Adapter(std::string_view its_name, Function* its_function, uintptr_t* its_original = nullptr)
        : name(its_name), function(reinterpret_cast<uintptr_t>(its_function)), original(its_original) {}

    std::string_view name;
    uintptr_t function;
    uintptr_t* original;
};

constexpr std::string_view allocated_size_symbol = "_ZN22TCMallocImplementation16GetAllocatedSizeEPKv";

// Both libraries also export some functions without their prefix, such as cfree and malloc_size.
std::string_view without_prefix(std::string_view name) {
    for (const std::string_view prefix : {"mi_", "tc_", "__libc_"}) {
        if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
    }
    return name;
}

// A name may have its prefix or not; the first match counts.
std::optional<Adapter> find_adapter(std::string_view name) {
    const Adapter adapters[] = {
        {"mi_realloc", resize},
        {"mi_reallocn", resize_array},
        {"mi_reallocarray", resize_array},
        {"reallocf", resize_or_free},
        {"reallocarr", resize_array_at},
        {"mi_expand", expand},
        {"mi__expand", expand},
        {"mi_good_size", good_size},
        {"malloc_good_size", good_size},
        {"mi_malloc_aligned", allocate_aligned},
        {"mi_zalloc_aligned", allocate_aligned},
        {"mi_calloc_aligned", allocate_aligned_array},
        {"mi_strdup", copy_text},
        {"mi_strndup", copy_text_up_to},
        {"mi_realpath", resolve_path},
        {"mi_new_n", new_array},
        {"new_nothrow", new_or_null},
        {"newarray_nothrow", new_or_null},
        {"new_aligned_nothrow", aligned_new_or_null},
        {"newarray_aligned_nothrow", aligned_new_or_null},
        {"mi_cfree", free_if_block, &originals.cfree},
        {"mi_is_in_heap_region", is_in_heap_region, &originals.is_in_heap_region},
        {"mi_collect", collect},
        {allocated_size_symbol, allocated_size, &originals.allocated_size},
        {"_ZN22TCMallocImplementation25GetEstimatedAllocatedSizeEm", estimated_size},
        {"_ZN22TCMallocImplementation12GetOwnershipEPKv", ownership, &originals.ownership},
        {"_ZN22TCMallocImplementation18GetNumericPropertyEPKcPm", numeric_property, &originals.property},
        {"_ZN22TCMallocImplementation15ReleaseToSystemEm", release_to_system, &originals.release}};
    for (const Adapter& adapter : adapters) {
        if (adapter.name == name || adapter.name == without_prefix(name)) return adapter;
    }
    return std::nullopt;
}

// The name of our standard function that does the same. It can stand in because it ignores extra arguments,
// and zeroes every new block.
std::string_view standard_name(std::string_view name) {
    constexpr std::pair<std::string_view, std::string_view> synonyms[] = {
        {"malloc_small", "malloc"},
        {"zalloc", "malloc"},
        {"zalloc_small", "malloc"},
        {"malloc_skip_new_handler", "malloc"},
        {"mallocn", "calloc"},
        {"cfree", "free"},
        {"vfree", "free"},
        {"free_size", "free"},
        {"free_aligned", "free"},
        {"free_size_aligned", "free"},
        {"usable_size", "malloc_usable_size"},
        {"malloc_size", "malloc_usable_size"},
        {"new", "_Znwm"},
        {"newarray", "_Znwm"},
        {"new_aligned", "_ZnwmSt11align_val_t"},
        {"newarray_aligned", "_ZnwmSt11align_val_t"}};
    if (name.starts_with("tc_delete")) return "free";
    name = without_prefix(name);
    for (const auto& [theirs, ours] : synonyms) {
        if (name == theirs) return ours;
    }
    return name;
}

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [name](std::string_view start) { return name.starts_with(start); });
}

}  // namespace

bool is_our_allocation_function(std::string_view name) {
    const auto has = [name](std::string_view part) { return name.find(part) != std::string_view::npos; };
    return (name.starts_with("_Z") || has("alloc") || has("free") || has("memalign") || has("mall")) &&
           system::Linkage(system::own_module()).defines(name);
}

bool is_virtual_function(std::string_view name) { return name.starts_with("_ZN22TCMallocImplementation"); }

AllocatorApi::AllocatorApi(const link_map& library) {
    const system::Linkage linkage(library);
    if (linkage.defines("mi_malloc")) {
        family_ = Family::mimalloc;
    } else if (linkage.defines("tc_malloc")) {
        family_ = Family::tcmalloc;
        // The debugging build overrides these virtual functions, and any build may hide them.
        can_serve_extension_ = linkage.defines(allocated_size_symbol) &&
                               !linkage.defines("_ZN25DebugMallocImplementation16GetAllocatedSizeEPKv");
    } else if (linkage.defines("mallctl")) {
        family_ = Family::jemalloc;
    }
}

uintptr_t AllocatorApi::replacement_for(std::string_view name) const {
    if (!is_our_allocation_function(name) && (family_ == Family::mimalloc || family_ == Family::tcmalloc)) {
        if (const auto adapter = find_adapter(name)) return adapter->function;
        name = standard_name(name);
    }
    return is_our_allocation_function(name) ? system::find_definition(system::own_module(), name) : 0;
}

bool AllocatorApi::ignores_blocks(std::string_view name) const {
    if (family_ == Family::mimalloc) {
        return starts_with_any(name,
                               {"mi_version", "mi_option_", "mi_stats_", "mi_thread_", "mi_process_init",
                                "mi_is_redirected", "mi_register_output", "mi_register_error"});
    }
    return family_ == Family::tcmalloc &&
           (starts_with_any(name, {"tc_version", "tc_malloc_stats", "tc_mallopt", "Profiler"}) ||
            (can_serve_extension_ && starts_with_any(name, {"MallocExtension_", "_ZN15MallocExtension"})));
}

bool AllocatorApi::works_with_our_heap(std::string_view name) const {
    return ignores_blocks(name) || replacement_for(name) != 0;
}

uintptr_t AllocatorApi::adopt(std::string_view name, uintptr_t original) const {
    if (const uintptr_t replacement = replacement_for(name)) {
        const auto adapter = find_adapter(name);
        if (adapter && adapter->original != nullptr) *adapter->original = original;
        return replacement;
    }
    // All of tcmalloc's functions that take or return a block are served.
    const bool is_unserved = family_ == Family::mimalloc && name.starts_with("mi_") && !ignores_blocks(name);
    return is_unserved ? guard_unserved_call(name, original) : 0;
}

}  // namespace mi::preload
