// Calls that are at work, and not asleep, when a tracer stops them.
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <ucontext.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <numeric>
#include <utility>

#include "../host.h"

namespace {

constexpr ssize_t size = 4 << 20;

// Sends counted words in one call after another, and checks that each arrives once.
template <class Send>
void stream(bool is_socket, Send send) {
    int ends[2];
    REQUIRE((is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)) == 0);
    std::vector<uint32_t> sent(size / 4);
    std::iota(sent.begin(), sent.end(), 0);
    std::thread reader([&] {
        std::vector<uint32_t> got(size / 4);
        for (char* bytes = reinterpret_cast<char*>(got.data());;) {
            for (ssize_t done = 0, part = 0; done < size; done += part) {
                part = is_socket ? recv(ends[0], bytes, size, MSG_WAITALL)
                                 : read(ends[0], bytes + done, size - done);
                if (part == 0 && done == 0) return;
                REQUIRE(is_socket ? part == size : part > 0);
            }
            REQUIRE(got == sent);
        }
    });
    repeat([&] { REQUIRE(send(ends[1], reinterpret_cast<char*>(sent.data())) == size); });
    close(ends[1]);
    reader.join();
}

void writing() {
    stream(false, [](int end, char* bytes) { return write(end, bytes, size); });
}

void writing_vectors() {
    stream(false, [](int end, char* bytes) {
        const iovec parts[] = {
            {bytes, 1000}, {bytes + 1000, size / 2}, {bytes + 1000 + size / 2, size / 2 - 1000}};
        return writev(end, parts, 3);
    });
}

// Nothing may be written below the small stack.
void writing_from_a_coroutine() {
    static struct { char below[32 << 10], stack[4 << 10]; } memory;
    static ucontext_t caller, coroutine;
    static iovec parts[1024];
    static ssize_t written = 0;
    writev(-1, parts, 0);  // so that the loader need not bind it there
    stream(false, [](int end, char* bytes) {
        for (iovec& part : parts) part = {std::exchange(bytes, bytes + size / 1024), size / 1024};
        getcontext(&coroutine);
        coroutine.uc_stack = {memory.stack, 0, sizeof memory.stack};
        coroutine.uc_link = &caller;
        void (*const write_all)(int) = [](int to) { written = writev(to, parts, std::size(parts)); };
        makecontext(&coroutine, reinterpret_cast<void (*)()>(write_all), 1, end);
        REQUIRE(swapcontext(&caller, &coroutine) == 0);
        REQUIRE(std::ranges::count(memory.below, 0) == sizeof memory.below);
        return written;
    });
}

void sending_messages() {
    stream(true, [](int end, char* bytes) {
        iovec parts[] = {{bytes, size / 2}, {bytes + size / 2, size / 2}};
        msghdr message{};
        message.msg_iov = parts;
        message.msg_iovlen = 2;
        return sendmsg(end, &message, 0);
    });
}

