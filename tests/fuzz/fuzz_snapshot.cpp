// Any file must be refused with an Error, or else give answers that agree with each other.
//
//   cmake -B build-fuzz -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DMI_SANITIZE=ON -DMI_FUZZ=ON
//   cmake --build build-fuzz --target fuzz_snapshot && mkdir build-fuzz/corpus
//   build-fuzz/bin/fuzz_snapshot -close_fd_mask=2 -max_total_time=600 build-fuzz/corpus tests/fuzz/corpus
//
// The unit tests run every file of tests/fuzz/corpus through the same checks, so findings belong there.
#include <sys/mman.h>

#include "exercise.h"
#include "support/descriptor.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const mi::Descriptor file(memfd_create("snapshot", 0));
    if (write(file.get(), data, size) != static_cast<ssize_t>(size)) std::abort();
    mi::exercise("/proc/self/fd/" + std::to_string(file.get()));
    return 0;
}
