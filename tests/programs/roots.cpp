// Each scenario keeps the only pointer to one block in another kind of place. An input line clears that
// place, which turns the block into a leak.
#include <dlfcn.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <csignal>

#include "host.h"

void* g_slot;
thread_local void* t_slot;

namespace {

constexpr size_t block_size = 12344, page = 4096;
constexpr uintptr_t disguise = 0x5555'5555'5555'5555;

// The block's address never reaches the main thread but in disguise.
void on_ended_thread(const std::function<void()>& work) { std::thread(work).join(); }

uintptr_t disguised_block(size_t offset = 0) {
    uintptr_t disguised = 0;
    on_ended_thread(
        [&] { disguised = (reinterpret_cast<uintptr_t>(keep(malloc(block_size))) + offset) ^ disguise; });
    return disguised;
}

void store_block(void** slot, size_t offset = 0) {
    const uintptr_t disguised = disguised_block(offset);
    on_ended_thread([=] { *slot = reinterpret_cast<void*>(disguised ^ disguise); });
}

void hold_until_told(const std::function<void()>& clear) {
    say("ready");
    REQUIRE(read_line());
    clear();
    forget_pointers();
    hold();
}

void hold_in(void** slot, size_t offset = 0) {
    store_block(slot, offset);
    hold_until_told([slot] { *keep(slot) = nullptr; });
}

void** map(int flags) {
    return static_cast<void**>(
        mmap(nullptr, 64 * page, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0));
}

void global() { hold_in(&g_slot); }
void interior() { hold_in(&g_slot, 777); }
void past_the_end() { hold_in(&g_slot, block_size); }
void thread_local_of_main() { hold_in(&t_slot); }
void private_mapping() { hold_in(map(MAP_PRIVATE) + 9000); }
void shared_mapping() { hold_in(map(MAP_SHARED) + 9000); }
void program_break() { hold_in(static_cast<void**>(sbrk(8 * page)) + 600); }

void stack() {
    void* local = nullptr;
    hold_in(keep(&local));
}

// The set is made past libc, and the program has no descriptor to spare.
void epoll_data_of_full_table() {
    const int set = static_cast<int>(syscall(SYS_epoll_create1, 0)), watched = eventfd(0, 0);
    const uintptr_t disguised = disguised_block();
    on_ended_thread([=] {
        epoll_event event{EPOLLIN, {.u64 = disguised ^ disguise}};
        REQUIRE(epoll_ctl(set, EPOLL_CTL_ADD, watched, &event) == 0);
    });
    const rlimit few{32, 32};
    setrlimit(RLIMIT_NOFILE, &few);
    while (dup(set) >= 0) {
    }
    hold_until_told([=] { epoll_ctl(set, EPOLL_CTL_DEL, watched, nullptr); });
}

void waiting_in_channel() {
    static int ends[2];
    REQUIRE(strcmp(arguments[2], "pipe") == 0 ? pipe(ends) == 0
                                              : socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    const uintptr_t disguised = disguised_block();
    on_ended_thread([=] {
        const uintptr_t address = disguised ^ disguise;
        REQUIRE(write(ends[1], &address, sizeof address) == sizeof address);
    });
    hold_until_told([] {
        on_ended_thread([] {
            uintptr_t address = 0;
            REQUIRE(read(ends[0], &address, sizeof address) == sizeof address);
        });
    });
}

void timer_value() {
    static timer_t timer;
    const uintptr_t disguised = disguised_block();
    on_ended_thread([=] {
        sigevent event{};
        event.sigev_signo = SIGALRM;
        event.sigev_value.sival_ptr = reinterpret_cast<void*>(disguised ^ disguise);
        REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    });
    hold_until_told([] { timer_delete(timer); });
}

// On a thread that no signal's frame tells it of.
void signal_stack() {
    const auto set_stack = [](uintptr_t disguised, int flags) {
        const stack_t stack{reinterpret_cast<void*>(disguised ^ disguise), flags, block_size};
        REQUIRE(sigaltstack(&stack, nullptr) == 0);
    };
    const std::function<void(uintptr_t, int)> out_of_line = set_stack;
    std::thread([&] {
        (*keep(&out_of_line))(disguised_block(), 0);
        forget_pointers();
        hold_until_told([&] { set_stack(disguise, SS_DISABLE); });
    }).join();
}

void ring() {
    disguised_block();
    io_uring_params parameters{};
    const int ring = static_cast<int>(syscall(SYS_io_uring_setup, 1, &parameters));
    say(mmap(nullptr, page, PROT_READ | PROT_WRITE, MAP_SHARED, ring, 0) != MAP_FAILED ? "mapped"
                                                                                       : "refused");
    hold();
}

void raw_mapping() {
    hold_in(reinterpret_cast<void**>(
        syscall(SYS_mmap, 0, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)));
}

void moved_mapping() {
    void** first = map(MAP_PRIVATE);
    store_block(first + 5);
    void* moved = mremap(first, 64 * page, 4096 * page, MREMAP_MAYMOVE);
    hold_until_told([moved] { munmap(moved, page); });
}

void protected_mapping() {
    void** mapping = map(MAP_PRIVATE);
    store_block(mapping);
    mprotect(mapping, 64 * page, PROT_NONE);
    hold_until_told([mapping] { munmap(mapping, 64 * page); });
}

void protected_block() {
    auto** block = static_cast<void**>(g_slot = valloc(2 * page));
    store_block(block);
    mprotect(block, page, PROT_NONE);
    hold_until_told([block] {
        mprotect(block, page, PROT_READ | PROT_WRITE);
        *keep(block) = nullptr;
    });
}

void thread_local_of_plugin() {
    hold_in(reinterpret_cast<void** (*)()>(dlsym(dlopen("libfirst_plugin.so", RTLD_NOW), "plugin_slot"))());
}

NOINLINE void set_specific(pthread_key_t key) {
    pthread_setspecific(key, reinterpret_cast<void*>(disguised_block() ^ disguise));
}

void specific(int keys) {
    pthread_key_t key = 0;
    while (keys-- > 0) pthread_key_create(&key, nullptr);
    set_specific(key);
    forget_pointers();
    hold_until_told([key] { pthread_setspecific(key, nullptr); });
}
void first_specific_value() { specific(1); }
void later_specific_value() { specific(100); }

void result_of_ended_thread() {
    static std::atomic<pid_t> ended;
    pthread_t thread{};
    const auto make = [](void* /*unused*/) {
        ended = gettid();
        return malloc(block_size);
    };
    pthread_create(&thread, nullptr, make, nullptr);
    while (ended == 0 || syscall(SYS_tgkill, getpid(), ended.load(), 0) == 0) usleep(100);
    hold_until_told([thread] { pthread_join(thread, nullptr); });
}

std::atomic<int> spinning{0};

void hold_in_register(void (*spin)(uintptr_t)) {
    std::thread spinner(spin, disguised_block());
    while (spinning == 0) usleep(100);
    hold_until_told([&] {
        spinning = 0;
        spinner.join();
    });
}

void general_register() {
    hold_in_register([](uintptr_t value) {
        asm volatile("xor %2, %0; movl $1, %1; 1: pause; cmpl $0, %1; jne 1b"
                     : "+r"(value), "+m"(spinning)
                     : "r"(disguise));
    });
}

void vector_register() {
    hold_in_register([](uintptr_t value) {
        asm volatile("xor %2, %0; movq %0, %%xmm13; xor %0, %0; movl $1, %1; 1: pause; cmpl $0, %1; jne 1b"
                     : "+r"(value), "+m"(spinning)
                     : "r"(disguise)
                     : "xmm13");
    });
}

void suspended_coroutine() {
    static ucontext_t caller, coroutine;
    static void** slot;
    getcontext(&coroutine);
    coroutine.uc_stack = {map(MAP_PRIVATE), 0, 64 * page};
    makecontext(
        &coroutine,
        [] {
            void* local = nullptr;
            slot = keep(&local);
            swapcontext(&coroutine, &caller);
        },
        0);
    swapcontext(&caller, &coroutine);
    hold_in(slot);
}

// The thread's own stack stays live while it runs on another.
void stack_below_coroutine() {
    static ucontext_t caller, coroutine;
    static void** slot;
    void* local = nullptr;
    slot = keep(&local);
    getcontext(&coroutine);
    coroutine.uc_stack = {map(MAP_PRIVATE), 0, 64 * page};
    coroutine.uc_link = &caller;
    makecontext(
        &coroutine, [] { hold_in(slot); }, 0);
    swapcontext(&caller, &coroutine);
}

void supplied_stack() {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, valloc(64 * page), 64 * page);
    pthread_t thread{};
    const auto run = [](void* unused) {
        stack();
        return unused;
    };
    pthread_create(&thread, &attributes, run, nullptr);
    pthread_join(thread, nullptr);
}

// A snapshot's signal saves the register on the signal stack, which is a heap block.
void register_with_signal_stack() {
    constexpr size_t size = 1 << 16;
    const stack_t stack{g_slot = malloc(size), 0, size};
    REQUIRE(sigaltstack(&stack, nullptr) == 0);
    general_register();
}

}  // namespace

int main(int /*count*/, char** words) {
    return run_scenario(words, {SCENARIO(global),
                                SCENARIO(interior),
                                SCENARIO(past_the_end),
                                SCENARIO(thread_local_of_main),
                                SCENARIO(thread_local_of_plugin),
                                SCENARIO(first_specific_value),
                                SCENARIO(later_specific_value),
                                SCENARIO(stack),
                                SCENARIO(general_register),
                                SCENARIO(register_with_signal_stack),
                                SCENARIO(vector_register),
                                SCENARIO(private_mapping),
                                SCENARIO(shared_mapping),
                                SCENARIO(raw_mapping),
                                SCENARIO(moved_mapping),
                                SCENARIO(protected_mapping),
                                SCENARIO(protected_block),
                                SCENARIO(program_break),
                                SCENARIO(result_of_ended_thread),
                                SCENARIO(suspended_coroutine),
                                SCENARIO(stack_below_coroutine),
                                SCENARIO(supplied_stack),
                                SCENARIO(epoll_data_of_full_table),
                                SCENARIO(timer_value),
                                SCENARIO(waiting_in_channel),
                                SCENARIO(signal_stack),
                                SCENARIO(ring)});
}
