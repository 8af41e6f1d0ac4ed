#include "control/turn.h"

#include <sys/file.h>

#include "system/elf_image.h"
#include "system/seccomp.h"

namespace mi::control {

system::File await_turn() {
    if (!system::filter_allows([] { return system::call(SYS_flock, -1, LOCK_EX) == -EBADF; }))
        return system::File();
    system::File library = system::File::open(system::own_module().l_name, O_RDONLY | O_NONBLOCK);
    // This is half the time for which a program may be kept stopped for its copy.
    const int64_t end = system::now_ns() + 10 * system::second;
    while (system::call(SYS_flock, library.descriptor(), LOCK_EX | LOCK_NB) == -EWOULDBLOCK &&
           system::now_ns() < end)
        system::nap(2 * system::millisecond);
    return library;
}

}  // namespace mi::control
