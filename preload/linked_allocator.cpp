#include "linked_allocator.h"

#include <dlfcn.h>

#include "allocator_api.h"
#include "ledger/other_heaps.h"
#include "system/dynamic_symbols.h"
#include "system/elf_image.h"
#include "system/linkage.h"
#include "system/rebinding.h"

namespace mi::preload {
namespace {

using ledger::other_heaps::is_allocator;
using system::Linkage;
using system::own_module;
using system::Rebinding;

template <class Test>
const link_map* first_module(const link_map* module, Test test) {
    while (module != nullptr && !test(*module)) module = module->l_next;
    return module;
}

const link_map* next_definer(std::string_view name) {
    return first_module(own_module().l_next,
                        [name](const link_map& each) { return Linkage(each).defines(name); });
}

// An allocator may be a thin library over another, as libtbbmalloc_proxy is over libtbbmalloc.
bool is_part_of(const link_map& library, const link_map& module) {
    bool found = &module == &library;
    if (found || !Linkage(library).needs(module)) return found;
    Linkage(library).for_each_binding([&](const Linkage::Binding& binding) {
        found = found || (binding.is_import && binding.name.ends_with("malloc") &&
                          !is_our_allocation_function(binding.name) && Linkage(module).defines(binding.name));
    });
    return found;
}

// Allocators also define functions that are not theirs alone, such as sbrk, mallopt and C++ templates.
bool is_only_in(const link_map& library, std::string_view name) {
    return name != "_init" && name != "_fini" &&
           first_module(&system::main_module(), [&](const link_map& other) {
               return Linkage(other).defines(name) && !is_allocator(other) && !is_part_of(library, other);
           }) == nullptr;
}

// The first function that passes `test` among those that the rest of the program imports.
template <class Test>
std::optional<std::string_view> first_import(const link_map& library, Test test) {
    std::optional<std::string_view> found;
    for (const link_map* user = &system::main_module(); user != nullptr && !found; user = user->l_next) {
        if (user == &own_module() || is_part_of(library, *user)) continue;
        Linkage(*user).for_each_binding([&](const Linkage::Binding& binding) {
            if (!found && binding.is_import && test(binding.name)) found = binding.name;
        });
    }
    return found;
}

// The library's calls of its own functions must stay within its heap: tcmalloc starts by calling tc_malloc.
void bind_calls_to_itself(const link_map& library) {
    Linkage(library).for_each_binding([&](const Linkage::Binding& binding) {
        const bool may_be_lazy = system::module_at(system::word_at(binding.slot)) == &library;
        if (binding.is_import || !may_be_lazy || binding.name.starts_with("_Z") ||
            !Linkage(library).defines(binding.name) || is_our_allocation_function(binding.name))
            return;
        const uintptr_t function = system::address_of(dlsym(RTLD_DEFAULT, binding.name.data()));
        if (function != system::word_at(binding.slot))
            system::store_in_module(library, binding.slot, function);
    });
}

}  // namespace

const link_map* linked_allocator() {
    const link_map* provider = next_definer("malloc");
    return provider != nullptr && is_allocator(*provider) ? provider : nullptr;
}

std::optional<std::string_view> call_that_needs_heap_of(const link_map& library) {
    const AllocatorApi api(library);
    const auto needs_its_heap = [&](std::string_view name) {
        return !api.works_with_our_heap(name) && is_only_in(library, name);
    };
    bool has_such_functions = false;
    for (const link_map* part = &system::main_module(); part != nullptr; part = part->l_next) {
        if (!is_part_of(library, *part)) continue;
        const Linkage linkage(*part);
        const auto is_such = [&](std::string_view name) {
            return linkage.defines(name) && needs_its_heap(name);
        };
        if (const auto name = first_import(library, is_such)) return name;
        if (api.is_known()) continue;
        linkage.for_each_function([&](std::string_view name, uintptr_t /*address*/) {
            has_such_functions = has_such_functions || needs_its_heap(name);
        });
    }
    // An unknown allocator's functions cannot be made safe for our blocks. So we also give up if the program
    // could look them up later.
    if (!has_such_functions) return std::nullopt;
    return first_import(library, [](std::string_view name) { return name == "dlopen" || name == "dlsym"; });
}

void serve_in_place_of(const link_map& library) {
    const AllocatorApi api(library);
    // When memory runs out, our operator new calls that of the module with the C++ runtime.
    const bool has_runtime = Linkage(library).defines("_ZSt15get_new_handlerv");
    bind_calls_to_itself(library);
    Rebinding rebinding(library);
    Linkage(library).for_each_function([&](std::string_view name, uintptr_t original) {
        if (original == 0 || (has_runtime && name.starts_with("_Zn"))) return;
        const uintptr_t replacement = api.adopt(name, original);
        if (replacement == 0) return;
        rebinding.add(name, original, replacement);
        if (is_virtual_function(name)) system::replace_in_sealed_data(library, original, replacement);
    });
    rebinding.change_symbol_table();
    for (const link_map* user = &system::main_module(); user != nullptr; user = user->l_next) {
        if (user != &library) rebinding.change_bindings_in(*user);
    }
}

void withdraw_allocation_functions() {
    const link_map* loader = system::module_at(_r_debug.r_brk);
    Rebinding rebinding(own_module());
    Linkage(own_module()).for_each_function([&](std::string_view name, uintptr_t ours) {
        if (!is_our_allocation_function(name)) return;
        // A dlsym that fails allocates its message.
        const uintptr_t theirs =
            next_definer(name) != nullptr ? system::address_of(dlsym(RTLD_NEXT, name.data())) : 0;
        rebinding.add(name, ours, theirs);
        // The loader has looked these up for itself, without a relocation.
        if (loader != nullptr &&
            (name == "malloc" || name == "calloc" || name == "realloc" || name == "free"))
            system::replace_in_sealed_data(*loader, ours, theirs);
    });
    rebinding.change_symbol_table();
    for (const link_map* user = &system::main_module(); user != nullptr; user = user->l_next)
        rebinding.change_bindings_in(*user);
}

}  // namespace mi::preload
