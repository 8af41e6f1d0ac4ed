// Processes in states in which a careless stop or fork would harm them.
#include <linux/filter.h>
#include <linux/net_tstamp.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>

#include "../host.h"

namespace {

std::atomic<int> handled{0};

void count_signal(int /*number*/) { handled++; }

void before_first_child_in_namespace() {
    if (unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0) return hold();
    hold();
    const pid_t child = fork();
    if (child == 0) _exit(getpid());
    int status = 0;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 1);
}

// As sandboxes do, it has its filter trap a call, and emulates that in the handler.
void trapping_calls() {
    sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const sock_fprog filter{std::size(code), code};
    signal(SIGSYS, count_signal);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    repeat([] {
        handled = 0;
        for (int count = 0; count < 1000; count++) syscall(SYS_getppid);
        REQUIRE(handled == 1000);
    });
}

// The first input line ends the wait, and until then the alarm must stay pending.
void signal_blocked_by_the_wait() {
    signal(SIGALRM, count_signal);
    sigset_t alarm_only{};
    sigaddset(&alarm_only, SIGALRM);
    pollfd input{0, POLLIN, 0};
    say("ready");
    REQUIRE(ppoll(&input, 1, nullptr, &alarm_only) == 1 && handled == 1);
}

// Once it has a child, which can only be the copy, it runs the scenario after_exec.
void exec_during_the_scan() {
    const std::vector<char> memory(64 << 20, 1);
    keep(memory.data());
    say("ready");
    for (pid_t child = 0; child == 0; usleep(100)) std::ifstream("/proc/thread-self/children") >> child;
    execl("/proc/self/exe", "unusual_states", "after_exec", nullptr);
}

void after_exec() {
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    const std::vector<char> sent(1 << 20);
    std::thread([from = ends[0]] {
        for (char part[4096]; read(from, part, sizeof part) > 0;) usleep(10);
    }).detach();
    repeat([&] { REQUIRE(write(ends[1], sent.data(), sent.size()) == std::ssize(sent)); });
}

void large_table_of_descriptors() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    dup2(0, 17'000);
    hold();
}

// A UDP socket that sends to itself, and waits for a long time at most.
int looped_socket() {
    const int looped = socket(AF_INET, SOCK_DGRAM, 0);
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    auto* any = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    const timeval long_time{1000, 0};
    REQUIRE(bind(looped, any, size) == 0 && getsockname(looped, any, &size) == 0 &&
            connect(looped, any, size) == 0 &&
            setsockopt(looped, SOL_SOCKET, SO_RCVTIMEO, &long_time, sizeof long_time) == 0);
    return looped;
}

// Three threads share one socket. Another socket later gets a timestamp in its error queue, which wakes poll
// but no receiver.
void receiving_with_timeouts() {
    const int shared = looped_socket(), stamped = looped_socket();
    const int stamps = SOF_TIMESTAMPING_TX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE;
    sockaddr elsewhere{};
    socklen_t size = sizeof elsewhere;
    REQUIRE(setsockopt(stamped, SOL_SOCKET, SO_TIMESTAMPING, &stamps, sizeof stamps) == 0 &&
            getsockname(looped_socket(), &elsewhere, &size) == 0);
    const std::function<ssize_t(iovec)> calls[] = {
        [=](iovec buffer) { return read(shared, buffer.iov_base, 1); },
        [=](iovec buffer) { return recv(shared, buffer.iov_base, 1, 0); },
        [=](iovec buffer) {
            msghdr message{nullptr, 0, &buffer, 1, nullptr, 0, 0};
            return recvmsg(shared, &message, 0);
        },
        [=](iovec buffer) { return recv(stamped, buffer.iov_base, 1, 0); }};
    std::vector<std::jthread> receivers;
    for (const auto& call : calls) {
        receivers.emplace_back([&call] {
            char byte = 0;
            REQUIRE(call({&byte, 1}) == 1 && byte == 'y');
        });
    }
    hold();
    REQUIRE(sendto(stamped, "x", 1, 0, &elsewhere, size) == 1);
    for (const int each : {shared, shared, shared, stamped}) {
        REQUIRE(write(each, "y", 1) == 1);
        usleep(2000);
    }
}

// No second call could add the rest of the messages to those that it may have.
void gathering_messages() {
    const int looped = looped_socket();
    const std::jthread gatherer([looped] {
        mmsghdr messages[2] = {};
        REQUIRE(recvmmsg(looped, messages, 2, 0, nullptr) == 2);
    });
    hold();
    REQUIRE(write(looped, "a", 1) == 1 && write(looped, "b", 1) == 1);
}

// The first number in a process's status that has this name, or 0.
long status_of(long process, const std::string& name) {
    std::ifstream status("/proc/" + std::to_string(process) + "/status");
    long value = 0;
    for (std::string word; value == 0 && status >> word;) {
        if (word == name && status >> value) break;
    }
    return value;
}

// It gets signals that it ignores while its tracer copies its memory.
void ignoring_signals_in_a_long_stop() {
    constexpr long size = 200 << 20;
    keep(memset(malloc(size), 1, size));
    std::atomic<pid_t> stoppable = 0;
    std::thread([&stoppable] { stoppable = gettid(), pause(); }).detach();
    while (stoppable == 0) usleep(1000);
    const pid_t process = getpid(), sender = fork();
    while (sender == 0 && getppid() == process && usleep(1000) == 0) {
        if (status_of(status_of(stoppable, "TracerPid:"), "RssAnon:") > size / 1024 / 4)
            kill(process, SIGWINCH);
    }
    if (sender == 0) _exit(0);
    gathering_messages();
}

}  // namespace

int main(int /*count*/, char** words) {
    return run_scenario(
        words, {SCENARIO(before_first_child_in_namespace), SCENARIO(trapping_calls),
                SCENARIO(signal_blocked_by_the_wait), SCENARIO(exec_during_the_scan), SCENARIO(after_exec),
                SCENARIO(receiving_with_timeouts), SCENARIO(gathering_messages),
                SCENARIO(ignoring_signals_in_a_long_stop), SCENARIO(large_table_of_descriptors)});
}
