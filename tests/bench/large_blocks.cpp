// large_blocks SCENARIO: prints one figure about blocks of many pages.
//
//   resize     the milliseconds that one realloc from 2 to 3 GB takes
//   reach      the megabytes that one block grows to, in steps of 2%, under a limit of 2 GB of address space
//   untouched  the peak resident megabytes with 20,000 blocks of 14 KB that are never written
#include <sys/resource.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

constexpr size_t megabyte = 1'000'000;
void* volatile block;

double time_resize() {
    block = memset(malloc(2000 * megabyte), 1, 2000 * megabyte);
    const auto start = std::chrono::steady_clock::now();
    block = realloc(block, 3000 * megabyte);
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

double reach() {
    const rlimit limit{2000 * megabyte, 2000 * megabyte};
    setrlimit(RLIMIT_AS, &limit);
    size_t size = megabyte;
    for (void* grown = nullptr; (grown = realloc(block, size + size / 50)) != nullptr; size += size / 50)
        block = grown;
    return static_cast<double>(size) / megabyte;
}

double resident_when_untouched() {
    for (int count = 0; count < 20'000; count++) block = malloc(14'000);
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return static_cast<double>(usage.ru_maxrss) * 1024 / megabyte;
}

}  // namespace

int main(int count, char** arguments) {
    const std::string_view scenario = count == 2 ? arguments[1] : "";
    if (scenario != "resize" && scenario != "reach" && scenario != "untouched") {
        fputs("usage: large_blocks resize|reach|untouched\n", stderr);
        return 2;
    }
    printf("%.2f\n", scenario == "resize"  ? time_resize()
                     : scenario == "reach" ? reach()
                                           : resident_when_untouched());
}
