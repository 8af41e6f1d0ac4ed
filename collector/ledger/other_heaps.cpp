#include "ledger/other_heaps.h"

#include "system/elf_image.h"
#include "system/linkage.h"

namespace mi::ledger::other_heaps {
namespace {

using system::Linkage;

const link_map* replaced_library = nullptr;
const link_map* last_at_start = nullptr;

bool was_loaded_later(const link_map& module) {
    const link_map* later = last_at_start != nullptr ? last_at_start->l_next : nullptr;
    while (later != nullptr && later != &module) later = later->l_next;
    return later != nullptr;
}

bool is_bound_to(const link_map& user, system::Range library) {
    bool found = false;
    Linkage(user).for_each_binding([&](const Linkage::Binding& binding) {
        found = found || (binding.is_import && library.contains(system::word_at(binding.slot)));
    });
    return found;
}

}  // namespace

bool is_allocator(const link_map& module) {
    if (module.l_prev == nullptr || &module == &system::own_module()) return false;
    const Linkage linkage(module);
    // mimalloc can be built without the standard names.
    return (linkage.defines("malloc") || linkage.defines("mi_malloc")) &&
           !linkage.defines("gnu_get_libc_version");
}

void note_start(const link_map* replaced) {
    replaced_library = replaced;
    last_at_start = &system::own_module();
    while (last_at_start->l_next != nullptr) last_at_start = last_at_start->l_next;
}

bool is_in_use(const link_map& module) {
    if (&module == replaced_library) return replaced_library_is_used;
    const auto image = system::ElfImage::of(module);
    if (!image || !is_allocator(module)) return false;
    bool is_needed = false;
    for (const link_map* user = &system::main_module(); user != nullptr; user = user->l_next) {
        if (user == &module || user == &system::own_module() || !system::ElfImage::of(*user)) continue;
        if (is_bound_to(*user, image->extent())) return true;
        is_needed = is_needed || Linkage(*user).needs(module);
    }
    // A program that opens an allocator itself does so to call it through dlsym.
    return !is_needed && was_loaded_later(module);
}

}  // namespace mi::ledger::other_heaps
