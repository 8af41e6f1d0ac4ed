// The static libstdc++ imports arc4random for std::random_device, and glibc has it only from 2.36.
// This private definition takes its place.
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

namespace mi {

[[gnu::visibility("hidden")]] uint32_t random_word() asm("arc4random");

uint32_t random_word() {
    uint32_t word = 0;
    if (getentropy(&word, sizeof word) != 0) std::abort();
    return word;
}

}  // namespace mi
