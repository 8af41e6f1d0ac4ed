#include "scan/roots.h"

#include "system/glibc_layout.h"
#include "system/regions.h"
#include "system/text.h"

namespace mi::scan {
namespace {

namespace glibc = system::glibc;
using format::RootKind;

// A jemalloc that the program links is idle, since ours serves the calls. But its thread-local data still
// caches the gibibyte-aligned addresses that it has looked up, which would count as references to any block
// that spans one.
bool is_jemalloc(const LoadedModule& module) {
    return system::base_name(module.map->l_name).starts_with("libjemalloc.so");
}

class RootWalk {
public:
    RootWalk(Modules& modules, Scanner& scanner) : modules_(modules), scanner_(scanner) {}

    void globals() {
        for (const LoadedModule& module : modules_.loaded()) {
            if (module.is_profiler) continue;
            for (const auto& segment : module.image.segments()) {
                if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
                scanner_.start_root({RootKind::global, modules_.id_of(module.record)});
                scanner_.scan_written(module.image.range(segment), module.image.bias());
            }
        }
    }

    void thread(const Thread& thread, uint32_t id) {
        for (const LoadedModule& module : modules_.loaded()) {
            const Range block = tls_block(module, thread);
            if (block.empty() || is_jemalloc(module)) continue;
            scanner_.start_root({RootKind::tls, modules_.id_of(module.record), id});
            scanner_.scan_written(block, block.begin);
        }
        if (thread.state != nullptr) {
            scanner_.start_root({RootKind::registers, std::nullopt, id});
            const Range registers =
                waits_in_library(thread) ? thread.state->general_registers() : thread.state->registers();
            scanner_.scan(registers, registers.begin, Scanner::no_object);
        }
        scanner_.start_root({RootKind::stack, std::nullopt, id});
        scanner_.scan_written(thread.stack, thread.stack.begin);
        if (thread.thread_pointer == 0) return;

        // The descriptor counts as part of the stack, with offsets just above it. That is done for the main
        // thread too, whose descriptor lies elsewhere.
        const Range descriptor = glibc::descriptor(thread.thread_pointer);
        if (!thread.ended)
            scanner_.scan(descriptor, descriptor.begin - system::page_up(thread.stack.size()),
                          Scanner::no_object);
        for (const Range range :
             {glibc::first_specific_values(descriptor.begin), glibc::specific_blocks(descriptor.begin)}) {
            scanner_.start_root({RootKind::specific, std::nullopt, id});
            scanner_.scan(range, descriptor.begin, Scanner::no_object);
        }
        loader(glibc::tls_table_pointer(descriptor.begin));
    }

    void ended_thread(const EndedThread& thread) {
        // Until it is joined, its descriptor holds its result.
        if (!thread.is_unjoined) return loader(glibc::tls_table_pointer(thread.thread_pointer));
        const Range descriptor = glibc::descriptor(thread.thread_pointer);
        scanner_.start_root({RootKind::unjoined});
        scanner_.scan_written(descriptor, descriptor.begin);
    }

    void loader(Range range) {
        scanner_.start_root({RootKind::loader});
        scanner_.scan_written(range, range.begin);
    }

    void kernel(RootKind kind, const ScratchVector<uintptr_t>& words) {
        scanner_.start_root({kind});
        const Range range{system::address_of(words.begin()), system::address_of(words.end())};
        scanner_.scan(range, range.begin, Scanner::no_object);
    }

private:
    // Whether the thread is in a system call inside libc or our library. Vector registers are not preserved
    // across calls, so in such a thread they hold only leftovers from memmove and the like.
    bool waits_in_library(const Thread& thread) const {
        const LoadedModule* module = modules_.at(thread.state->pc);
        return module != nullptr &&
               (module->is_profiler || system::base_name(module->map->l_name).starts_with("libc.so")) &&
               thread.is_in_system_call();
    }

    Modules& modules_;
    Scanner& scanner_;
};

}  // namespace

Range tls_block(const LoadedModule& module, const Thread& thread) {
    const auto* segment = module.image.find(PT_TLS);
    if (segment == nullptr || module.is_profiler || thread.thread_pointer == 0) return {};
    const uintptr_t offset = glibc::static_tls_offset(*module.map);
    const uintptr_t begin = offset != 0 ? thread.thread_pointer - offset
                                        : glibc::dynamic_tls_block(*module.map, thread.thread_pointer);
    return begin != 0 ? Range{begin, begin + segment->p_memsz} : Range{};
}

ScratchVector<Range> roots_inside_objects(const Modules& modules, const Threads& threads) {
    ScratchVector<Range> parts;
    for (const Range stack : threads.supplied_stacks()) parts.push_back(stack);
    for (const LoadedModule& module : modules.loaded()) {
        if (module.image.find(PT_TLS) == nullptr || glibc::static_tls_offset(*module.map) != 0) continue;
        for (const Thread& thread : threads.all()) {
            if (const Range block = tls_block(module, thread); !block.empty()) parts.push_back(block);
        }
    }
    std::ranges::sort(parts, {}, &Range::begin);
    return parts;
}

void scan_roots(const freeze::FrozenProcess& process, const AddressSpace& space, Modules& modules,
                const Threads& threads, const Objects& objects, Scanner& scanner) {
    RootWalk roots(modules, scanner);
    roots.globals();
    for (uint32_t id = 0; id < threads.all().size(); id++) roots.thread(threads.all()[id], id);
    for (const EndedThread& thread : threads.ended()) roots.ended_thread(thread);
    roots.loader(threads.environment());
    for (const Range block : objects.profilers_blocks()) roots.loader(block);
    roots.kernel(RootKind::epoll, process.epoll_data);
    roots.kernel(RootKind::timers, process.timer_values);
    roots.kernel(RootKind::signal_stacks, threads.signal_stacks());
    scanner.start_root({RootKind::overhead});
    for (const Range block : objects.overhead_blocks()) {
        const uintptr_t origin = objects.overhead_blocks()[0].begin;
        block.size() < Objects::smallest_untouched ? scanner.scan(block, origin, Scanner::no_object)
                                                   : scanner.scan_written(block, origin);
    }
    for (const Area& area : space.areas()) {
        system::for_each_piece(area.range, [&roots](const system::Region& piece) {
            if (piece.owner == system::Owner::loader) roots.loader(piece.range);
        });
    }
}

}  // namespace mi::scan
