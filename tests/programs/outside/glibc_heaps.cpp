// Heaps in all the states that glibc's malloc has. Each scenario lists its blocks in the file `blocks`, as
// "ADDRESS USABLE-SIZE", and those that it has freed with the size 0.
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <barrier>
#include <csignal>
#include <map>
#include <random>
#include <span>
#include <utility>

#include "../host.h"

namespace {

constexpr size_t thread_count = 4, slots_per_thread = 3000;

void* g_blocks[thread_count][slots_per_thread];
uintptr_t g_freed[thread_count][64];  // inverted, so that they hold nothing

void* allocate_any(std::mt19937& random) {
    const unsigned kind = random() % 1000;
    const size_t size = random() % (kind < 600 ? 120 : kind < 950 ? 1100 : kind < 997 ? 40'000 : 600'000);
    void* block = kind % 29 == 0 ? memalign(size_t{32} << random() % 10, size) : malloc(size);
    if (kind % 13 == 0) block = realloc(block, size / 2 + random() % (size + 2) + 1);
    memset(block, 'x', malloc_usable_size(block));
    return block;
}

void fill(size_t thread) {
    std::mt19937 random(thread);
    for (size_t round = 0; round < 4 * slots_per_thread; round++) {
        void*& slot = g_blocks[thread][random() % slots_per_thread];
        free(slot);
        slot = allocate_any(random);
    }
    for (uintptr_t& each : g_freed[thread]) each = ~reinterpret_cast<uintptr_t>(malloc(40));
}

// They stay in the thread's cache and in the fast bins.
void free_some(size_t thread) {
    for (const uintptr_t each : g_freed[thread]) free(reinterpret_cast<void*>(~each));
}

void list_blocks() {
    const int file = creat("blocks", 0666);
    char line[64];
    const auto add = [&](uintptr_t address, size_t size) {
        REQUIRE(write(file, line, snprintf(line, sizeof line, "%lx %zu\n", address, size)) > 0);
    };
    for (size_t thread = 0; thread < thread_count; thread++) {
        for (void* block : g_blocks[thread]) {
            if (block != nullptr) add(reinterpret_cast<uintptr_t>(block), malloc_usable_size(block));
        }
        for (const uintptr_t each : g_freed[thread]) {
            if (each != 0) add(~each, 0);
        }
    }
    close(file);
    forget_pointers();
}

void threads() {
    std::barrier meeting(thread_count);
    std::vector<std::thread> others;
    others.reserve(thread_count);
    for (size_t thread = 1; thread < thread_count; thread++) {
        others.emplace_back([&meeting, thread] {
            meeting.arrive_and_wait();
            // More than one of an arena's mappings can take.
            for (size_t index = 0; index < 700 && thread == 1; index++) g_blocks[1][index] = malloc(100'000);
            std::vector<void*> large(g_blocks[thread], g_blocks[thread] + 700);
            memset(g_blocks[thread], 0, sizeof g_blocks[thread]);
            fill(thread);
            meeting.arrive_and_wait();
            free_some(thread);
            meeting.arrive_and_wait();
            meeting.arrive_and_wait();
            keep(large.data());
        });
    }
    meeting.arrive_and_wait();
    fill(0);
    meeting.arrive_and_wait();
    free_some(0);
    meeting.arrive_and_wait();
    list_blocks();
    hold();
    meeting.arrive_and_wait();
    for (std::thread& thread : others) thread.join();
}

void* g_own_memory[3];

// Each use of sbrk makes glibc close its run of chunks, and start another.
void own_sbrk() {
    for (size_t part = 0; part < thread_count; part++) {
        if (part > 0)
            g_own_memory[part - 1] = memset(sbrk(100'000 + 4 * static_cast<int>(part)), 'o', 100'000);
        fill(part);
    }
    for (size_t part = 0; part < thread_count; part++) free_some(part);
    list_blocks();
    hold();
}

void blocked_break() {
    free(keep(malloc(1)));
    const uintptr_t after_break = (reinterpret_cast<uintptr_t>(sbrk(0)) + (1 << 20)) & ~uintptr_t{4095};
    REQUIRE(mmap(reinterpret_cast<void*>(after_break), 4096, PROT_NONE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != MAP_FAILED);
    fill(0);
    free_some(0);
    list_blocks();
    hold();
}

// As in a JVM, whose heap ends at 4 GiB. Many small numbers in libc's data then look like addresses.
void low_mapping() {
    constexpr uintptr_t begin = uintptr_t{2} << 30;
    REQUIRE(mmap(reinterpret_cast<void*>(begin), begin, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_NORESERVE, -1, 0) != MAP_FAILED);
    fill(0);
    free_some(0);
    list_blocks();
    hold();
}

// The threads that the child lacks still have their caches.
void forked_by_a_thread() {
    fill(0);
    std::atomic<bool> has_freed = false;
    std::thread forking([&has_freed] {
        while (!has_freed) usleep(100);
        const pid_t child = fork();
        if (child == 0) {
            list_blocks();
            dprintf(1, "%d\n", getpid());
            while (read_line()) {
            }
            _exit(0);
        }
        REQUIRE(waitpid(child, nullptr, 0) == child);
    });
    free_some(0);
    has_freed = true;
    forking.join();
}

// mremap keeps a block's offset in its mapping, but not its alignment. The break is never used.
void moved_aligned_blocks() {
    const std::span blocks(g_blocks[0], 20);
    for (void*& block : blocks) block = aligned_alloc(64 << 10, 1 << 20);
    for (void*& block : blocks) block = realloc(block, 3'000'000);
    list_blocks();
    hold();
}

void* g_secret;

void partly_undumped() {
    constexpr size_t size = 64 << 10;
    g_secret = aligned_alloc(4096, size);
    REQUIRE(madvise(g_secret, size, MADV_DONTDUMP) == 0);
    for (void*& block : g_blocks[0]) block = calloc(1, 1000);
    hold();
}

char* g_row[100];
void* g_behind;

void make_row() {
    for (char*& each : g_row) each = static_cast<char*>(calloc(1, 200));
    *keep(&g_behind) = calloc(1, 7777);
}

void overrun() {
    make_row();
    memset(keep(g_row[50]) + 192, 'A', 32);
    hold();
    say("ok");
    _exit(0);
}

// The second free is not noticed, since the write has removed glibc's mark.
void double_free() {
    make_row();
    free(keep(g_row[50]));
    memset(keep(g_row[50]) + 8, 0, 8);
    free(keep(g_row[50]));
    hold();
    say("ok");
    _exit(0);
}

struct Account {
    virtual ~Account() = default;
    std::string owner = std::string(100, 'o');
    void* attachment = calloc(1, 300);
};
std::map<int, Account> g_accounts, g_closing;

// The new accounts take the addresses of those that are closed.
void growing() {
    for (int id = 0; id < 1000; id++) g_closing[id];
    say("ready");
    while (read_line()) {
        for (auto& [id, account] : g_closing) free(account.attachment);
        g_closing.clear();
        for (int count = 0; count < 3000; count++) g_accounts[static_cast<int>(g_accounts.size())];
        forget_pointers();
        say("grown");
    }
}

std::vector<Account*> g_raw_accounts;
void* g_buffer;

// The buffer takes the place of a copy of the vector.
void old_copy() {
    g_raw_accounts.reserve(1000);
    while (g_raw_accounts.size() < 1000) g_raw_accounts.push_back(new Account);
    keep(std::vector(g_raw_accounts).data());
    *keep(&g_buffer) = malloc(8000);
    forget_pointers();
    hold();
}

void** g_owner;
std::vector<int> g_numbers;
FILE* g_file;

// Leaves a copy of the owner's pointers in the block that the next request for `size` bytes gets.
void leave_pointers(size_t size) { free(keep(memcpy(malloc(size), g_owner, 800))); }

void old_words_in_buffers() {
    g_owner = static_cast<void**>(calloc(101, sizeof(void*)));
    for (int index = 0; index < 100; index++) g_owner[index] = calloc(1, 1000);
    leave_pointers(1000);
    g_numbers.reserve(250);
    g_numbers.push_back(1);
    REQUIRE((*keep(&g_file) = fopen("/dev/null", "w")) != nullptr);
    for (FILE* stream : {g_file, stdin}) {
        leave_pointers(4096);
        REQUIRE(setvbuf(stream, nullptr, _IOFBF, 0) == 0);
    }
    forget_pointers();
    hold();
}

// Its blocks come from a second libc.
void second_namespace() {
    void* libc = dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW);
    REQUIRE(libc != nullptr);
    *keep(&g_buffer) = reinterpret_cast<void* (*)(size_t)>(dlsym(libc, "malloc"))(1000);
    hold();
}

// It spends most of its time in mremap.
void remapping() {
    constexpr size_t size = 8 << 20;
    mallopt(M_MMAP_THRESHOLD, size / 2);
    repeat([] {
        for (const size_t each : {size, 2 * size}) keep(&g_buffer)[0] = memset(realloc(g_buffer, each), 1, 8);
    });
}

void* g_sometimes;

// The heap doubles, and a second variable begins to point at it.
void changing_holder() {
    const auto add = [](size_t count, size_t size) {
        while (count-- > 0) g_buffer = memcpy(calloc(1, size), &g_buffer, sizeof g_buffer);
    };
    add(1000, 1000);
    add(100, 504);
    say("ready");
    while (read_line()) {
        add(1000, 504);
        *keep(&g_sometimes) = g_buffer;
        forget_pointers();
        say("grown");
    }
}

NOINLINE void lose_accounts() {
    for (int count = 0; count < 100; count++) keep(new Account);
}

void leaking() {
    lose_accounts();
    forget_pointers();
    hold();
}

uint64_t g_tagged[500];

void tagged() {
    const auto fill_from = [](size_t first) {
        for (size_t index = first; index < std::size(g_tagged); index += 2)
            *keep(g_tagged + index) = reinterpret_cast<uint64_t>(calloc(1, 72)) | uint64_t{0xfffc} << 48;
    };
    fill_from(0);
    std::thread(fill_from, 1).join();
    forget_pointers();
    hold();
}

void busy() {
    const auto replace_one = [](size_t thread) {
        thread_local std::mt19937 random(thread);
        void*& slot = g_blocks[thread][random() % slots_per_thread];
        free(slot);
        slot = malloc(random() % 3000);
    };
    const Background others{[&] { replace_one(1); }, [&] { replace_one(2); }};
    repeat([&] { replace_one(0); });
}

// As in a server that forks its workers, the heap's pages are shared with another process.
void sharing_pages() {
    for (size_t thread = 0; thread < thread_count; thread++) fill(thread);
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (;;) pause();
    }
    // With so few tasks it is not forked, but read directly.
    const rlimit few{50, 50};
    REQUIRE(setrlimit(RLIMIT_NPROC, &few) == 0);
    hold();
}

// It says that it is ready just before one long call of malloc, which merges all the freed chunks.
void merging() {
    std::vector<void*> blocks(700'000);
    for (void*& block : blocks) block = malloc(24);
    std::shuffle(blocks.begin(), blocks.end(), std::mt19937(1));
    for (void*& block : blocks) free(std::exchange(block, nullptr));
    say("ready");
    g_blocks[0][0] = malloc(50'000);
    while (read_line()) {
    }
}

void crashing() {
    g_accounts[0];
    make_row();
    abort();
}

}  // namespace

int main(int /*count*/, char** words) {
    return run_scenario(words, {SCENARIO(threads),
                                SCENARIO(own_sbrk),
                                SCENARIO(moved_aligned_blocks),
                                SCENARIO(partly_undumped),
                                SCENARIO(old_copy),
                                SCENARIO(blocked_break),
                                SCENARIO(low_mapping),
                                SCENARIO(second_namespace),
                                SCENARIO(remapping),
                                SCENARIO(old_words_in_buffers),
                                SCENARIO(changing_holder),
                                SCENARIO(forked_by_a_thread),
                                SCENARIO(overrun),
                                SCENARIO(double_free),
                                SCENARIO(growing),
                                SCENARIO(leaking),
                                SCENARIO(tagged),
                                SCENARIO(busy),
                                SCENARIO(merging),
                                SCENARIO(sharing_pages),
                                SCENARIO(crashing)});
}
