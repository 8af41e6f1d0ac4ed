// Programs that would notice what a snapshot's copy holds or uses: files, CPU time and memory.
#include <fcntl.h>
#include <malloc.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>

#include "host.h"

void *g_list, *g_views[4];

namespace {

constexpr size_t mebibyte = 1 << 20;
constexpr int install_guard = 102;

// Keeps the copy busy for long enough.
void fill_heap(int blocks) {
    for (int count = 0; count < blocks; count++) {
        auto** node = static_cast<void**>(malloc(32));
        *node = g_list;
        g_list = node;
    }
}

bool has_copy() {
    siginfo_t unused{};
    return waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT | __WCLONE) == 0;
}

void await_end_of_copy() {
    while (has_copy()) usleep(1000);
}

int new_file(const char* name, size_t size) {
    const int file = open(name, O_RDWR | O_CREAT | O_CLOEXEC, 0700);
    REQUIRE(file >= 0 && ftruncate(file, static_cast<off_t>(size)) == 0);
    return file;
}

void* view_of(int file, size_t size, int protection, int sharing) {
    void* view = mmap(nullptr, size, protection, sharing, file, 0);
    REQUIRE(view != MAP_FAILED);
    return view;
}

// `hold` takes something, and returns a function that lets go of it and checks that nobody else has it.
void let_go_during_a_snapshot(const std::function<std::function<void()>()>& hold) {
    const auto let_go = hold();
    raise(SIGUSR1);
    let_go();
    await_end_of_copy();
}

std::function<void()> lock_through_a_view(size_t size, int protection, int sharing) {
    const int file = new_file("locked", size);
    REQUIRE(flock(file, LOCK_EX) == 0);
    void* view = view_of(file, size, protection, sharing);
    if ((protection & PROT_WRITE) != 0) memset(view, 1, 10000);
    return [=] {
        munmap(view, size);
        close(file);
        const int again = new_file("locked", size);
        REQUIRE(flock(again, LOCK_EX | LOCK_NB) == 0);
        close(again);
        unlink("locked");
    };
}

// As a linker does.
std::function<void()> write_a_program() {
    const int original = open("/bin/true", O_RDONLY | O_CLOEXEC);
    const off_t size = lseek(original, 0, SEEK_END);
    const int file = new_file("linked", size);
    void* view = view_of(file, size, PROT_READ | PROT_WRITE, MAP_SHARED);
    REQUIRE(pread(original, view, size, 0) == size);
    return [=] {
        munmap(view, size);
        close(file);
        REQUIRE(system("LD_PRELOAD= exec ./linked") == 0);
        unlink("linked");
    };
}

std::function<void()> fill_a_file_to_seal() {
    const int file = memfd_create("sealed", MFD_ALLOW_SEALING);
    REQUIRE(ftruncate(file, mebibyte) == 0);
    void* view = memset(view_of(file, mebibyte, PROT_READ | PROT_WRITE, MAP_SHARED), 1, mebibyte);
    return [=] { REQUIRE(munmap(view, mebibyte) == 0 && fcntl(file, F_ADD_SEALS, F_SEAL_WRITE) == 0); };
}

std::function<void()> attach_a_segment() {
    const int segment = shmget(IPC_PRIVATE, mebibyte, 0600);
    const void* view = shmat(segment, nullptr, 0);
    shmctl(segment, IPC_RMID, nullptr);
    return [=] {
        shmid_ds state{};
        REQUIRE(shmctl(segment, IPC_STAT, &state) == 0 && state.shm_nattch == 1 && shmdt(view) == 0);
    };
}

std::function<void()> give_standard_error_a_reader() {
    int ends[2];
    const int before = dup(STDERR_FILENO);
    REQUIRE(pipe2(ends, O_NONBLOCK) == 0 && dup2(ends[1], STDERR_FILENO) >= 0 && close(ends[1]) == 0);
    return [=] {
        char byte = 0;
        REQUIRE(dup2(before, STDERR_FILENO) >= 0 && read(ends[0], &byte, 1) == 0);
    };
}

