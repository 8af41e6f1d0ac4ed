// Threads of all sizes, numbers and lifetimes.
#include <aio.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <climits>
#include <csignal>
#include <latch>

#include "host.h"

namespace {

pthread_t start_small(size_t stack_size, void* (*run)(void*), void* argument = nullptr) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    REQUIRE(pthread_attr_setstacksize(&attributes, stack_size) == 0);
    pthread_t thread{};
    REQUIRE(pthread_create(&thread, &attributes, run, argument) == 0);
    return thread;
}

// Each thread unmaps the memory that has its id, mostly before pthread_create has returned.
void unmapping_their_ids() {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    repeat([] {
        void* job = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        const auto run = [](void* own) -> void* {
            pthread_detach(pthread_self());
            munmap(own, 4096);
            return nullptr;
        };
        REQUIRE(pthread_create(static_cast<pthread_t*>(job), nullptr, run, keep(job)) == 0);
        usleep(100);
    });
}

// The thread uses most of the smallest stack itself, and is the only one that can take SIGUSR1.
void tiny_stack() {
    const pthread_t thread = start_small(PTHREAD_STACK_MIN, [](void* unused) {
        char own[7000];
        memset(keep(own), 1, sizeof own);
        REQUIRE(write(1, "ready\n", 6) == 6);
        while (input_is_open()) churn();
        keep(own);
        return unused;
    });
    sigset_t trigger;
    sigemptyset(&trigger);
    sigaddset(&trigger, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &trigger, nullptr);
    pthread_join(thread, nullptr);
}

void destructors() {
    static pthread_key_t key;
    pthread_key_create(&key, [](void* value) {
        churn();
        pthread_setspecific(key, value);  // so that it runs in every round
    });
    struct Allocating {
        ~Allocating() { churn(); }
    };
    repeat([] {
        std::thread([] {
            thread_local const Allocating allocating;
            pthread_setspecific(key, keep(&key));
        }).join();
    });
}

void thousands() {
    constexpr int count = 2000;
    static std::latch started(count), done(1);
    std::vector<pthread_t> all(count);
    for (pthread_t& thread : all) {
        thread = start_small(64 << 10, [](void* unused) {
            void* own = keep(malloc(77));
            started.count_down();
            done.wait();
            free(own);
            return unused;
        });
    }
    started.wait();
    hold();
    done.count_down();
    for (const pthread_t thread : all) pthread_join(thread, nullptr);
}

void coming_and_going() {
    static std::atomic<int> detached;
    const auto joined = [] { std::thread([text = std::string(100, 'x')] { churn(); }).join(); };
    const Background makers{joined, joined, [] {
                                while (detached > 8) std::this_thread::yield();
                                detached++;
                                std::thread([] {
                                    churn();
                                    detached--;
                                }).detach();
                            }};
    hold();
}

// Each block has one pointer to it at any moment, on its way from thread to thread.
void handing_over() {
    static std::atomic<void*> mailbox[4];
    const auto pass = [] {
        thread_local size_t round = 0;
        std::atomic<void*>& box = mailbox[round++ % 4];
        void* block = realloc(box.exchange(nullptr), 1 + round * 7919 % 60000);
        free(box.exchange(block));
    };
    const Background passers{pass, pass, pass};
    hold();
}

void busy_in_a_crowd() {
    start_crowd();
    const Background maker{[] { std::thread(churn).join(); }};
    handing_over();
}

void main_ends_first() {
    static const pthread_t main_thread = pthread_self();
    thread_local const std::string text(200, 'x');
    std::thread([] {
        pthread_join(main_thread, nullptr);
        repeat(churn);
        say("ok");
    }).detach();
    pthread_exit(nullptr);
}

// glibc starts the first thread by itself, and changing the user needs its own signal.
void thread_of_glibc() {
    char byte = 0;
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    aiocb request{};
    request.aio_fildes = ends[0];
    request.aio_buf = &byte;
    request.aio_nbytes = 1;
    REQUIRE(aio_read(&request) == 0);
    repeat([] { REQUIRE(seteuid(geteuid()) == 0); });
}

// While the copy works, one thread ends and the other takes a new name.
void renamed_and_ended() {
    std::thread([] {
        pthread_setname_np(pthread_self(), "fifteen letters");
        raise(SIGUSR1);
    }).join();
    pthread_setname_np(pthread_self(), "later");
    hold();
}

// Each thread returns a block whose size tells what became of the thread. Their stacks differ in size, so
// that none is reused.
void ended_in_every_way() {
    static std::atomic<pid_t> ended;
    static std::atomic<bool> may_end;
    const auto run = [](size_t size, bool detach_first) {
        ended = 0;
        may_end = false;
        const pthread_t thread = start_small(
            size << 8,
            [](void* bytes) {
                while (!may_end) usleep(100);
                ended = gettid();
                return keep(malloc(reinterpret_cast<size_t>(bytes)));
            },
            reinterpret_cast<void*>(size));
        if (detach_first) REQUIRE(pthread_detach(thread) == 0);
        may_end = true;
        while (ended == 0 || syscall(SYS_tgkill, getpid(), ended.load(), 0) == 0) usleep(100);
        return thread;
    };
    REQUIRE(pthread_join(run(1000, false), nullptr) == 0);
    run(2000, true);
    REQUIRE(pthread_detach(run(4000, false)) == 0);
    const pthread_t unjoined = run(8000, false);
    thread_local void* own = nullptr;
    *keep(&own) = malloc(16000);
    forget_pointers();
    if (arguments[2] != nullptr) {
        const pid_t child = fork();
        if (child == 0) {
            say("ready");
            say(std::to_string(getpid()));
            while (read_line()) {
            }
            _exit(0);
        }
        REQUIRE(waitpid(child, nullptr, 0) == child);
    } else {
        hold();
    }
    REQUIRE(pthread_join(unjoined, nullptr) == 0);
}

void unstoppable() {
    static std::latch blocked(1);
    std::thread([] {
        void* own = keep(malloc(8888));
        const uint64_t everything = UINT64_MAX;
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &everything, nullptr, sizeof everything);
        blocked.count_down();
        while (*keep(&own) != nullptr) pause();
    }).detach();
    blocked.wait();
    hold();
}

}  // namespace

int main(int /*count*/, char** words) {
    return run_scenario(words,
                        {SCENARIO(tiny_stack), SCENARIO(unmapping_their_ids), SCENARIO(destructors),
                         SCENARIO(thousands), SCENARIO(coming_and_going), SCENARIO(handing_over),
                         SCENARIO(busy_in_a_crowd), SCENARIO(main_ends_first), SCENARIO(thread_of_glibc),
                         SCENARIO(renamed_and_ended), SCENARIO(ended_in_every_way), SCENARIO(unstoppable)});
}
