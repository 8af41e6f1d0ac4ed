#pragma once

#include <unordered_map>

#include "tags.h"

namespace mi::jvm {

// Keeps the other Java threads suspended from the heap walk until the process is copied. Otherwise a native
// block allocated in between would have no Java owner, and would look leaked.
//
// Only one agent can suspend threads, so this does nothing while a debugger is attached.
class Suspension {
public:
    explicit Suspension(const Java& java) : java_(java) {}
    ~Suspension();
    Suspension(const Suspension&) = delete;
    Suspension& operator=(const Suspension&) = delete;

    void suspend_all();

private:
    const Java java_;
    std::vector<jthread> suspended_;
};

// By the id of each thread, the name of its root. That of the calling thread is empty.
std::unordered_map<Id, std::string> name_threads(const Java& java, Tags& tags);

}  // namespace mi::jvm
