// Allocation from stacks that are hard to walk, and other users of the unwind tables.
#include <execinfo.h>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <csignal>
#include <new>

#include "host.h"

extern "C" void __register_frame(void*);  // NOLINT(bugprone-reserved-identifier): libgcc's name

void* g_block;

NOINLINE void* innermost(size_t size) { return keep(malloc(size)); }

NOINLINE void* descend(int depth, size_t size) {
    return keep(depth == 0 ? innermost(size) : descend(depth - 1, size));
}

// Its unwind table says that rbp is a frame pointer, while it holds the second argument.
extern "C" void* call_with_false_table(size_t size, uintptr_t rbp, void* (*function)(size_t));
asm(R"(
    .pushsection .text
    .globl call_with_false_table
call_with_false_table:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa %rbp, 16
    .cfi_offset %rbp, -16
    mov %rsi, %rbp
    call *%rdx
    pop %rbp
    ret
    .cfi_endproc
    .popsection
)");

namespace {

constexpr size_t page = 4096;
using Stub = void* (*)(size_t, void* (*)(size_t));

char* map(size_t size, int protection) {
    return static_cast<char*>(mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

Stub generate(bool registered) {
    // push %rax; call *%rsi; pop %rcx; ret
    constexpr unsigned char code[] = {0x50, 0xff, 0xd6, 0x59, 0xc3};
    char* memory = map(page, PROT_READ | PROT_WRITE | PROT_EXEC);
    memcpy(memory, code, sizeof code);
    struct [[gnu::packed]] Table {
        // A CIE: the return address is at the CFA minus 8, and the CFA is rsp plus 16.
        uint32_t cie_length = 20, cie_id = 0;
        uint8_t cie[16] = {1, 0, 1, 0x78, 16, 0x0c, 7, 16, 0x90, 1};
        uint32_t fde_length = 20, cie_distance = 28;
        void* start;
        uint64_t size = sizeof code;
        uint32_t terminator = 0;
    };
    if (registered) __register_frame(new (memory + 64) Table{.start = memory});
    return reinterpret_cast<Stub>(memory);
}

void generated_code() {
    const Stub stub = generate(false);
    g_block = stub(4444, innermost);
    repeat([stub] { free(stub(10, malloc)); });
}

void registered_code() {
    const Stub stub = generate(true);
    repeat([stub] {
        bool caught = false;
        try {
            stub(100, [](size_t size) -> void* { throw std::string(size, 'x'); });
        } catch (const std::string&) {
            caught = true;
        }
        REQUIRE(caught);
    });
}

void false_tables() {
    const auto unreadable = reinterpret_cast<uintptr_t>(map(page, PROT_NONE));
    repeat([unreadable] {
        const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
        for (const uintptr_t rbp :
             {uintptr_t{0}, uintptr_t{17}, unreadable, frame + (1 << 26), UINTPTR_MAX - 63, frame + 3}) {
            free(call_with_false_table(50, rbp, innermost));
        }
    });
}

void exceptions() {
    static int calls = 0;
    repeat([] {
        calls = 0;
        std::set_new_handler([] {
            churn();
            if (++calls == 2) throw std::bad_array_new_length();
        });
        try {
            keep(operator new (SIZE_MAX / 16, std::align_val_t{64}));
        } catch (const std::bad_array_new_length&) {
            calls++;
        }
        REQUIRE(calls == 3);
        void* frames[4];
        REQUIRE(backtrace(frames, 4) == 4);
    });
}

void cancellation() {
    static std::atomic<int> stage;
    struct Cleanup {
        ~Cleanup() {
            churn();
            stage = 2;
        }
    };
    repeat([] {
        stage = 0;
        pthread_t thread{};
        const auto sleeper = [](void* unused) {
            const Cleanup cleanup;
            stage = 1;
            sleep(1000);
            return unused;
        };
        pthread_create(&thread, nullptr, sleeper, nullptr);
        while (stage == 0) usleep(100);
        usleep(2000);
        pthread_cancel(thread);
        void* result = nullptr;
        pthread_join(thread, &result);
        REQUIRE(result == PTHREAD_CANCELED && stage == 2);
    });
}

// Stacks come and go at the same addresses, each with an unreadable page above it.
void coroutines() {
    static ucontext_t caller, coroutine;
    size_t round = 0;
    repeat([&] {
        const size_t size = (6 + round++ % 5) * page;
        char* stack = map(size + page, PROT_READ | PROT_WRITE);
        mprotect(stack + size, page, PROT_NONE);
        getcontext(&coroutine);
        coroutine.uc_stack = {stack, 0, size};
        coroutine.uc_link = &caller;
        makecontext(
            &coroutine, [] { free(descend(20, 100)); }, 0);
        swapcontext(&caller, &coroutine);
        munmap(stack, size + page);
    });
}

}  // namespace

NOINLINE void signal_frames() {
    const stack_t alternate{map(16 * page, PROT_READ | PROT_WRITE), 0, 16 * page};
    sigaltstack(&alternate, nullptr);
    struct sigaction action {};
    action.sa_handler = [](int /*number*/) {
        free(g_block);
        g_block = innermost(5555);
    };
    action.sa_flags = SA_ONSTACK;
    sigaction(SIGURG, &action, nullptr);
    raise(SIGURG);
    hold();
    keep(&action);
}

void deep_stacks() {
    g_block = descend(100000, 6666);
    repeat([] { free(descend(50000, 10)); });
}

// The bits of `path` choose between two calls at each level, so each path has a stack of its own.
NOINLINE void* follow(unsigned path, int depth, size_t size) {
    if (depth == 0) return innermost(size);
    if (path % 2 == 0) return keep(follow(path / 2, depth - 1, size));
    void* block = follow(path / 2, depth - 1, size);
    asm volatile("nop");
    return keep(block);
}

NOINLINE void* after_many_stacks() { return keep(follow(0, 600, 7777)); }

// These stacks have more frames than all of the stack table's ids.
void ever_new_stacks() {
    unsigned path = 0;
    while (path < 40000) free(follow(path++, 500, 10));
    g_block = after_many_stacks();
    repeat([&] { free(follow(path++, 500, 10)); });
}

int main(int /*count*/, char** words) {
    return run_scenario(words, {SCENARIO(generated_code), SCENARIO(registered_code), SCENARIO(false_tables),
                                SCENARIO(exceptions), SCENARIO(cancellation), SCENARIO(coroutines),
                                SCENARIO(signal_frames), SCENARIO(deep_stacks), SCENARIO(ever_new_stacks)});
}
