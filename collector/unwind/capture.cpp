#include "unwind/capture.h"

#include <pthread.h>

#include <utility>

#include "system/glibc_layout.h"

namespace mi::unwind {
namespace {

struct PooledWalker {
    std::atomic<PooledWalker*> next;
    StackWalker walker;
};

// A lock-free stack of idle walkers. The bits above the address count pushes, which prevents the ABA problem.
class WalkerPool {
public:
    PooledWalker* take() {
        for (uintptr_t top = top_.load(); pointer_in(top) != nullptr;) {
            const uintptr_t next = system::address_of(pointer_in(top)->next.load()) | (top & ~address_mask);
            if (top_.compare_exchange_weak(top, next)) return pointer_in(top);
        }
        return static_cast<PooledWalker*>(system::map_table(sizeof(PooledWalker)));
    }

    void give_back(PooledWalker* pooled) {
        uintptr_t top = top_.load();
        do {
            pooled->next = pointer_in(top);
        } while (!top_.compare_exchange_weak(top, ((top | address_mask) + 1) | system::address_of(pooled)));
    }

private:
    static constexpr uintptr_t address_mask = (uintptr_t{1} << system::address_bits) - 1;
    static PooledWalker* pointer_in(uintptr_t top) {
        return system::pointer_to<PooledWalker>(top & address_mask);
    }

    std::atomic<uintptr_t> top_{0};
};

constinit WalkerPool pool;
pthread_key_t exit_key;
bool have_exit_key = false;

enum class Phase : uint8_t { new_thread, has_walker, ending };
constinit thread_local Phase phase = Phase::new_thread;
constinit thread_local bool profiler_at_work = false;
constinit thread_local StackWalker* walker_set_aside = nullptr;

struct Overhead {
    const std::atomic<uint32_t>* round = nullptr;
    uint32_t value = 0;
    StackWalker* walker = nullptr;
};
constinit thread_local Overhead overhead;

void at_thread_exit(void* pooled) {
    overhead.walker = nullptr;
    phase = Phase::ending;
    detail::idle_walker = nullptr;
    pool.give_back(static_cast<PooledWalker*>(pooled));
}

}  // namespace

void recycle_walkers_at_thread_exit() { have_exit_key = pthread_key_create(&exit_key, at_thread_exit) == 0; }

ProfilerAtWork::ProfilerAtWork() {
    profiler_at_work = true;
    walker_set_aside = std::exchange(detail::idle_walker, nullptr);
}

ProfilerAtWork::~ProfilerAtWork() {
    profiler_at_work = false;
    detail::idle_walker = walker_set_aside;
}

void count_as_overhead(const std::atomic<uint32_t>& round, uint32_t value) {
    if (overhead.round == nullptr) overhead.walker = std::exchange(detail::idle_walker, nullptr);
    overhead.round = &round;
    overhead.value = value;
}

StackId detail::capture_without_walker(Caller caller) {
    if (profiler_at_work) return profilers_stack;
    if (overhead.round != nullptr) {
        if (*overhead.round == overhead.value) return overhead_stack;
        idle_walker = std::exchange(overhead, {}).walker;
        return capture(caller);
    }
    PooledWalker* pooled = pool.take();
    if (pooled == nullptr) return no_stack;
    const uintptr_t self = system::thread_pointer();
    pooled->walker.reset(self == system::glibc::main_thread_pointer() ? system::glibc::main_stack_end()
                                                                      : self);

    // A later thread destructor, or a signal handler that interrupted a walk, only borrows a walker.
    const bool keep = phase == Phase::new_thread;
    if (keep) phase = Phase::has_walker;
    const StackId stack = pooled->walker.capture(caller);
    if (keep) {
        idle_walker = &pooled->walker;
        if (have_exit_key) pthread_setspecific(exit_key, pooled);
    } else {
        pool.give_back(pooled);
    }
    return stack;
}

}  // namespace mi::unwind
