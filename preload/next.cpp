#include "next.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include "raw_calls.h"
#include "stream_calls.h"
#include "system/dynamic_symbols.h"
#include "system/elf_image.h"
#include "system/rebinding.h"

namespace mi::preload {
namespace {

// Null if this glibc lacks the function. dlsym is not asked then, since its failure would show in dlerror.
void* look_up(const link_map& libc, const char* name) {
    const uintptr_t glibcs = system::find_function(libc, name);
    void* found = glibcs != 0 ? dlsym(RTLD_NEXT, name) : nullptr;
    // Before glibc 2.36, dlsym gives the oldest version.
    return system::module_at(system::address_of(found)) == &libc ? system::pointer_to(glibcs) : found;
}

// Edits two symbol tables. glibc's is made to point at our interposers, since a library opened with
// RTLD_DEEPBIND, or a foreign function interface, looks functions up there. Ours loses the functions that
// this glibc lacks, so that a program that probes for one does not find it.
class SymbolTables {
public:
    explicit SymbolTables(const link_map& libc) : libc_(libc), glibcs_(libc), ours_(system::own_module()) {}

    void stand_before(std::string_view name, uintptr_t next_definition) {
        const uintptr_t ours = system::find_definition(system::own_module(), name);
        if (next_definition == 0) ours_.add(name, ours, 0);
        // Only if glibc's definition is the next one. Otherwise a wrapper behind ours would look up its own
        // next definition there, find ours, and loop.
        if (system::module_at(next_definition) == &libc_) glibcs_.add(name, next_definition, ours);
    }

    // Puts our interposer behind any other library's wrapper. We finish an interrupted wait with system calls
    // that use our interposer's arguments. That would bypass a wrapper behind us, which may need to change
    // them, as libfaketime shifts a deadline. So the wrapper gets the program's calls first, and finds our
    // function when it looks up glibc's.
    template <class Function>
    void stand_last(std::string_view name, Function*& next) {
        next = system::pointer_to<Function>(go_behind(name, reinterpret_cast<uintptr_t>(next)));
    }

    void change() const {
        glibcs_.change_symbol_table();
        ours_.change_symbol_table();
        if (!has_wrappers_) return;
        for (const link_map* user = &system::main_module(); user != nullptr; user = user->l_next)
            ours_.change_bindings_in(*user);
    }

private:
    // Returns glibc's definition.
    uintptr_t go_behind(std::string_view name, uintptr_t next_definition) {
        const uintptr_t glibcs = system::find_function(libc_, name);
        stand_before(name, glibcs);
        if (next_definition != glibcs) {
            ours_.add(name, system::find_definition(system::own_module(), name), next_definition);
            has_wrappers_ = true;
        }
        return glibcs;
    }

    const link_map& libc_;
    system::Rebinding glibcs_, ours_;
    bool has_wrappers_ = false;
};

}  // namespace

void detail::look_up_functions() {
    const link_map& libc = *system::module_at(system::address_of(gnu_get_libc_version()));
#define MI_LOOK_UP(name) functions.name = reinterpret_cast<decltype(functions.name)>(look_up(libc, #name));
    MI_NEXT_FUNCTIONS(MI_LOOK_UP)
    SymbolTables tables(libc);
#define MI_STAND_BEFORE(name) tables.stand_before(#name, reinterpret_cast<uintptr_t>(functions.name));
    MI_NEXT_SIGNALS(MI_STAND_BEFORE)
#define MI_STAND_LAST(name) tables.stand_last(#name, functions.name);
    MI_NEXT_WAITS(MI_STAND_LAST)
    tables.change();
    pass_raw_calls_to(functions.syscall);
    interpose_stream_calls(libc);
}

}  // namespace mi::preload
