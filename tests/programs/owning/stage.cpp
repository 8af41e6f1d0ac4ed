// Smart pointers in a frame that an optimiser keeps in registers, or not at all. Workers have their
// addresses.
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>

template <size_t Bytes>
struct Scenery {
    char paint[Bytes] = {};
};

struct Play {
    std::unique_ptr<Scenery<500'000>> scenery = std::make_unique<Scenery<500'000>>();
};
struct Choir {
    std::unique_ptr<Scenery<200'000>> scenery = std::make_unique<Scenery<200'000>>();
};
struct Prop {
    char wood[30'000] = {};
};

struct Store {
    ~Store() { delete prop; }
    Prop* prop = nullptr;
} g_store;

[[gnu::noinline]] void start_worker(void* work) noexcept {
    pthread_t thread{};
    const auto run = [](void* argument) -> void* {
        void* volatile address = argument;
        while (address != nullptr) pause();
        return nullptr;
    };
    if (pthread_create(&thread, nullptr, run, work) != 0) abort();
}

[[gnu::noinline]] void wait_for_end_of_input() noexcept {
    if (write(1, "ready\n", 6) != 6) abort();
    for (char byte = 0; read(0, &byte, 1) != 0;) {
    }
    if (write(1, "ok\n", 3) != 3) abort();
}

int main() {
    auto play = std::make_unique<Play>();
    auto second_play = std::make_unique<Play>();
    std::unique_ptr<Play> encore;
    auto choir = std::make_shared<Choir>();
    auto prop = std::make_unique<Prop>();
    encore.reset(new Play);  // NOLINT(modernize-make-unique): this is what Clang loses track of
    start_worker(play.get());
    start_worker(encore.get());
    start_worker(second_play.get());
    start_worker(choir.get());
    start_worker(prop.get());
    g_store.prop = prop.release();
    wait_for_end_of_input();
#ifdef NEVER_RETURNS
    _exit(0);
#endif
}
