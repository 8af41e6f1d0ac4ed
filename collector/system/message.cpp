#include "system/message.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "system/kernel.h"

namespace mi::system {
namespace {

struct stat first_standard_error;

bool standard_error_has_room() {
    pollfd output{STDERR_FILENO, POLLOUT, 0};
    timespec no_wait{};
    return call(SYS_ppoll, &output, 1, &no_wait, nullptr, 0) == 1 && output.revents == POLLOUT;
}

}  // namespace

void remember_standard_error() { call(SYS_fstat, STDERR_FILENO, &first_standard_error); }

// A terminal or a file that is appended to is taken for a log.
bool standard_error_is_for_messages() {
    struct stat now {};
    if (call(SYS_fstat, STDERR_FILENO, &now) != 0) return false;
    if (now.st_dev == first_standard_error.st_dev && now.st_ino == first_standard_error.st_ino) return true;
    return S_ISCHR(now.st_mode) ||
           (S_ISREG(now.st_mode) && (call(SYS_fcntl, STDERR_FILENO, F_GETFL) & O_APPEND) != 0);
}

void report(std::string_view text) {
    if (!standard_error_is_for_messages() || !standard_error_has_room()) return;
    char line[sizeof(Message)] = "mi: ";
    size_t size = strlen(line);
    for (const char byte : text) {
        if (size + 1 < sizeof line) line[size++] = static_cast<unsigned char>(byte) < ' ' ? '?' : byte;
    }
    line[size++] = '\n';

    const SignalsBlocked blocked;
    const SignalSet pending_before = pending_signals();
    if (call(SYS_write, STDERR_FILENO, line, size) < 0) {
        SignalSet raised = (signal_bit(SIGPIPE) | signal_bit(SIGXFSZ)) & ~pending_before;
        timespec no_wait{};
        call(SYS_rt_sigtimedwait, &raised, nullptr, &no_wait, sizeof raised);
    }
}

std::string_view describe_error(int number) {
    const char* description = strerrordesc_np(number);
    return description != nullptr ? description : "Unknown error";
}

}  // namespace mi::system
