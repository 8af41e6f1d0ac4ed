// jemalloc's own API, for programs that link jemalloc themselves. Their calls go to our embedded jemalloc, so
// that blocks from mallocx can be passed to free, and the statistics describe the heap that is really in use.
// As with malloc_usable_size, a block's size is the requested one.
#include <span>

#include "heap.h"
#include "ledger/extent_hooks.h"
#include "next.h"
#include "system/text.h"

namespace {

using namespace mi;
namespace extent_hooks = ledger::extent_hooks;

// One call of mallctl, with its name as jemalloc's numbers.
struct Control {
    std::span<const size_t> mib;
    void* old_value;
    size_t* old_size;
    void* new_value;
    size_t new_size;

    // In a name that starts with "arena.0.", the 0 stands for any arena.
    bool is(const char* name) const {
        size_t known[3] = {}, length = std::size(known);
        if (jemalloc_mallctlnametomib(name, known, &length) != 0 || length != mib.size()) return false;
        if (std::string_view(name).starts_with("arena.0.")) known[1] = mib[1];
        return std::ranges::equal(mib, std::span(known, length));
    }
    int run() const {
        return jemalloc_mallctlbymib(mib.data(), mib.size(), old_value, old_size, new_value, new_size);
    }
};

template <class T>
T value_of(const char* name) {
    T value{};
    size_t size = sizeof value;
    jemalloc_mallctl(name, &value, &size, nullptr, 0);
    return value;
}

// jemalloc's own arenas come first. It has one more of them, for huge blocks, unless the threshold is 0.
bool is_made_by_program(size_t arena) {
    return arena >=
           value_of<unsigned>("opt.narenas") + (value_of<size_t>("opt.oversize_threshold") != 0 ? 1 : 0);
}

bool has_threads(size_t arena) {
    ledger::jemalloc::refresh_statistics();
    return value_of<unsigned>(system::Text<64>("stats.arenas.", arena, ".nthreads").c_str()) != 0;
}

void forget_blocks_of_arena(size_t arena) {
    size_t size = sizeof(unsigned);
    ledger::live_map.for_each_leaf([&](ledger::Leaf& leaf, uintptr_t first) {
        for (uintptr_t page = first; page < first + ledger::Leaf::span; page += system::page_size) {
            leaf.for_each_in_page(page, [&](uintptr_t block) {
                unsigned owner = 0;
                if (leaf.slot_class(block) != ledger::own_mapping &&
                    jemalloc_mallctl("arenas.lookup", &owner, &size, &block, sizeof block) == 0 &&
                    owner == arena) {
                    ledger::forget({block, &leaf});
                }
            });
        }
    });
}

// Resets or destroys an arena. The ledger must forget the blocks before jemalloc frees them, so this has to
// predict whether jemalloc will refuse the call.
int discard_arena(const Control& control, bool destroys) {
    const size_t arena = control.mib[1];
    const bool has_values = control.old_value != nullptr || control.old_size != nullptr ||
                            control.new_value != nullptr || control.new_size != 0;
    if (!has_values && is_made_by_program(arena) && !(destroys && has_threads(arena)))
        forget_blocks_of_arena(arena);
    const int error = control.run();
    if (destroys && error == 0) extent_hooks::end_loans_to(arena);
    return error;
}

// `Setting` is what the call takes, and starts with the pointer to the hooks.
template <class Setting>
int run_with_wrapped_hooks(Control control) {
    Setting setting{};
    if (control.new_value != nullptr && control.new_size == sizeof setting) {
        memcpy(&setting, control.new_value, sizeof setting);
        setting.hooks = extent_hooks::wrapped(setting.hooks);
        control.new_value = &setting;
    }
    return control.run();
}

struct HooksAlone {
    extent_hooks::Hooks* hooks;
};
struct ArenaConfig {
    extent_hooks::Hooks* hooks;
    bool metadata_use_hooks;
};

int exchange_hooks(const Control& control) {
    const int error = run_with_wrapped_hooks<HooksAlone>(control);
    auto* old = static_cast<HooksAlone*>(control.old_value);
    if (error == 0 && old != nullptr && control.old_size != nullptr)
        old->hooks = extent_hooks::unwrapped(old->hooks);
    return error;
}

// jemalloc would crash on a block that it does not know.
bool asks_about_own_mapping(const Control& control) {
    if (control.new_value == nullptr || control.new_size != sizeof(void*) ||
        !(control.is("arenas.lookup") || control.is("experimental.utilization.query")))
        return false;
    const ledger::Block block = ledger::find(*static_cast<void* const*>(control.new_value));
    return block && block.has_own_mapping();
}

// Handles the mallctl calls that affect the ledger. Empty for any other.
std::optional<int> run_for_ledger(const Control& control) {
    if (asks_about_own_mapping(control)) return EINVAL;
    if (control.is("arena.0.reset")) return discard_arena(control, false);
    if (control.is("arena.0.destroy")) return discard_arena(control, true);
    if (control.is("arena.0.extent_hooks")) return exchange_hooks(control);
    if (control.is("arenas.create")) return run_with_wrapped_hooks<HooksAlone>(control);
    if (control.is("experimental.arenas_create_ext")) return run_with_wrapped_hooks<ArenaConfig>(control);
    return std::nullopt;
}

// It would hand out blocks without a record.
bool is_batch_allocation(const char* name) { return std::string_view(name) == "experimental.batch_alloc"; }

void release(void* pointer, int flags) {
    if (const ledger::Block block = ledger::find(pointer)) {
        ledger::release(block, flags);
    } else {
        // A library that finds sdallocx assumes that malloc is jemalloc's too, and may pass another
        // allocator's block.
        free(pointer);
    }
}

}  // namespace

