// wait_matrix PLACE [snapshots|MI [CALL ROUNDS]]: makes each blocking call in a child, ends it in several
// ways, and prints how it has ended. With "snapshots", the child takes some during each call; with the path
// of `mi`, that attaches to it. The output must be the same. With CALL, it ends that one by an alarm ROUNDS
// times, to find rare races.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <utility>

#include "../host.h"
#include "calls.h"

namespace {

using namespace std::chrono_literals;

// The waiting thread is the only one, the main one beside an idle one, or a second one.
enum class Place { alone, main, second };
enum class Ending { satisfied, timed_out, alarm, restarting_alarm };
constexpr const char* ending_names[] = {"satisfied", "timed out", "alarm", "alarm with SA_RESTART"};

// The parent's last resort, which ends any call.
constexpr int rescue = SIGUSR2;

Place place = Place::alone;
bool takes_snapshots = false;
const char* attaching_mi = nullptr;

struct Shared {
    std::atomic<pid_t> waiter, handling_thread;
    std::atomic<int> last_signal;
    std::atomic<bool> has_returned, may_exit;
    long result;
    int error, signal_at_return;
    double seconds;
} * shared;

void note_signal(int number) {
    shared->handling_thread = gettid();
    shared->last_signal = number;
}

void wait_and_report(const Blocking& blocking) {
    const double start = seconds_now();
    errno = 0;
    shared->waiter = gettid();
    shared->result = blocking.wait();
    shared->error = shared->result < 0 ? errno : 0;
    shared->signal_at_return = shared->last_signal;
    shared->seconds = seconds_now() - start;
    shared->has_returned = true;
    while (!shared->may_exit) usleep(200);
}

[[noreturn]] void be_child(const Blocking& blocking, Ending ending) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    struct sigaction action {};
    action.sa_handler = note_signal;
    sigaction(rescue, &action, nullptr);
    action.sa_flags = ending == Ending::restarting_alarm ? SA_RESTART : 0;
    sigaction(SIGALRM, &action, nullptr);
    if (place == Place::main) {
        // A thread that is still starting unblocks its signals, and would take one that is meant for main.
        static std::atomic<bool> has_started;
        std::thread([] {
            for (has_started = true;;) pause();
        }).detach();
        while (!has_started) usleep(50);
    }
    place == Place::second ? std::thread(wait_and_report, blocking).join() : wait_and_report(blocking);
    _exit(0);
}

template <class Condition>
void wait_until(Condition condition) {
    for (const double start = seconds_now(); !condition(); usleep(100)) REQUIRE(seconds_now() - start < 60);
}

// As in /proc/PID/stat; 'X' if it has gone.
char state_of(pid_t thread) {
    std::string line;
    std::getline(std::ifstream("/proc/" + std::to_string(thread) + "/stat"), line);
    return line.empty() ? 'X' : line[line.rfind(')') + 2];
}

// 0 if there is none.
pid_t first_child_of(pid_t process) {
    pid_t child = 0;
    std::ifstream("/proc/" + std::to_string(process) + "/task/" + std::to_string(process) + "/children") >>
        child;
    return child;
}

class Child {
public:
    Child(const Blocking& blocking, Ending ending) : id_(fork()) {
        if (id_ == 0) be_child(blocking, ending);
        wait_until([] { return shared->waiter != 0; });
        settle();
    }

    ~Child() {
        shared->may_exit = true;
        int status = 0;
        REQUIRE(waitpid(id_, &status, 0) == id_ && status == 0);
    }

    // Until the call has returned, or sleeps with no signal on its way. Our handlers block every signal.
    void settle() const {
        wait_until([this] {
            return shared->has_returned ||
                   (is_asleep(shared->waiter) && is_asleep(id_) && is_asleep(shared->waiter));
        });
    }

    void start_snapshot() {
        if (takes_snapshots) kill(id_, SIGUSR1);
        if (attaching_mi == nullptr || (mi_ = fork()) != 0) return;
        dup2(STDERR_FILENO, STDOUT_FILENO);
        closefrom(STDERR_FILENO + 1);
        execl(attaching_mi, "mi", "snapshot", "--attach", std::to_string(id_).c_str(), "-o", "attached.xml",
              nullptr);
        _exit(1);
    }

    void await_snapshot() {
        int status = 0;
        if (attaching_mi != nullptr) REQUIRE(waitpid(std::exchange(mi_, 0), &status, 0) > 0 && status == 0);
        if (!takes_snapshots) return;
        char name[100];
        snprintf(name, sizeof name, "mi-wait_matrix-%d-%04d.xml", id_, ++snapshots_);
        wait_until([&name] { return std::filesystem::remove(name); });
    }

