// Programs that install a seccomp filter on themselves.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "host.h"

namespace {

void install(std::vector<sock_filter> code, bool by_prctl) {
    const sock_fprog program{static_cast<unsigned short>(code.size()), code.data()};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, nullptr) < 0);
    REQUIRE(by_prctl ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0
                     : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0);
}

// Applies `action` to a clone that lacks `flag`.
std::vector<sock_filter> unless_cloned_with(uint32_t flag, uint32_t action) {
    return {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 4),
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
            BPF_STMT(BPF_ALU | BPF_AND | BPF_K, flag),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
            BPF_STMT(BPF_RET | BPF_K, action),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
}

void killed_for_processes() {
    install(unless_cloned_with(CLONE_THREAD, SECCOMP_RET_KILL_PROCESS), true);
    REQUIRE(poll(nullptr, 0, 50) == 0);
    hold();
}

void trapped_with_threads() {
    const Background busy{churn};
    install(unless_cloned_with(CLONE_THREAD, SECCOMP_RET_TRAP), false);
    REQUIRE(poll(nullptr, 0, 50) == 0 && setgid(getgid()) == 0);
    hold();
}

void harmless_filter() {
    install(unless_cloned_with(~0U, SECCOMP_RET_KILL_PROCESS), false);
    hold();
}

// With enough threads for a snapshot to ask which are busy. The clocks of threads have negative ids.
void killed_for_cpu_clocks() {
    install(
        {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 0, 3),
         BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
         BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, INT32_MAX, 0, 1),
         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)},
        false);
    start_crowd();
    hold();
}

}  // namespace

int main(int /*count*/, char** words) {
    return run_scenario(words, {SCENARIO(killed_for_processes), SCENARIO(trapped_with_threads),
                                SCENARIO(harmless_filter), SCENARIO(killed_for_cpu_clocks)});
}
