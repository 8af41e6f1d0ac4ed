#include "control/senders.h"

#include <sys/wait.h>

#include <cstring>
#include <mutex>

#include "system/file.h"
#include "system/regions.h"
#include "system/text.h"

namespace mi::control {
namespace {

using system::call;

// A sender may have exited by the time its signal arrives, and looking each one up in /proc would be slow. So
// a sender leaves its id and the time in memory that all forked relatives share. A stamp expires, since
// process ids are reused.
struct Stamp {
    pid_t sender;
    uint32_t seconds;
};
constexpr size_t stamp_count = 4096;
constexpr uint32_t stamp_lifetime = 60;
std::atomic<Stamp>* stamps = nullptr;

uint32_t seconds_now() { return system::now_ns(CLOCK_MONOTONIC_COARSE) / system::second; }

bool has_stamp(pid_t sender) {
    if (stamps == nullptr) return false;
    const Stamp stamp = stamps[sender % stamp_count];
    return stamp.sender == sender && seconds_now() - stamp.seconds < stamp_lifetime;
}

bool is_child(pid_t sender) {
    siginfo_t unused{};
    return call(SYS_waitid, P_PID, sender, &unused, WEXITED | WNOHANG | WNOWAIT, nullptr) == 0;
}

// For a relative that was started by exec. The buffer is small because the handler's stack may be.
bool has_library(pid_t sender) {
    constexpr std::string_view name = "/libmi.so";
    const system::File maps = system::File::open(system::Text<32>("/proc/", sender, "/maps").c_str());
    char buffer[512] = {};
    for (size_t got = 1; got > 0;) {
        memmove(buffer, std::end(buffer) - name.size(), name.size());
        got = maps.read({buffer + name.size(), std::end(buffer)}).size();
        if (std::string_view(buffer, name.size() + got).find(name) != std::string_view::npos) return true;
    }
    return false;
}

}  // namespace

void start_record_of_senders() {
    const std::lock_guard guard(system::regions_lock());
    constexpr size_t size = stamp_count * sizeof *stamps;
    stamps = static_cast<std::atomic<Stamp>*>(system::map_shared_pages(size));
    if (stamps == nullptr) return;
    system::claim_region(
        {{system::address_of(stamps), system::address_of(stamps) + size}, system::Owner::profiler});
}

void note_sender() {
    const pid_t self = system::process_id();
    if (stamps != nullptr) stamps[self % stamp_count] = {self, seconds_now()};
}

bool is_from_outside(const siginfo_t& info) {
    if (info.si_code != SI_USER && info.si_code != SI_QUEUE && info.si_code != SI_TKILL) return false;
    const pid_t sender = info.si_pid;
    const bool outside_the_namespace = sender <= 0;
    return outside_the_namespace ||
           !(has_stamp(sender) || sender == system::process_id() || is_child(sender) || has_library(sender));
}

}  // namespace mi::control
