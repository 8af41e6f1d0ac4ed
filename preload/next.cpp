#include "next.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include "raw_calls.h"
#include "stream_calls.h"
#include "system/dynamic_symbols.h"
#include "system/elf_image.h"

namespace mi::preload {
namespace {

using system::Redirection;

// Null if this glibc lacks the function. dlsym is not asked then, since its failure would show in dlerror.
void* look_up(const link_map& libc, const char* name) {
    const uintptr_t glibcs = system::find_function(libc, name);
    void* found = glibcs != 0 ? dlsym(RTLD_NEXT, name) : nullptr;
    // Before glibc 2.36, dlsym gives the oldest version.
    return system::module_at(system::address_of(found)) == &libc ? system::pointer_to(glibcs) : found;
}

// A library that is opened with RTLD_DEEPBIND, or a foreign function interface, finds functions in glibc's
// symbol table, so that is made to name ours. A program that probes for a function that this glibc lacks must
// not find ours: the loader skips a symbol whose value is 0.
void adjust_symbol_tables(const link_map& libc) {
#define MI_ENTRY(name) Redirection{#name, reinterpret_cast<uintptr_t>(detail::functions.name)},
    const Redirection all[] = {MI_NEXT_WAITS_AND_SIGNALS(MI_ENTRY)};
    Redirection to_ours[std::size(all)], hidden[std::size(all)];
    size_t redirected_count = 0, hidden_count = 0;
    const link_map& own = system::own_module();
    for (const auto& [name, next_definition] : all) {
        if (next_definition == 0) hidden[hidden_count++] = {name, own.l_addr};
        // Another interposer behind ours looks its own next definition up in that table.
        if (system::module_at(next_definition) == &libc)
            to_ours[redirected_count++] = {name, system::find_definition(own, name)};
    }
    system::redirect_symbols(libc, {to_ours, redirected_count});
    system::redirect_symbols(own, {hidden, hidden_count});
}

}  // namespace

void detail::look_up_functions() {
    const link_map& libc = *system::module_at(system::address_of(gnu_get_libc_version()));
#define MI_LOOK_UP(name) functions.name = reinterpret_cast<decltype(functions.name)>(look_up(libc, #name));
    MI_NEXT_FUNCTIONS(MI_LOOK_UP)
    adjust_symbol_tables(libc);
    pass_raw_calls_to(functions.syscall);
    interpose_stream_calls(libc);
}

}  // namespace mi::preload
