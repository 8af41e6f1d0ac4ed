// What sampling says of one allocation stack. The writer and the reader of snapshots share these.
#pragma once

#include <cstdint>

namespace mi::format {

struct Estimate {
    uint64_t count = 0, bytes = 0;

    Estimate& operator+=(Estimate other) {
        count += other.count;
        bytes += other.bytes;
        return *this;
    }
};

struct SampledRecord {
    uint32_t stack = 0;
    uint64_t samples = 0;
    Estimate all, short_lived, live, at_peak;
    // The samples that were live midway (a little after half of the process's life) and have since been
    // freed.
    uint64_t gone_samples = 0, gone_bytes = 0;
};

}  // namespace mi::format
