// confine RULE PROGRAM ARGUMENT...: runs the program under a seccomp filter or a tracer. It passes its own
// PRELOAD variable on as LD_PRELOAD. If GLIBC names a folder, the libraries in it replace the system's.
// NO_HUGE_PAGES turns transparent huge pages off.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cstddef>
#include <filesystem>
#include <fstream>

#include "host.h"

namespace {

// Applies `action` to calls of `number` whose argument `index` has any of `bits`; to all, for no bits.
void filter(int number, uint32_t action, int index = 0, uint32_t bits = 0) {
    sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<uint32_t>(number), 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                 static_cast<uint32_t>(offsetof(seccomp_data, args) + index * sizeof(uint64_t))),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bits, 0, static_cast<uint8_t>(bits != 0)),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const sock_fprog program{std::size(code), code};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

// The tracer is a grandchild, so that the program keeps this process's id and has no child.
void start_tracer() {
    const pid_t program = getpid();
    int attached[2];
    REQUIRE(pipe2(attached, O_CLOEXEC) == 0);
    if (fork() == 0) {
        if (fork() != 0) _exit(0);
        REQUIRE(ptrace(PTRACE_SEIZE, program, nullptr, PTRACE_O_TRACECLONE) == 0);
        closefrom(0);
        int status = 0;
        for (pid_t thread = 0; (thread = waitpid(-1, &status, __WALL)) > 0;) {
            if (WIFSTOPPED(status))
                ptrace(PTRACE_CONT, thread, nullptr, status >> 16 == 0 ? WSTOPSIG(status) : 0);
        }
        _exit(0);
    }
    wait(nullptr);
    close(attached[1]);
    char byte = 0;
    REQUIRE(read(attached[0], &byte, 1) == 0);
}

void enter_mount_namespace() {
    const uid_t user = geteuid();
    const gid_t group = getegid();
    if (unshare(CLONE_NEWNS) != 0) {
        REQUIRE(unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0);
        std::ofstream("/proc/self/setgroups") << "deny";
        std::ofstream("/proc/self/uid_map") << user << ' ' << user << " 1";
        std::ofstream("/proc/self/gid_map") << group << ' ' << group << " 1";
    }
    REQUIRE(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0);
}

// The loader is replaced too, so the program and all that it runs start as they would on the other system.
void replace_libraries(const char* folder) {
    enter_mount_namespace();
    for (const auto& library : std::filesystem::directory_iterator(folder)) {
        const auto replaced = "/usr/lib/x86_64-linux-gnu" / library.path().filename();
        if (exists(replaced))
            REQUIRE(mount(library.path().c_str(), replaced.c_str(), nullptr, MS_BIND, nullptr) == 0);
    }
}

}  // namespace

int main(int /*count*/, char** words) {
    const std::string_view rule = words[1];
    if (const char* folder = getenv("GLIBC")) replace_libraries(folder);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (getenv("NO_HUGE_PAGES") != nullptr) prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    if (rule == "traced") {
        start_tracer();
    } else if (rule == "no_ptrace") {
        filter(SYS_ptrace, SECCOMP_RET_KILL_PROCESS);
    } else if (rule == "hardened_service") {
        filter(SYS_mincore, SECCOMP_RET_KILL_PROCESS);
        filter(SYS_sched_setscheduler, SECCOMP_RET_KILL_PROCESS);
    } else if (rule == "no_sockets") {
        filter(SYS_socket, SECCOMP_RET_ERRNO | EAFNOSUPPORT);
    } else if (rule == "killed_for_sockets") {
        filter(SYS_socket, SECCOMP_RET_KILL_PROCESS);
    } else if (rule == "no_sockets_and_no_fork") {
        filter(SYS_socket, SECCOMP_RET_ERRNO | EAFNOSUPPORT);
        filter(SYS_clone, SECCOMP_RET_ERRNO | EAGAIN);
    } else if (rule == "no_fcntl") {
        filter(SYS_fcntl, SECCOMP_RET_KILL_PROCESS);
    } else if (rule == "no_getrusage") {
        filter(SYS_getrusage, SECCOMP_RET_KILL_PROCESS);
    } else if (rule == "old_kernel") {
        filter(SYS_close_range, SECCOMP_RET_ERRNO | ENOSYS);
    } else if (rule == "no_fork") {
        filter(SYS_clone, SECCOMP_RET_ERRNO | EAGAIN);
    } else if (rule == "killed_for_forks") {
        filter(SYS_clone, SECCOMP_RET_KILL_PROCESS);
    } else if (rule == "no_restart_record") {
        filter(SYS_restart_syscall, SECCOMP_RET_KILL_PROCESS);
    } else if (rule == "no_threads") {
        filter(SYS_clone, SECCOMP_RET_KILL_PROCESS, 0, CLONE_THREAD);
    } else if (rule == "no_copy") {
        filter(SYS_clone, SECCOMP_RET_ERRNO | ENOMEM, 0, CSIGNAL);
    } else if (rule == "killed_copy") {
        filter(SYS_linkat, SECCOMP_RET_KILL_PROCESS);
    } else if (rule == "no_nameless_files") {
        filter(SYS_openat, SECCOMP_RET_ERRNO | EOPNOTSUPP, 2, O_TMPFILE & ~O_DIRECTORY);
    } else if (rule == "killed_with_draft") {
        filter(SYS_openat, SECCOMP_RET_ERRNO | EOPNOTSUPP, 2, O_TMPFILE & ~O_DIRECTORY);
        filter(SYS_renameat2, SECCOMP_RET_KILL_PROCESS);
    } else {
        REQUIRE(rule == "free");
    }
    if (const char* library = getenv("PRELOAD")) setenv("LD_PRELOAD", library, 1);
    execv(words[2], words + 2);
    return 127;
}