// The one call would take minutes. The reader keeps its sleeps short, or the writer would be left asleep.
void cancelled_while_writing() {
    static bool is_destroyed = false;
    struct Guard {
        ~Guard() { is_destroyed = true; }
    };
    constexpr size_t endless = 1 << 30;
    const void* zeroes = mmap(nullptr, endless, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    std::thread writer([&] {
        const Guard guard;
        // From glibc 2.41 on, a call that has moved data returns, and the next one is cancelled.
        while (write(ends[1], zeroes, endless) > 0) {
        }
    });
    char page[4096];
    repeat([&] { REQUIRE(read(ends[0], page, sizeof page) > 0 && usleep(1000) == 0); });
    REQUIRE(pthread_cancel(writer.native_handle()) == 0);
    writer.join();
    REQUIRE(is_destroyed);
}

// The call moves data until a snapshot has made it wait in poll. `end_it` then ends the connection.
template <class Call, class Feed, class End>
void end_diverted_call(Call call, Feed feed, End end_it) {
    std::atomic<pid_t> id = 0;
    const std::jthread caller([&] {
        id = gettid();
        call();
    });
    const auto is_in_poll = [&] {
        long number = 0;
        std::ifstream("/proc/self/task/" + std::to_string(id) + "/syscall") >> number;
        return number == SYS_poll || number == SYS_ppoll;
    };
    while (usleep(1000) == 0 && !is_in_poll()) feed();
    end_it();
}

void ending_diverted_calls() {
    constexpr size_t endless = 1 << 30;
    void* zeroes = mmap(nullptr, endless, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int ends[2], others[2];
    static char bytes[1 << 20];
    const auto connect = [](int* pair) { REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0); };
    const auto write_much = [&] { REQUIRE(write(ends[0], zeroes, endless) > 0); };
    const auto drain = [&] { recv(ends[1], bytes, 50'000, MSG_DONTWAIT); };
    // The socket's number leads to another one by the time that the thread wakes.
    const auto shut_and_replace = [&] {
        connect(others);
        REQUIRE(write(others[1], "new", 3) == 3);
        const int old = dup(ends[0]);
        REQUIRE(dup2(others[0], ends[0]) >= 0 && shutdown(old, SHUT_RDWR) == 0);
    };
    const auto expect_other_untouched = [&] {
        REQUIRE(recv(others[0], bytes, 9, MSG_DONTWAIT) == 3 &&
                recv(others[1], bytes, 9, MSG_DONTWAIT) == -1);
    };

    say("ready");
    connect(ends);
    end_diverted_call(write_much, drain, shut_and_replace);
    expect_other_untouched();

    connect(ends);
    const timeval timeout{100, 0};
    REQUIRE(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
    end_diverted_call([&] { REQUIRE(recv(ends[0], zeroes, 9, 0) == 0); }, [] {}, shut_and_replace);
    expect_other_untouched();

    // There is no SIGPIPE.
    connect(ends);
    end_diverted_call(write_much, drain, [&] { close(ends[1]); });
    pthread_setname_np(pthread_self(), "done");
    read_line();
}

void drawing_random_bytes() {
    std::vector<char> bytes(size);
    const int device = open("/dev/urandom", O_RDONLY);
    repeat([&] {
        REQUIRE(syscall(SYS_getrandom, bytes.data(), size, 0) == size &&
                read(device, bytes.data(), size) == size);
    });
}

// A timer's signals keep arriving while the thread is made to fork, and each handler checks its registers.
void under_signals() {
    static volatile sig_atomic_t ticks = 0;
    signal(SIGALRM, [](int /*number*/) { ticks = ticks + 1; });
    const itimerval often{{0, 300}, {0, 300}};
    REQUIRE(setitimer(ITIMER_REAL, &often, nullptr) == 0);
    repeat([] {
        uint64_t sum = 0;
        double half = 0;
        for (uint64_t number = 1; number <= 100'000; number++) {
            asm volatile("" : "+r"(sum), "+x"(half));
            sum += number;
            half += 0.5;
        }
        REQUIRE(sum == 5'000'050'000 && half == 50'000);
        for (const sig_atomic_t before = ticks; ticks == before;) {
        }
    });
}

// The lock goes with the last descriptor or mapping of the open file.
void locking() {
    const Background busy{churn};
    repeat([] {
        const int file = open("locked", O_RDWR | O_CREAT, 0600);
        REQUIRE(flock(file, LOCK_EX | LOCK_NB) == 0 && ftruncate(file, 4096) == 0);
        void* view = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        usleep(300);
        REQUIRE(close(file) == 0 && munmap(view, 4096) == 0);
    });
}

// The exec begins once the first thread is traced, and waits for the tracer to collect the other threads.
void replaced_while_traced() {
    static std::atomic<int> status{-1};
    std::thread([] {
        status = open("/proc/thread-self/status", O_RDONLY);
        pause();
    }).detach();
    while (status < 0) usleep(100);
    for (int count = 0; count < 100; count++) std::thread(pause).detach();
    std::thread([] {
        say("ready");
        for (char text[4096] = {};
             pread(status, text, sizeof text - 1, 0) > 0 && strstr(text, "TracerPid:\t0") != nullptr;) {
            usleep(1);
        }
        execlp("sh", "sh", "-c", "cat; echo ok", nullptr);
    }).join();
}

// A fork waits until the second thread has read its event.
void serving_page_faults() {
    // No interposer sees this, just as none sees one from /dev/userfaultfd.
    int faults = SYS_userfaultfd;
    asm volatile("syscall" : "+a"(faults) : "D"(0) : "rcx", "r11", "memory");
    uffdio_api api{UFFD_API, UFFD_FEATURE_EVENT_FORK, 0};
    void* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uffdio_register range{{reinterpret_cast<uintptr_t>(page), 4096}, UFFDIO_REGISTER_MODE_MISSING, 0};
    // Only root may ask for those events.
    if (ioctl(faults, UFFDIO_API, &api) == 0 && ioctl(faults, UFFDIO_REGISTER, &range) == 0) {
        std::thread([faults] {
            uffd_msg event{};
            REQUIRE(read(faults, &event, sizeof event) < 0);
        }).detach();
    }
    hold();
}

// Only the kernel and a register have the pointers, while it waits with a timeout.
void polling() {
    const int set = epoll_create1(0);
    epoll_event event{EPOLLIN, {.ptr = calloc(1, 1111)}};
    REQUIRE(epoll_ctl(set, EPOLL_CTL_ADD, 0, &event) == 0);
    *keep(&event) = {};
    forget_pointers();
    say("ready");
    REQUIRE(epoll_wait(set, &event, 1, 1'000'000) == 1);
}

}  // namespace

int main(int /*count*/, char** words) {
    return run_scenario(words, {SCENARIO(writing), SCENARIO(writing_vectors), SCENARIO(sending_messages),
                                SCENARIO(ending_diverted_calls), SCENARIO(drawing_random_bytes),
                                SCENARIO(under_signals), SCENARIO(locking), SCENARIO(polling),
                                SCENARIO(writing_from_a_coroutine), SCENARIO(replaced_while_traced),
                                SCENARIO(cancelled_while_writing), SCENARIO(serving_page_faults)});
}
