// What each hook costs, beside a malloc and its free. Run it without the library and with it:
//
//   build/tests/bench/hooks_bench
//   build/bin/mi run -- build/tests/bench/hooks_bench
//
// Each thread works round a ring of objects of its own, so that no figure is that of one hot record.
#include <benchmark/benchmark.h>
#include <mi/hooks.h>

#include <array>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

constexpr size_t ring_size = 1024, object_size = 64;

mi_hook_tag node_type() { return mi_hook_type("Node", MI_HOOK_OBJECT); }

// Pieces of one heap block, whose free releases those that are still declared.
class Ring {
public:
    const void* operator[](size_t step) const { return &pieces_[step % ring_size]; }

    static Ring declared() {
        Ring ring;
        for (size_t step = 0; step < ring_size; step++)
            mi_hook_object(ring[step], node_type(), object_size, object_size);
        return ring;
    }

private:
    std::vector<std::array<char, object_size>> pieces_{ring_size};
};

template <class Work>
void measure(benchmark::State& state, Work work) {
    size_t step = 0;
    while (state.KeepRunningBatch(ring_size)) {
        for (const size_t end = step + ring_size; step < end; step++) {
            work(step);
            // Or the compiler would test for the library once, and drop the loop.
            benchmark::DoNotOptimize(step);
        }
    }
}

void malloc_and_free(benchmark::State& state) {
    measure(state, [](size_t) {
        void* block = malloc(object_size);
        benchmark::DoNotOptimize(block);
        free(block);
    });
}

void malloc_object_and_free(benchmark::State& state) {
    measure(state, [type = node_type()](size_t) {
        void* block = malloc(object_size);
        benchmark::DoNotOptimize(block);
        mi_hook_object(block, type, object_size, object_size);
        free(block);
    });
}

void block_and_release(benchmark::State& state) {
    const Ring ring;
    measure(state, [&, type = node_type()](size_t step) {
        mi_hook_block(ring[step], type, object_size);
        mi_hook_release(ring[step]);
    });
}

void block_skip_and_release(benchmark::State& state) {
    const Ring ring;
    measure(state, [&, type = node_type()](size_t step) {
        mi_hook_block(ring[step], type, object_size);
        mi_hook_skip(ring[step], sizeof(void*));
        mi_hook_release(ring[step]);
    });
}

void object_and_release(benchmark::State& state) {
    const Ring ring;
    measure(state, [&, type = node_type()](size_t step) {
        mi_hook_object(ring[step], type, object_size, object_size);
        mi_hook_release(ring[step]);
    });
}

void object_by_id_and_release(benchmark::State& state) {
    const uint64_t first_id = static_cast<uint64_t>(state.thread_index()) << 32;
    measure(state, [first_id, type = node_type()](size_t step) {
        mi_hook_object(mi_hook_id(first_id + step), type, object_size, object_size);
        mi_hook_release(mi_hook_id(first_id + step));
    });
}

void object_update(benchmark::State& state) {
    const Ring ring = Ring::declared();
    measure(state, [&, type = node_type()](size_t step) {
        mi_hook_object(ring[step], type, object_size, step % object_size);
    });
}

void move(benchmark::State& state) {
    const Ring spaces[] = {Ring::declared(), Ring()};
    measure(state, [&](size_t step) {
        const size_t from = step / ring_size % 2;
        mi_hook_move(spaces[from][step], spaces[1 - from][step]);
    });
}

void edge_change(benchmark::State& state) {
    const Ring ring = Ring::declared();
    measure(state, [&](size_t step) {
        mi_hook_edge(ring[step], "next", 0, ring[step + step / ring_size], MI_HOOK_REF);
    });
}

void value_edge_change(benchmark::State& state) {
    const Ring ring = Ring::declared();
    measure(state, [&](size_t step) {
        mi_hook_edge(ring[step], nullptr, 0, ring[step + step / ring_size], MI_HOOK_VALUE);
    });
}

void edge_set_and_clear(benchmark::State& state) {
    const Ring ring = Ring::declared();
    measure(state, [&](size_t step) {
        mi_hook_edge(ring[step], "next", 0, ring[step + 1], MI_HOOK_REF);
        mi_hook_edge(ring[step], "next", 0, nullptr, MI_HOOK_REF);
    });
}

void root_change(benchmark::State& state) {
    const Ring ring = Ring::declared();
    const std::string name = "variable " + std::to_string(state.thread_index());
    measure(state, [&](size_t step) { mi_hook_root(name.c_str(), ring[step], MI_HOOK_REF); });
    mi_hook_root(name.c_str(), nullptr, MI_HOOK_REF);
}

void type_lookup(benchmark::State& state) {
    measure(state, [](size_t) { benchmark::DoNotOptimize(node_type()); });
}

void tier(benchmark::State& state) {
    const Ring ring = Ring::declared();
    measure(state, [&](size_t step) { mi_hook_tier(ring[step], "server"); });
}

void call(benchmark::State& state) {
    const Ring ring = Ring::declared();
    measure(state, [&](size_t step) { mi_hook_call(ring[step], ring[step + 1], "method"); });
}

void remote(benchmark::State& state) {
    measure(state, [](size_t step) { benchmark::DoNotOptimize(mi_hook_remote("peer", mi_hook_id(step))); });
}

void held_by(benchmark::State& state) {
    const Ring ring = Ring::declared();
    measure(state, [&](size_t step) { mi_hook_held_by(ring[step], "peer", step / ring_size % 2 == 0); });
}

void poll_at_safe_point(benchmark::State& state) {
    const mi_hook_runtime runtime = mi_hook_before_snapshot([](void*) {}, nullptr, nullptr, 0);
    measure(state, [runtime](size_t) { benchmark::DoNotOptimize(mi_hook_poll(runtime, 0)); });
    mi_hook_leave(runtime);
}

struct Case {
    const char* name;
    void (*run)(benchmark::State&);
};
#define CASE(function) \
    Case { #function, function }

constexpr Case cases[] = {
    CASE(malloc_and_free),
    CASE(malloc_object_and_free),
    CASE(block_and_release),
    CASE(block_skip_and_release),
    CASE(object_and_release),
    CASE(object_by_id_and_release),
    CASE(object_update),
    CASE(move),
    CASE(edge_change),
    CASE(value_edge_change),
    CASE(edge_set_and_clear),
    CASE(root_change),
    CASE(type_lookup),
    CASE(tier),
    CASE(call),
    CASE(remote),
    CASE(held_by),
    CASE(poll_at_safe_point),
};

}  // namespace

int main(int count, char** words) {
    benchmark::Initialize(&count, words);
    if (benchmark::ReportUnrecognizedArguments(count, words)) return 2;
    benchmark::AddCustomContext("libmi.so", mi_hook_active() ? "loaded" : "not loaded");
    // Locks cost less until a process starts its second thread, so all runs with one thread come first.
    for (const int threads : {1, 2}) {
        for (const Case& each : cases) benchmark::RegisterBenchmark(each.name, each.run)->Threads(threads);
    }
    benchmark::RunSpecifiedBenchmarks();
    benchmark::Shutdown();
}
