// Programs that make processes, replace themselves, or settle in as daemons.
#include <fcntl.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <csignal>

#include "host.h"

void* g_childs_block;

namespace {

void require_exit(pid_t child, int code) {
    int status = 0;
    REQUIRE(child > 0 && wait(&status) == child && WIFEXITED(status) && WEXITSTATUS(status) == code);
    REQUIRE(waitpid(-1, nullptr, WNOHANG) < 0 && errno == ECHILD);
}

void forking() {
    const Background busy{
        churn, [] { munmap(mmap(nullptr, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 8192); }};
    repeat([] {
        const pid_t child = fork();
        if (child == 0) {
            alarm(30);
            for (int i = 0; i < 50; i++) churn();
            _exit(3);
        }
        require_exit(child, 3);
    });
}

// No fork handler runs for these children, and the other thread is mostly inside munmap.
void forking_without_handlers() {
    const auto map_and_unmap = [] {
        constexpr size_t size = 1 << 20;
        void* memory =
            mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        REQUIRE(memory != MAP_FAILED && munmap(memory, size) == 0);
    };
    map_and_unmap();  // A wrapper of munmap may allocate the first time, which a child of _Fork may not.
    const Background busy{map_and_unmap};
    repeat([&] {
        for (int round = 0; round < 20; round++) {
            const pid_t child = _Fork();
            if (child == 0) {
                alarm(30);
                map_and_unmap();
                _exit(3);
            }
            require_exit(child, 3);
        }
    });
}

// With one thread, glibc lets a handler fork even if it has interrupted malloc.
void forking_in_a_handler() {
    static std::atomic<int> forks;
    signal(SIGVTALRM, [](int /*number*/) {
        const int errno_before = errno;
        const pid_t child = fork();
        if (child == 0) _exit(3);
        require_exit(child, 3);
        forks++;
        errno = errno_before;
    });
    const itimerval often{{0, 1000}, {0, 1000}};
    REQUIRE(setitimer(ITIMER_VIRTUAL, &often, nullptr) == 0);
    do {
        free(keep(malloc(1 << 20)));
    } while (forks < 50);
    REQUIRE(signal(SIGVTALRM, SIG_IGN) != SIG_ERR);
    hold();
}

// Its first child will be the init of a new PID namespace.
void unshared_namespace() {
    REQUIRE(unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0);
    hold();
    const pid_t child = fork();
    if (child == 0) _exit(getpid());
    require_exit(child, 1);
}

void spawning() {
    const Background busy{churn};
    repeat([] {
        const char* const words[] = {"sh", "-c", "exit 4", nullptr};
        pid_t child = 0;
        REQUIRE(posix_spawnp(&child, words[0], nullptr, nullptr, const_cast<char**>(words), environ) == 0);
        require_exit(child, 4);
        child = vfork();
        if (child == 0) {
            signal(SIGUSR1, SIG_IGN);
            execlp("sh", "sh", "-c", "kill -USR1 $$; exit 5", nullptr);
            _exit(1);
        }
        require_exit(child, 5);
        REQUIRE(signal(SIGUSR1, SIG_DFL) == SIG_DFL);
    });
}

// Prints the id of a child that a second thread has forked.
void forked_child() {
    std::thread([] {
        const pid_t child = fork();
        if (child == 0) {
            g_childs_block = malloc(7777);
            say("ready");
            say(std::to_string(getpid()));
            while (read_line()) {
            }
            _exit(0);
        }
        require_exit(child, 0);
    }).join();
}

// Each input line makes it ask for a snapshot and exec itself at once.
void replacing_itself() {
    signal(SIGCHLD, [](int /*number*/) { REQUIRE(!"a stray SIGCHLD"); });
    REQUIRE(execl("/no/such/program", "none", nullptr) < 0 && errno == ENOENT);
    say("ready");
    if (!read_line()) {
        REQUIRE(waitpid(-1, nullptr, WNOHANG | __WALL) < 0 && errno == ECHILD);
        return;
    }
    raise(SIGUSR1);
    execv(arguments[0], arguments);
}

void daemon_like() {
    closefrom(2);
    const int data = memfd_create("data", 0);
    REQUIRE(data == 2 && write(data, "rows", 4) == 4 && chdir("/") == 0);
    clearenv();
    umask(0777);
    const Background busy{churn};
    if (geteuid() == 0) REQUIRE(setgid(65534) == 0 && setuid(65534) == 0);
    prctl(PR_SET_DUMPABLE, 0);
    repeat([data] {
        struct stat status {};
        REQUIRE(fstat(data, &status) == 0 && status.st_size == 4);
        const int next = dup(data);
        REQUIRE(next == 3 && close(next) == 0 && prctl(PR_GET_DUMPABLE) == 0);
    });
}

// A descriptor that is closed must be gone for its peer and for epoll at once.
void closing_descriptors() {
    const int poller = epoll_create1(0);
    const Background closer{[poller] {
        int ends[2];
        epoll_event event{EPOLLOUT, {}};
        REQUIRE(pipe2(ends, O_NONBLOCK) == 0 && dup2(ends[1], 500) == 500 && close(ends[1]) == 0);
        REQUIRE(epoll_ctl(poller, EPOLL_CTL_ADD, 500, &event) == 0 && close(500) == 0);
        REQUIRE(epoll_wait(poller, &event, 1, 0) == 0 && read(ends[0], &event, 1) == 0 &&
                close(ends[0]) == 0);
    }};
    hold();
}

// Descriptor 2 is a client's, and is closed while the copy still works.
void closing_descriptor_two() {
    int ends[2];
    REQUIRE(pipe2(ends, O_NONBLOCK) == 0 && dup2(ends[1], 2) == 2 && close(ends[1]) == 0);
    raise(SIGUSR1);
    char byte = 0;
    REQUIRE(close(2) == 0 && read(ends[0], &byte, 1) == 0);
    hold();
}

// The child holds the pipe's lock for as long as it waits for the socket.
void child_in_splice() {
    int ends[2], sockets[2];
    REQUIRE(pipe(ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0 &&
            write(ends[1], "12345678", 8) == 8);
    const pid_t child = fork();
    if (child == 0) _exit(splice(sockets[0], nullptr, ends[1], nullptr, 100, 0) == 1 ? 0 : 1);
    close(ends[1]);
    hold();
    REQUIRE(write(sockets[1], "x", 1) == 1 && waitpid(child, nullptr, 0) == child);
}

void subreaper() {
    REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    signal(SIGCHLD, [](int /*number*/) { REQUIRE(!"a stray SIGCHLD"); });
    const Background busy{churn};
    repeat([] { REQUIRE(waitpid(-1, nullptr, WNOHANG) < 0 && errno == ECHILD); });
}

}  // namespace

int main(int /*count*/, char** words) {
    return run_scenario(
        words, {SCENARIO(forking), SCENARIO(forking_without_handlers), SCENARIO(forking_in_a_handler),
                SCENARIO(unshared_namespace), SCENARIO(spawning), SCENARIO(forked_child),
                SCENARIO(replacing_itself), SCENARIO(daemon_like), SCENARIO(closing_descriptors),
                SCENARIO(closing_descriptor_two), SCENARIO(subreaper), SCENARIO(child_in_splice)});
}