void letting_go() {
    fill_heap(500'000);
    for (const size_t size : {mebibyte, 1024 * mebibyte}) {
        for (const int sharing : {MAP_SHARED, MAP_PRIVATE}) {
            for (const int protection : {PROT_READ, PROT_READ | PROT_WRITE})
                let_go_during_a_snapshot([=] { return lock_through_a_view(size, protection, sharing); });
        }
    }
    for (const auto hold :
         {write_a_program, fill_a_file_to_seal, attach_a_segment, give_standard_error_a_reader})
        let_go_during_a_snapshot(hold);
}

NOINLINE void hold_block_in(void*& view, size_t file_size, int sharing, size_t block_size) {
    const int file = new_file(("data-" + std::to_string(block_size)).c_str(), file_size);
    view = view_of(file, file_size, PROT_READ | PROT_WRITE, sharing);
    close(file);
    static_cast<void**>(view)[file_size / sizeof(void*) - 1] = malloc(block_size);
}

void pointers_in_files() {
    hold_block_in(g_views[0], mebibyte, MAP_SHARED, 1001);
    hold_block_in(g_views[1], 1024 * mebibyte, MAP_SHARED, 1002);
    hold_block_in(g_views[2], mebibyte, MAP_PRIVATE, 1003);
    hold_block_in(g_views[3], mebibyte, MAP_PRIVATE, 1004);
    mprotect(g_views[3], mebibyte, PROT_READ);
    forget_pointers();
    hold();
}

// It is too large to be copied in the pause, and has no name to be opened by.
void large_nameless_file() {
    const int file = memfd_create("large", 0);
    REQUIRE(ftruncate(file, 80 * mebibyte) == 0);
    g_views[0] = memset(view_of(file, 80 * mebibyte, PROT_READ | PROT_WRITE, MAP_SHARED), 1, 80 * mebibyte);
    hold();
}

// Older kernels refuse both kinds, and the pages are then ordinary.
void special_pages() {
    constexpr int droppable = 0x08;
    for (const int kind : {droppable, MAP_PRIVATE}) {
        auto* pages =
            static_cast<char*>(mmap(nullptr, 8192, PROT_READ | PROT_WRITE, kind | MAP_ANONYMOUS, -1, 0));
        if (pages == MAP_FAILED) continue;
        pages[0] = 1;
        madvise(pages + 4096, 4096, install_guard);
    }
    hold();
}

// Prints the page faults of its children. Unlike their CPU time, which comes with them, those hardly vary.
void counting_children() {
    fill_heap(2'000'000);
    raise(SIGUSR1);
    await_end_of_copy();
    rusage children{};
    syscall(SYS_getrusage, RUSAGE_CHILDREN, &children);
    say(std::to_string(children.ru_minflt));
    tms ticks{};
    REQUIRE(getrusage(RUSAGE_CHILDREN, &children) == 0 && times(&ticks) != -1);
    REQUIRE(children.ru_maxrss == 0 && !timerisset(&children.ru_stime) && ticks.tms_cstime == 0);
}

// As a debugger does, and on a thread that the copy's end does not interrupt.
void waiting_for_all_children() {
    std::thread([] {
        for (int round = 0; round < 20; round++) {
            const pid_t child = fork();
            if (child == 0) _exit(usleep(15'000) + 7);
            int status = 0;
            siginfo_t info{};
            REQUIRE(round % 2 == 0 ? waitpid(-1, &status, __WALL) == child && WEXITSTATUS(status) == 7
                                   : waitid(P_ALL, 0, &info, WEXITED | __WALL) == 0 && info.si_pid == child);
        }
    }).join();
    rusage children{};
    REQUIRE(getrusage(RUSAGE_CHILDREN, &children) == 0 && children.ru_minflt > 0);
}

// Writes to all of its memory, again and again.
void rewriting() {
    const size_t size = atoi(arguments[2]) * mebibyte;
    fill_heap(atoi(arguments[3]));
    auto* bytes = static_cast<char*>(malloc(size));
    char round = 0;
    repeat([&] {
        round++;
        for (size_t offset = 0; offset < size; offset += 4096) keep(bytes)[offset] = round;
    });
}

void reusing_a_sparse_buffer() {
    for (int round = 0; round < 5; round++) free(keep(memset(malloc(8 * mebibyte), 1, 100)));
}

// Under a limit on address space, a heap full of holes must not use up the kernel's mappings.
void holes_under_a_limit() {
    const rlimit limit{size_t{64} << 30, size_t{64} << 30};
    REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
    std::vector<void*> blocks(140'000);
    for (void*& block : blocks) block = malloc(16'000);
    for (size_t index = 0; index < blocks.size(); index += 2) free(blocks[index]);
    malloc_trim(0);
    for (size_t index = 0; index < 4000; index += 2) blocks[index] = memset(malloc(16'000), 1, 16'000);
    say("ready");
    std::thread(read_line).join();
}

int map_over(void* block, size_t size, int protection, int flags, int descriptor = -1) {
    return mmap(block, size, protection, flags | MAP_FIXED, descriptor, 0) == block ? 0 : -1;
}

// It counts on `free` to undo these changes, as glibc does by unmapping.
void changing_pages_of_blocks() {
    constexpr size_t size = 256 << 10;
    mallopt(M_MMAP_THRESHOLD, size / 2);
    const int file = memfd_create("under_a_block", 0);
    REQUIRE(ftruncate(file, size) == 0);
    const std::function<int(char*&)> changes[] = {
        [](char* block) { return mprotect(block, 4096, PROT_NONE); },
        [](char* block) { return mprotect(block, size, PROT_NONE); },
        [](char* block) { return mprotect(block, size, PROT_READ); },
        [](char* block) {
            return mprotect(block, 4096, PROT_NONE) + mprotect(block + 1, 8, PROT_READ | PROT_WRITE) + 1;
        },
        [](char* block) { return pkey_mprotect(block, size, PROT_NONE, -1); },
        [](char* block) { return static_cast<int>(syscall(SYS_mprotect, block, size, PROT_NONE)); },
        [](char* block) { return madvise(block, size, MADV_DONTFORK); },
        [](char* block) { return madvise(block, size, MADV_WIPEONFORK); },
        [](char* block) { return madvise(block, size, install_guard) == 0 || errno == EINVAL ? 0 : -1; },
        [](char* block) { return mlock(block, 4096); },
        [](char* block) { return munmap(block + 4096, 4096); },
        [](char* block) { return map_over(block, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS); },
        [file](char* block) { return map_over(block, size, PROT_READ | PROT_WRITE, MAP_SHARED, file); },
        [](char*& block) {
            REQUIRE(mprotect(block, size, PROT_READ) == 0);
            return (block = static_cast<char*>(realloc(block, size / 4 * 3 - 100))) != nullptr ? 0 : -1;
        }};
    for (const auto& change : changes) {
        auto* changed = static_cast<char*>(valloc(size - 100));
        REQUIRE(change(changed) == 0);
        free(changed);
        auto* next = static_cast<char*>(keep(memset(valloc(size - 100), 1, size - 100)));
        const pid_t child = fork();
        if (child == 0) _exit(keep(next)[size / 2]);
        int status = 0;
        REQUIRE(waitpid(child, &status, 0) == child && status == W_EXITCODE(1, 0));
        // This is refused for locked pages.
        REQUIRE(madvise(next, 4096, MADV_DONTNEED) == 0);
        free(next);
    }
    // What stays of a block that shrinks keeps its protection.
    void* code = valloc(size);
    REQUIRE(mprotect(code, size, PROT_READ | PROT_EXEC) == 0 &&
            (code = realloc(code, size / 4 * 3 - 100)) != nullptr);
    REQUIRE(pread(file, code, 1, 0) == -1 && errno == EFAULT);
    free(code);
    char in_file = 1;
    REQUIRE(pread(file, &in_file, 1, 0) == 1 && in_file == 0);

    void* kept_from_children = valloc(size - 100);
    REQUIRE(madvise(kept_from_children, size, MADV_DONTFORK) == 0);
    const pid_t child = fork();
    if (child == 0) {
        free(kept_from_children);
        _exit(keep(memset(valloc(size - 100), 1, size - 100)) == nullptr);
    }
    int status = 1;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    free(kept_from_children);
    hold();
}

// The line of /proc/self/smaps that has the flags of this page.
std::string flags_of(const void* address) {
    std::ifstream smaps("/proc/self/smaps");
    bool is_inside = false;
    for (std::string line; std::getline(smaps, line);) {
        void *begin = nullptr, *end = nullptr;
        if (sscanf(line.c_str(), "%p-%p ", &begin, &end) == 2) is_inside = begin <= address && address < end;
        if (is_inside && line.starts_with("VmFlags:")) return line;
    }
    return "";
}

// glibc resizes such a block with mremap, which keeps what has been done to all of its pages.
void resizing_changed_blocks() {
    constexpr size_t size = 256 << 10;
    mallopt(M_MMAP_THRESHOLD, size / 2);
    const auto pages_of = [](char* block) { return block - reinterpret_cast<uintptr_t>(block) % 4096; };
    const auto has_flag = [](const void* address, const char* flag) {
        return flags_of(address).find(flag) != std::string::npos;
    };
    const auto shrink_and_free = [&](void* block, const char* flag) {
        free(realloc(block, 20'000));
        for (const size_t other : {size_t{10}, size_t{20'000}, size / 2, size}) {
            void* unrelated = keep(malloc(other));
            REQUIRE(!has_flag(unrelated, flag));
            free(unrelated);
        }
    };
    auto* code = static_cast<char*>(memset(malloc(size), 7, size));
    REQUIRE(mprotect(pages_of(code), code + size - pages_of(code), PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    for (const size_t next :
         {size + size / 2, 8 * size, 9 * size, 160 * size, 4 * size, size_t{20'000}, size_t{10}, size}) {
        code = static_cast<char*>(realloc(code, next));
        REQUIRE(code[9] == 7 && has_flag(code, " ex") && has_flag(code + next - 1, " ex"));
    }
    shrink_and_free(code, " ex");

    auto* secret = static_cast<char*>(valloc(size));
    REQUIRE(madvise(secret, size, MADV_DONTFORK) == 0);
    shrink_and_free(secret, " dc");
    // Here mremap fails, since the page with glibc's header differs from the others.
    secret = static_cast<char*>(valloc(size));
    REQUIRE(madvise(secret, size, MADV_DONTFORK) == 0);
    secret = static_cast<char*>(realloc(secret, 160 * size));
    REQUIRE(!has_flag(secret + size / 2, " dc"));
    free(secret);

    auto* guarded = static_cast<char*>(malloc(size));
    REQUIRE(madvise(pages_of(guarded + size / 2), 4096, install_guard) == 0 || errno == EINVAL);
    free(keep(realloc(guarded, 160 * size)));
    hold();
}

// The address space that the heap once needed must not count against a later limit.
void limit_after_a_peak() {
    std::vector<void*> blocks(600);
    for (void*& block : blocks) block = keep(malloc(mebibyte));
    for (void* block : blocks) free(block);
    const rlimit limit{500 * mebibyte, 500 * mebibyte};
    REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
    void* room = mmap(nullptr, 300 * mebibyte, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(room != MAP_FAILED && munmap(room, 300 * mebibyte) == 0);
    hold();
}

}  // namespace

int main(int /*count*/, char** words) {
    return run_scenario(words,
                        {SCENARIO(letting_go), SCENARIO(pointers_in_files), SCENARIO(large_nameless_file),
                         SCENARIO(special_pages), SCENARIO(counting_children), SCENARIO(rewriting),
                         SCENARIO(waiting_for_all_children), SCENARIO(changing_pages_of_blocks),
                         SCENARIO(resizing_changed_blocks), SCENARIO(holes_under_a_limit),
                         SCENARIO(limit_after_a_peak), SCENARIO(reusing_a_sparse_buffer)});
}
