// A lock for rare work. All signals are blocked while it is held, so that no signal handler can interrupt the
// holder and then deadlock on it. A waiter keeps its signal mask, so a snapshot can still stop it.
#pragma once

#include <atomic>

#include "system/kernel.h"

namespace mi::system {

class Lock {
public:
    void lock();
    bool try_lock();
    // May also be called in a child that was forked while the lock was held.
    void unlock();

private:
    enum : int { available, held, contended };
    bool take(int new_state);

    std::atomic<int> state_{available};
    SignalSet holders_mask_ = 0;
};

}  // namespace mi::system
