// A service that protects itself, or that cannot reach the outside.
#include <mi/hooks.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>

#include "host.h"

namespace {

void* g_state;

void plain() {
    *keep(&g_state) = malloc(4321);
    hold();
}

void not_dumpable() {
    REQUIRE(prctl(PR_SET_DUMPABLE, 0) == 0);
    plain();
}

// Even without the library, glibc then handles the control signal.
void not_dumpable_with_a_thread() {
    std::thread([] {}).join();
    not_dumpable();
}

// As under systemd's ProtectSystem=strict, but with /dev/shm read-only too.
void read_only_directories() {
    REQUIRE(unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0);
    REQUIRE(mount(getenv("MI_DIR"), getenv("MI_DIR"), nullptr, MS_BIND, nullptr) == 0);
    for (const char* directory : {"/dev/shm", "/tmp"}) {
        REQUIRE(mount(directory, directory, nullptr, MS_BIND | MS_REC, nullptr) == 0);
        REQUIRE(mount(nullptr, directory, nullptr, MS_BIND | MS_REMOUNT | MS_RDONLY, nullptr) == 0);
    }
    plain();
}

// It never prepares, so a request waits for longer than `mi` does for a probe's answer.
void slow_runtime() {
    constexpr unsigned patience_ms = 7000;
    mi_hook_before_snapshot([](void* /*unused*/) {}, nullptr, nullptr, patience_ms);
    plain();
}

void empty_root() {
    REQUIRE(chroot(".") == 0);
    plain();
}

}  // namespace

int main(int /*count*/, char** words) {
    return run_scenario(words,
                        {SCENARIO(plain), SCENARIO(not_dumpable), SCENARIO(not_dumpable_with_a_thread),
                         SCENARIO(read_only_directories), SCENARIO(slow_runtime), SCENARIO(empty_root)});
}
