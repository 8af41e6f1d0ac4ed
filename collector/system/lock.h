// A lock for rare work. Its holder has all signals blocked, so no handler can interrupt it and then wait
// for it. Waiters do not, so a snapshot can stop them.
#pragma once

#include <atomic>

#include "system/kernel.h"

namespace mi::system {

class Lock {
public:
    void lock();
    bool try_lock();
    // Also right in a child process that was made while the lock was held.
    void unlock();

private:
    enum : int { available, held, contended };
    bool take(int new_state);

    std::atomic<int> state_{available};
    SignalSet holders_mask_ = 0;
};

}  // namespace mi::system
