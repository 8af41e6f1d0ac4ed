#include "heap/roots.h"

#include <tuple>

#include "runtimes/runtime.h"
#include "support/text.h"

namespace mi {
namespace {

Root variable_at(Root::Kind kind, Place place, const SymbolTable& symbols) {
    const Symbol* symbol = symbols.covering(place.address);
    if (symbol == nullptr) return {kind, place.module, place.address};
    return {kind, place.module, symbol->start, symbol, static_cast<size_t>(symbol - symbols.all().data())};
}

// All the runtime's modules in a process share one root, which is filed under the first of them.
Root runtime_with(const Snapshot& snapshot, ModuleId module) {
    const HostedRuntime* runtime = hosted_runtime_in(snapshot.modules[module].path);
    ModuleId first = snapshot.processes[snapshot.process_with_module(module)].first_module;
    while (hosted_runtime_in(snapshot.modules[first].path) != runtime) first++;
    return {Root::Kind::runtime, first};
}

// Without allocation stacks, the pool is recognised by its size, which changed in GCC 13.
bool is_emergency_pool_of(const Snapshot& snapshot, ModuleId module, ObjectId object) {
    if (!snapshot.is_from_outside())
        return is_emergency_pool(snapshot, object) &&
               snapshot.frames[snapshot.objects.stack[object]].place.module == module;
    return (snapshot.could_have_size(object, 72'704) || snapshot.could_have_size(object, 73'728)) &&
           base_name(snapshot.modules[module].path).starts_with("libstdc++.so");
}

Root root_of(const Snapshot& snapshot, const RootSource& source, uint64_t from, ObjectId target,
             Symbolizer& symbolizer) {
    if (source.kind <= RootSource::Kind::tls && snapshot.is_described_runtime(source.module))
        return runtime_with(snapshot, source.module);
    if (source.kind == RootSource::Kind::global && is_emergency_pool_of(snapshot, source.module, target))
        return {Root::Kind::emergency_pool, source.module};
    switch (source.kind) {
        case RootSource::Kind::global:
            return variable_at(Root::Kind::global, {source.module, from},
                               symbolizer.symbols(source.module, Symbol::Kind::variable));
        case RootSource::Kind::tls:
            return variable_at(Root::Kind::thread_local_variable, {source.module, from},
                               symbolizer.symbols(source.module, Symbol::Kind::thread_local_variable));
        case RootSource::Kind::stack:
        case RootSource::Kind::registers:
            // What a runtime keeps for each thread is its own, not the program's.
            if (snapshot.is_allocated_by_described_runtime(target))
                return runtime_with(snapshot, snapshot.frames[snapshot.objects.stack[target]].place.module);
            return {Root::Kind::thread, source.thread};
        case RootSource::Kind::specific:
            return {Root::Kind::specific};
        case RootSource::Kind::overhead:
            return {Root::Kind::overhead};
        case RootSource::Kind::unjoined:
            return {Root::Kind::unjoined};
        case RootSource::Kind::epoll:
        case RootSource::Kind::timers:
        case RootSource::Kind::signal_stacks:
            return {Root::Kind::kernel, static_cast<uint32_t>(source.kind)};
        case RootSource::Kind::loader:
            break;
    }
    return {Root::Kind::loader};
}

auto identity(const Root& root) { return std::tuple(root.kind, root.owner, root.address, root.symbol); }

// Consecutive references of one source that belong to one root.
struct Run {
    Root root;
    const References* table = nullptr;
    uint32_t source = 0;
    Edge begin = 0;
    Edge end = 0;
};

}  // namespace

// The pool's constructor is the only code in libstdc++ that the loader calls and that allocates.
bool is_emergency_pool(const Snapshot& snapshot, ObjectId object) {
    const auto is_in = [&](StackId stack, std::string_view module) {
        const StackFrame& frame = snapshot.frames[stack];
        return stack != 0 && frame.kind == StackFrame::Kind::code &&
               base_name(snapshot.modules[frame.place.module].path).starts_with(module);
    };
    constexpr uint64_t least_size = 16 << 10;
    const StackId stack = snapshot.objects.stack[object];
    return snapshot.objects.size[object] >= least_size && is_in(stack, "libstdc++.so") &&
           is_in(snapshot.frames[stack].caller, "ld-linux");
}

Roots gather_roots(const Snapshot& snapshot, const References& loose, std::span<const PresumedLocal> presumed,
                   Symbolizer& symbolizer, References& graph) {
    std::vector<Run> runs;
    for (uint32_t source = 0; source < snapshot.root_sources.size(); source++) {
        for (Edge edge = loose.first[source]; edge < loose.first[source + 1]; edge++) {
            const Root root = root_of(snapshot, snapshot.root_sources[source], loose.from[edge],
                                      loose.target[edge], symbolizer);
            if (edge == loose.first[source] || identity(runs.back().root) != identity(root)) {
                runs.push_back({root, &loose, source, edge, edge});
            }
            runs.back().end++;
        }
    }
    References of_presumed;
    for (size_t index = 0; index < presumed.size(); index++) {
        const PresumedLocal& local = presumed[index];
        of_presumed.begin_source();
        for (const auto [offset, into] : local.words)
            of_presumed.add(index * PresumedLocal::largest + offset, local.block, into);
        runs.push_back({{Root::Kind::thread, local.thread},
                        &of_presumed,
                        none,
                        of_presumed.first[index],
                        of_presumed.first[index + 1]});
    }
    std::stable_sort(runs.begin(), runs.end(),
                     [](const Run& a, const Run& b) { return identity(a.root) < identity(b.root); });

    Roots roots;
    for (const Run& run : runs) {
        if (roots.list.empty() || identity(roots.list.back()) != identity(run.root)) {
            roots.list.push_back(run.root);
            graph.begin_source();
        }
        for (Edge edge = run.begin; edge < run.end; edge++) {
            graph.add(run.table->from[edge], run.table->target[edge], run.table->into[edge]);
            roots.source_of_reference.push_back(run.source);
        }
    }
    return roots;
}

void find_symbols_again(Roots& roots, Symbolizer& symbolizer) {
    for (Root& root : roots.list) {
        const auto kind =
            root.kind == Root::Kind::global ? Symbol::Kind::variable : Symbol::Kind::thread_local_variable;
        if (root.symbol != nullptr)
            root.symbol = &symbolizer.symbols(root.owner, kind).all()[root.symbol_index];
    }
}

}  // namespace mi
