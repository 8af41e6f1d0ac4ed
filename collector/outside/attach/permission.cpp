#include "outside/attach/permission.h"

#include <linux/capability.h>
#include <sys/stat.h>
#include <unistd.h>

#include "outside/attach/process_files.h"
#include "system/text.h"

namespace mi::attach {
namespace {

using system::leading_number;
using system::status_field;

uint64_t own_capabilities() {
    return leading_number(status_field(read_proc(getpid(), "status"), "CapEff"), 16);
}

// The real, effective and saved id.
bool are_all(std::string_view ids, unsigned own) {
    for (int index = 0; index < 3; index++) {
        if (leading_number(system::take_until(ids, '\t')) != own) return false;
    }
    return true;
}

uint64_t yama_scope() {
    char text[16];
    return leading_number(system::File::open("/proc/sys/kernel/yama/ptrace_scope").read(text));
}

// Empty if nothing that CAP_SYS_PTRACE overrules stands in the way.
std::string what_needs_capability(pid_t thread, std::string_view status) {
    if (!are_all(status_field(status, "Uid"), getuid())) return "it runs as another user";
    if (!are_all(status_field(status, "Gid"), getgid())) return "it runs with another group";
    if ((leading_number(status_field(status, "CapPrm"), 16) & ~own_capabilities()) != 0)
        return "it has capabilities that mi lacks";
    struct stat memory {};
    if (stat(proc_path(thread, "mem").c_str(), &memory) == 0 && memory.st_uid != getuid())
        return "it is not dumpable, as after a change of user";
    if (const uint64_t scope = yama_scope()) return "kernel.yama.ptrace_scope is " + std::to_string(scope);
    return "";
}

}  // namespace

bool has_capability(int capability) { return (own_capabilities() >> capability & 1) != 0; }

std::string missing_permission(pid_t thread) {
    const std::string status = read_thread_file(thread, "status");
    if (status.empty()) return "it has ended";
    if (const pid_t tracer = tracer_of(thread)) {
        return "process " + std::to_string(tracer) + " (" +
               std::string(status_field(read_proc(tracer, "status"), "Name")) +
               ") traces it already, and a process can have only one tracer";
    }
    constexpr uint64_t no_attaching = 3;
    if (yama_scope() == no_attaching)
        return "kernel.yama.ptrace_scope is 3, which forbids that until a reboot";
    if (const std::string cause = what_needs_capability(thread, status);
        !cause.empty() && !has_capability(CAP_SYS_PTRACE)) {
        return cause + ", so mi needs CAP_SYS_PTRACE; " +
               (geteuid() != 0 ? "run it as root"
                               : "run it on the host, or start the container with --cap-add SYS_PTRACE");
    }
    if (status_field(read_proc(getpid(), "status"), "Seccomp") == "2")
        return "mi runs under a seccomp filter, which may forbid ptrace; run it on the host";
    return "it is in a user namespace where mi has no capabilities, or SELinux or AppArmor forbids it";
}

}  // namespace mi::attach
