#include "support/temporary_name.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>

#include "support/error.h"

namespace mi {
namespace {

std::atomic<const TemporaryName*> temporary_names[16];
std::atomic<bool> is_ending{false};

void remove_all_and_end(int signal) {
    is_ending = true;
    for (const auto& slot : temporary_names) {
        if (const TemporaryName* name = slot) name->remove();
    }
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

// A signal that is ignored or handled already does not end `mi`.
void catch_deadly_signals() {
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGUSR1, SIGSEGV,
                             SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ}) {
        struct sigaction action {};
        if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL)
            std::signal(signal, remove_all_and_end);
    }
}

}  // namespace

TemporaryName::TemporaryName(int directory, std::string name)
    : directory_(directory), name_(std::move(name)) {
    static std::once_flag once;
    std::call_once(once, catch_deadly_signals);
    for (auto& slot : temporary_names) {
        const TemporaryName* empty = nullptr;
        if (slot.compare_exchange_strong(empty, this)) return;
    }
    throw Error("too many files are being written at once");
}

TemporaryName::~TemporaryName() {
    remove();
    for (auto& slot : temporary_names) {
        if (slot == this) slot = nullptr;
    }
    // The handler may be reading this object on another thread.
    while (is_ending) pause();
}

void TemporaryName::remove() const { unlinkat(directory_, name_.c_str(), 0); }

}  // namespace mi
