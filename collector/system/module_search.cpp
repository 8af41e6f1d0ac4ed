#include "system/module_search.h"

#include <gnu/lib-names.h>

#include <atomic>
#include <optional>
#include <utility>

#include <algorithm>
#include "system/dynamic_symbols.h"
#include "system/elf_image.h"
#include "system/kernel.h"
#include "system/other_process.h"
#include "system/text.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's name for this module's header
extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;

namespace mi::system {

// glibc's dl_find_object, which the headers of 2.34 lack.
struct FoundObject {
    uint64_t flags;
    uintptr_t start, end;
    const link_map* module;
    uintptr_t unwind_index;
    uint64_t reserved[7];
};

namespace {

using FindObject = int(uintptr_t, FoundObject*);

constinit std::atomic<bool> has_learnt{false};
constinit std::atomic<FindObject*> glibcs_search{nullptr};
constinit std::atomic<size_t> extent_offset{0};  // of the private l_map_start and l_map_end in a link_map

// The loader's globals start with an array of namespaces, each of which starts with its first module.
constexpr size_t most_namespaces = 16;
constinit std::atomic<uintptr_t> namespaces{0};
constinit std::atomic<size_t> namespace_size{0};

size_t find_extent_offset(const link_map& own) {
    constexpr size_t longest_link_map = 2048;
    const auto image = ElfImage::by_header(own, address_of(&__ehdr_start));
    for (size_t offset = sizeof own; image && offset < longest_link_map; offset += sizeof(void*)) {
        const uintptr_t at = address_of(&own) + offset;
        if (!is_readable(at + sizeof(void*))) break;
        if (word_at(at) == image->extent().begin &&
            page_up(word_at(at + sizeof(void*))) == image->extent().end)
            return offset;
    }
    return 0;
}

// Finds glibc's _dl_find_object, if there is one. The first call comes while the program has a single thread.
// Importing the function, even weakly, would keep the library from loading on glibc 2.34, and dlsym may
// allocate.
void learn_once() {
    if (has_learnt) return;
    for (const link_map* module = _r_debug.r_map; module != nullptr; module = module->l_next) {
        if (module->l_ld == _DYNAMIC) extent_offset = find_extent_offset(*module);
        if (base_name(module->l_name) == LIBC_SO)
            glibcs_search = pointer_to<FindObject>(find_definition(*module, "_dl_find_object"));
    }
    has_learnt = true;
}

// Prefers the bounds in the link_map. dlclose unmaps a module before it unlinks it, so reading the module's
// own headers is the last resort.
Range extent_of(const link_map& module) {
    if (const size_t offset = extent_offset) {
        const uintptr_t at = address_of(&module) + offset;
        return {word_at(at), word_at(at + sizeof(void*))};
    }
    const auto image = ElfImage::by_header(module, 0);
    return image ? image->extent() : Range{};
}

// Searches one namespace's list of modules. Another thread's dlclose may free a link_map during the walk. So
// after reading a module, a strict search checks that it and its predecessor still point at each other, and
// returns nullopt if they do not.
std::optional<FoundModule> search_list(const link_map* module, uintptr_t address, bool is_strict) {
    constexpr size_t most_modules = 1 << 16;
    const link_map* previous = nullptr;
    // The modules up to the loader itself were loaded with the program, and are never unloaded.
    bool may_be_freed = module != _r_debug.r_map;
    for (size_t steps = 0; module != nullptr && steps < most_modules; steps++) {
        if (may_be_freed && !(is_readable(address_of(module)) &&
                              is_readable(address_of(module) + extent_offset + sizeof(void*)))) {
            return std::nullopt;
        }
        const Range extent = extent_of(*module);
        const link_map* next = module->l_next;
        std::atomic_thread_fence(std::memory_order_acquire);
        const bool is_linked =
            module->l_prev == previous && (previous == nullptr || previous->l_next == module);
        if (is_strict && !is_linked) return std::nullopt;
        if (extent.contains(address) && extent.contains(address_of(module->l_ld)))
            return FoundModule{module, extent.begin};
        may_be_freed = may_be_freed || module->l_addr == _r_debug.r_ldbase;
        previous = std::exchange(module, next);
    }
    return FoundModule{};
}

const link_map* first_module_of(size_t number) {
    if (number == 0) return _r_debug.r_map;
    return namespace_size != 0 ? pointer_to<const link_map>(word_at(namespaces + number * namespace_size))
                               : nullptr;
}

}  // namespace

FoundModule find_module(uintptr_t address) {
    if (other_process != nullptr) return other_process->find_module(address);
    learn_once();
    FindObject* const search = glibcs_search;
    if (search == nullptr) return search_loaders_lists(address);
    FoundObject found{};
    return search(address, &found) == 0 ? FoundModule{found.module, found.start} : FoundModule{};
}

FoundModule search_loaders_lists(uintptr_t address) {
    // A thread that was stopped halfway through unlinking a module leaves a link wrong however often we
    // retry, so the last try is not strict.
    constexpr int strict_tries = 4;
    learn_once();
    for (size_t number = 0; number < most_namespaces; number++) {
        std::optional<FoundModule> found;
        for (int tries = 0; !found && tries <= strict_tries; tries++)
            found = search_list(first_module_of(number), address, tries < strict_tries);
        if (found && found->module != nullptr) return *found;
    }
    return {};
}

// The size of an element in the loader's array of namespaces is private, so we try each size. With the right
// one, the array ends in unused elements that are all zero, and is followed by the number of those in use.
void learn_namespaces() {
    constexpr size_t word = sizeof(void*), longest_namespace = 512;
    const link_map* loader = search_loaders_lists(_r_debug.r_brk).module;
    const uintptr_t globals = loader != nullptr ? find_definition(*loader, "_rtld_global") : 0;
    if (globals == 0 || word_at(globals) != address_of(_r_debug.r_map)) return;
    for (size_t size = word; size <= longest_namespace && is_readable(globals + most_namespaces * size);
         size += word) {
        const uintptr_t used = word_at(globals + most_namespaces * size);
        if (used == 0 || used > most_namespaces / 2) continue;
        const auto* words = pointer_to<const uintptr_t>(globals);
        if (std::any_of(words + used * size / word, words + most_namespaces * size / word, std::identity()))
            continue;
        namespaces = globals;
        namespace_size = size;
        return;
    }
}

// Our own _dl_find_object, for the statically linked copy of libgcc's unwinder. That would otherwise import
// glibc's, which 2.34 lacks.
[[gnu::visibility("hidden")]] int find_object_for_libgcc(uintptr_t address,
                                                         FoundObject* found) asm("_dl_find_object");

int find_object_for_libgcc(uintptr_t address, FoundObject* found) {
    const link_map* module = find_module(address).module;
    const auto image = module != nullptr ? ElfImage::of(*module) : std::nullopt;
    if (!image) return -1;
    const ElfImage::Segment* index = image->find(PT_GNU_EH_FRAME);
    *found = {0,
              image->extent().begin,
              image->extent().end,
              module,
              index != nullptr ? image->range(*index).begin : 0,
              {}};
    return 0;
}

}  // namespace mi::system
