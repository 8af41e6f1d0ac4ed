// Misuses of the heap, uses that only look like one, and a program that asks how much is free.
#include <dlfcn.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <fstream>

#include "host.h"

// NOLINTBEGIN(clang-analyzer-unix.Malloc,clang-analyzer-cplusplus.NewDelete): the errors are the subject
extern "C" NOINLINE char* make_order(size_t size) { return keep(static_cast<char*>(malloc(size))); }

alignas(16) char g_variable[64];

namespace {

char* freed_order(size_t size) {
    char* order = make_order(size);
    make_order(size);
    free(keep(order));
    return order;
}

void freed_twice() { free(freed_order(50)); }
void large_freed_twice() { free(freed_order(50000)); }
void deleted_twice() { operator delete(freed_order(50)); }
void resized_inside() { keep(realloc(make_order(50) + 16, 100)); }
void freed_inside() { free(make_order(50000) + 20000); }
void freed_variable() { free(keep(g_variable + 16)); }

void freed_local() {
    alignas(16) char local[64] = {};
    free(keep(local + 16));
}

// 24 bytes fill a slot up to its trailer.
void overrun_then_freed() {
    for (int round = 0; round < 3; round++) free(memset(make_order(24), 'x', 25 + round));
}
void overrun_then_resized() { free(realloc(memset(make_order(24), 'x', 32), 20)); }

void freed_by_child() {
    char* order = make_order(50);
    const pid_t child = fork();
    free(order);
    if (child == 0) _exit(0);
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

void from_another_namespace() {
    void* libc = dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW);
    REQUIRE(libc != nullptr);
    const auto allocate = reinterpret_cast<void* (*)(size_t)>(dlsym(libc, "malloc"));
    free(realloc(allocate(1 << 20), 2 << 20));
}

size_t resident_bytes() {
    size_t all = 0, resident = 0;
    std::ifstream("/proc/self/statm") >> all >> resident;
    return resident * 4096;
}

void trimming() {
    std::vector<void*> parts(100000);
    for (void*& part : parts) part = memset(malloc(500), 'x', 500);
    for (size_t index = 0; index + 1 < parts.size(); index++) free(parts[index]);
    const struct mallinfo2 info = mallinfo2();
    REQUIRE(info.arena == info.uordblks + info.fordblks);
    const size_t before = resident_bytes();
    malloc_trim(0);
    const size_t returned = before - resident_bytes();
    REQUIRE(returned > 10 << 20 && info.fordblks > returned * 9 / 10);
}
// NOLINTEND(clang-analyzer-unix.Malloc,clang-analyzer-cplusplus.NewDelete)

}  // namespace

int main(int /*count*/, char** words) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    return run_scenario(words,
                        {SCENARIO(freed_twice), SCENARIO(large_freed_twice), SCENARIO(deleted_twice),
                         SCENARIO(resized_inside), SCENARIO(freed_inside), SCENARIO(freed_variable),
                         SCENARIO(freed_local), SCENARIO(overrun_then_freed), SCENARIO(overrun_then_resized),
                         SCENARIO(freed_by_child), SCENARIO(from_another_namespace), SCENARIO(trimming)});
}
