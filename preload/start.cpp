// The library's constructor. It runs before all others, libc's included, on the only thread.
#include <gnu/libc-version.h>
#include <sys/auxv.h>

#include "control/lifecycle.h"
#include "control/setting_values.h"
#include "heap.h"
#include "ledger/mappings.h"
#include "ledger/other_heaps.h"
#include "ledger/own_mappings.h"
#include "ledger/zeroing.h"
#include "linked_allocator.h"
#include "next.h"
#include "other_allocators.h"
#include "system/dynamic_symbols.h"
#include "system/glibc_layout.h"
#include "system/message.h"
#include "system/module_search.h"
#include "unwind/libunwind_probe.h"

// The options of a program that was linked with jemalloc.
extern "C" [[gnu::weak]] MI_EXPORT const char* malloc_conf;

namespace mi::preload {
namespace {

const link_map& libc() { return *system::module_at(system::address_of(gnu_get_libc_version())); }

// Copied, since programs write their process title over the arguments.
std::string_view name_of(const link_map& module) {
    static constinit system::Text<256> name;
    const auto* program = system::pointer_to<const char>(getauxval(AT_EXECFN));
    return name
        .set(system::base_name(module.l_prev == nullptr && program != nullptr ? program : module.l_name))
        .view();
}

// Warns only if MI_WARN is set. `mi run` sets it, since it cannot detect this case from the program's file;
// other users of the library expect silence.
void warn_of_hidden_heap(std::string_view library, std::string_view call) {
    const char* wanted = next().getenv("MI_WARN");
    if (wanted == nullptr || !control::parse_switch(wanted).value_or(0)) return;
    const auto* program = system::pointer_to<const char>(getauxval(AT_EXECFN));
    system::report(system::Message("the heap of ", program != nullptr ? program : "the program",
                                   " cannot be seen: ", library,
                                   " has to serve it, since the program can reach that heap through ", call)
                       .view());
}

// Returns the gap if the heap is left to an allocator that the program links.
std::optional<format::GapRecord> settle_with_linked_allocator() {
    const link_map* library = linked_allocator();
    const auto call = library != nullptr ? call_that_needs_heap_of(*library) : std::nullopt;
    glibc_is_next = library == nullptr;
    if (!call) {
        if (library != nullptr) serve_in_place_of(*library);
        ledger::other_heaps::note_start(library);
        return std::nullopt;
    }
    withdraw_allocation_functions();
    malloc_is_ours = false;
    const std::string_view name = name_of(*library);
    warn_of_hidden_heap(name, *call);
    return format::GapRecord{format::GapKind::other_heap, 0, name};
}

// Returns what hides the heap, if anything does.
std::optional<format::GapRecord> take_over_heap(char** arguments, char** environment) {
    if (const link_map* sanitizer = sanitizer_runtime()) {
        let_sanitizer_go_first(*sanitizer, arguments, environment);
        return format::GapRecord{format::GapKind::sanitizer, 0, name_of(*sanitizer)};
    }

    const link_map& provider = malloc_provider();
    malloc_is_ours = &provider == &system::own_module();
    ledger::jemalloc::configure(&malloc_conf != nullptr ? malloc_conf : nullptr);
    ledger::own_mappings::are_allowed = &malloc_conf == nullptr;
    const auto gap = malloc_is_ours ? settle_with_linked_allocator()
                                    : format::GapRecord{format::GapKind::own_allocator, 0, name_of(provider)};
    unwind::recycle_walkers_at_thread_exit();
    unwind::start_libunwind();
    ledger::claim_loader_memory();

    if (gap) {
        // The other allocator's free may forward the loader's calls to ours, so any caller could be the
        // loader.
        loader_code = {0, UINTPTR_MAX};
        return gap;
    }
    const link_map* loader = system::module_at(_r_debug.r_brk);
    if (const auto image = loader != nullptr ? system::ElfImage::of(*loader) : std::nullopt)
        loader_code = {image->extent().begin, image->extent().size()};
    redirect_glibc_allocator(libc());
    ledger::jemalloc::prepare_for_limit();
    return std::nullopt;
}

[[gnu::constructor]] void start(int /*count*/, char** arguments, char** environment) {
    const system::ErrnoKept errno_kept;
    // libc has not set it yet, and jemalloc and the loader read it.
    if (environ == nullptr) environ = environment;
    // jemalloc calls libc with its locks held. A wrapper such as libfaketime would allocate in there, or run
    // before its own constructor.
    system::bind_imports(system::own_module(), libc());
    system::remember_standard_error();
    next();
    system::glibc::learn_layout();
    system::learn_namespaces();
    ledger::start_history();
    ledger::start_counting_faults();
    const auto blind_spot = take_over_heap(arguments, environment);
    examine_operator_new();
    control::start(environment, blind_spot);
}

}  // namespace
}  // namespace mi::preload
