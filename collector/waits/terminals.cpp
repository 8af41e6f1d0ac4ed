#include "waits/terminals.h"

#include <asm/termbits.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "system/kernel.h"

namespace mi::waits {

std::optional<TerminalRule> rule_of_terminal(int descriptor) {
    struct stat status {};
    termios settings{};
    // The master of a pseudoterminal reports its slave's settings, but does not follow them.
    const dev_t master = makedev(5, 2);
    if (system::call(SYS_fstat, descriptor, &status) != 0 || !S_ISCHR(status.st_mode) ||
        status.st_rdev == master || system::call(SYS_ioctl, descriptor, TCGETS, &settings) != 0 ||
        (settings.c_lflag & ICANON) != 0) {
        return std::nullopt;
    }
    return TerminalRule{settings.c_cc[VMIN], 100 * system::millisecond * settings.c_cc[VTIME]};
}

}  // namespace mi::waits