extern "C" {

MI_EXPORT void* mallocx(size_t size, int flags) noexcept {
    return ledger::allocate(size, flags, unwind::capture(MI_CALLER()));
}

MI_EXPORT void* rallocx(void* pointer, size_t size, int flags) noexcept {
    const ledger::Block block = ledger::find(pointer);
    return block ? ledger::reallocate(block, size, flags, unwind::capture(MI_CALLER()))
                 : realloc(pointer, size);
}

MI_EXPORT size_t xallocx(void* pointer, size_t size, size_t extra, int /*flags*/) noexcept {
    const ledger::Block block = ledger::find(pointer);
    if (!block) return malloc_usable_size(pointer);
    const unwind::StackId stack = unwind::capture(MI_CALLER());
    const size_t most = size + std::min(extra, SIZE_MAX - size);
    if (!ledger::resize_in_place(block, most, stack, true) && block.size() < size) {
        ledger::resize_in_place(block, size, stack, true);
    }
    return block.size();
}

MI_EXPORT size_t sallocx(const void* pointer, int /*flags*/) noexcept {
    return malloc_usable_size(const_cast<void*>(pointer));
}
MI_EXPORT size_t nallocx(size_t size, int flags) noexcept {
    return ledger::slot_for(size, flags) != 0 ? size : 0;
}
MI_EXPORT void dallocx(void* pointer, int flags) noexcept { release(pointer, flags); }
MI_EXPORT void sdallocx(void* pointer, size_t /*size*/, int flags) noexcept { release(pointer, flags); }

MI_EXPORT int mallctlnametomib(const char* name, size_t* mib, size_t* length) noexcept {
    return is_batch_allocation(name) ? ENOENT : jemalloc_mallctlnametomib(name, mib, length);
}

MI_EXPORT int mallctlbymib(const size_t* mib, size_t length, void* old_value, size_t* old_size,
                           void* new_value, size_t new_size) noexcept {
    const Control control{{mib, length}, old_value, old_size, new_value, new_size};
    const auto result = run_for_ledger(control);
    return result ? *result : control.run();
}

MI_EXPORT int mallctl(const char* name, void* old_value, size_t* old_size, void* new_value,
                      size_t new_size) noexcept {
    size_t mib[8] = {}, length = std::size(mib);
    if (const int error = mallctlnametomib(name, mib, &length)) return error;
    const auto result = run_for_ledger({{mib, length}, old_value, old_size, new_value, new_size});
    return result ? *result : jemalloc_mallctl(name, old_value, old_size, new_value, new_size);
}

MI_EXPORT void malloc_stats_print(void (*write)(void*, const char*), void* argument,
                                  const char* options) noexcept {
    jemalloc_malloc_stats_print(write, argument, options);
}

}  // extern "C"
