#include "freeze/fork_events.h"

#include <linux/userfaultfd.h>

#include "freeze/own_descriptors.h"
#include "system/file.h"
#include "system/proc_maps.h"
#include "system/text.h"

namespace mi::freeze {
namespace {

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

bool fork_would_wait(const FrozenProcess& process) {
    const uint64_t count = system::leading_number(system::status_field(process.status, "FDSize"));
    for (int descriptor = 0; static_cast<uint64_t>(descriptor) < count; descriptor++) {
        if (!peer_of_socket(descriptor) && !can_seek(descriptor) &&
            path_of(descriptor).view() == "anon_inode:[userfaultfd]" && asks_for_forks(descriptor))
            return true;
    }
    return false;
}

}  // namespace mi::freeze