    void send(int signal) const {
        const auto is_handled = [signal] { return shared->last_signal == signal; };
        if (place == Place::main && attaching_mi != nullptr) {
            send_while_mi_pauses(signal, is_handled);
        } else {
            place == Place::second ? tgkill(id_, shared->waiter, signal) : kill(id_, signal);
        }
        wait_until(is_handled);
    }

private:
    // Linux lets any thread take a signal at the instant that it resumes. Pausing `mi` wherever it has got to
    // rules out that instant, and no other.
    void send_while_mi_pauses(int signal, const std::function<bool()>& is_handled) const {
        std::vector<pid_t> paused;
        for (pid_t next = mi_; next != 0 && paused.size() < 2; next = first_child_of(next)) {
            kill(paused.emplace_back(next), SIGSTOP);
            wait_until([next] { return std::string_view("TZX").find(state_of(next)) != std::string::npos; });
        }
        for (const auto& thread :
             std::filesystem::directory_iterator("/proc/" + std::to_string(id_) + "/task"))
            wait_until([&thread] { return state_of(std::stoi(thread.path().filename())) != 'R'; });
        kill(id_, signal);
        wait_until([&] { return is_handled() || state_of(id_) == 't'; });
        for (const pid_t process : paused) kill(process, SIGCONT);
    }

    bool is_asleep(pid_t thread) const {
        std::ostringstream status;
        status << std::ifstream("/proc/" + std::to_string(id_) + "/task/" + std::to_string(thread) +
                                "/status")
                      .rdbuf();
        const auto has = [text = status.str()](const char* line) {
            return text.find(line) != std::string::npos;
        };
        return has("State:\tS") && has("SigPnd:\t0000000000000000") && has("ShdPnd:\t0000000000000000") &&
               has("SigBlk:\t0000000000000000");
    }

    pid_t id_, mi_ = 0;
    int snapshots_ = 0;
};

void end_by_alarm(Child& child) {
    // The alarm comes just before the pause, at some point in it, or just after it.
    static int round = 0;
    child.start_snapshot();
    if (const int delay = round++ % 7 * (attaching_mi != nullptr ? 2000 : 200); delay > 0) usleep(delay);
    child.send(SIGALRM);
    child.await_snapshot();
}

void try_call(const BlockingCall& call, std::chrono::milliseconds timeout, Ending ending) {
    memset(static_cast<void*>(shared), 0, sizeof *shared);
    const Blocking blocking = call.prepare(timeout);
    Child child(blocking, ending);
    do {
        child.start_snapshot();
        child.await_snapshot();
        child.settle();
    } while (ending == Ending::timed_out && !shared->has_returned);

    if (ending == Ending::alarm || ending == Ending::restarting_alarm) end_by_alarm(child);
    if (ending == Ending::satisfied && blocking.satisfy && !shared->has_returned) {
        blocking.satisfy();
        wait_until([] { return shared->has_returned.load(); });
    }
    child.settle();
    if (!shared->has_returned) child.send(rescue);
    wait_until([] { return shared->has_returned.load(); });

    // A socket's timeout is counted in the kernel's ticks.
    const bool is_early = ending == Ending::timed_out &&
                          shared->seconds < std::chrono::duration<double>(timeout - 10ms).count();
    const bool went_astray = shared->handling_thread != 0 && shared->handling_thread != shared->waiter;
    dprintf(1, "%s%s, %s: %ld, errno %d, after signal %d%s%s\n", call.name.c_str(),
            timeout > 0ms ? " with a timeout" : "", ending_names[static_cast<int>(ending)], shared->result,
            shared->error, shared->signal_at_return, is_early ? ", early" : "",
            went_astray ? ", on another thread" : "");
}

}  // namespace

int main(int count, char** words) {
    const std::string_view where = words[1];
    place = where == "alone" ? Place::alone : where == "main" ? Place::main : Place::second;
    takes_snapshots = count > 2 && words[2] == std::string_view("snapshots");
    if (count > 2 && !takes_snapshots) attaching_mi = words[2];
    shared = static_cast<Shared*>(
        mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    for (const auto& calls : {sleeping_calls(), descriptor_calls()}) {
        for (const BlockingCall& call : calls) {
            if (count > 4) {
                if (call.name != words[3]) continue;
                for (int left = std::stoi(words[4]); left > 0; left--) try_call(call, 0ms, Ending::alarm);
                return 0;
            }
            for (const Ending ending : {Ending::satisfied, Ending::alarm, Ending::restarting_alarm}) {
                try_call(call, 0ms, ending);
                if (call.can_time_out) try_call(call, 1000s, ending);
            }
            if (call.can_time_out) try_call(call, 50ms, Ending::timed_out);
        }
    }
}
