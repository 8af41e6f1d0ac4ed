#include "freeze/fork_events.h"

#include <linux/userfaultfd.h>

#include <algorithm>
#include <atomic>

#include "system/file.h"
#include "system/proc_maps.h"
#include "system/text.h"

namespace mi::freeze {
namespace {

// A program has one or two, so the newest are enough.
constinit std::atomic<int> descriptors[16] = {};
constinit std::atomic<size_t> noted = 0;

// The field is VERSION:FEATURES:IOCTLS.
bool asks_for_forks(int descriptor) {
    char buffer[512];
    std::string_view api = system::status_field(
        system::File::open(system::Text<48>("/proc/thread-self/fdinfo/", descriptor).c_str()).read(buffer),
        "API");
    system::take_until(api, ':');
    return (system::leading_number(api, 16) & UFFD_FEATURE_EVENT_FORK) != 0;
}

}  // namespace

void note_userfaultfd(int descriptor) { descriptors[noted++ % std::size(descriptors)] = descriptor; }

bool fork_would_wait() {
    return std::any_of(descriptors, descriptors + std::min(noted.load(), std::size(descriptors)),
                       asks_for_forks);
}

}  // namespace mi::freeze
