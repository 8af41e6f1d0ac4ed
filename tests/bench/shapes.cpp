// shapes NAME AMOUNT: builds a heap, prints "ready", and waits for its input to end.
//
//   orders N      about N objects: a hash table of shared objects with strings and vectors
//   index N       about N small objects: a hash table that owns a record for each key
//   list N        one list of N nodes
//   array N       one array of N pointers, each to an object of its own
//   dense N       N objects, each pointing at all of them
//   roots N       N global pointers into one random graph of 10 N nodes
//   buffer BYTES  one written block without pointers
//   threads N     N threads that wait on a condition variable
//   filtered N    the same under a seccomp filter, so that a snapshot stops them with a signal
//
// The input line "pause" prints the longest stall of a clock-watching thread since it was last asked, and
// "fork" prints the time of a fork. Both are in milliseconds.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

struct Order {
    std::string address;
    std::vector<uint64_t> prices;
    std::shared_ptr<Order> follows;
};

struct Link {
    Link* next;
    uint64_t value;
};

struct Row {
    std::vector<Row*> others;
};

struct Vertex {
    Vertex* edges[3];
};

constexpr size_t most_roots = 1'000'000;

// With external linkage, so that the compiler keeps what is stored in them.
std::unordered_map<uint64_t, std::shared_ptr<Order>>* orders;
std::unordered_map<uint64_t, std::unique_ptr<Link>>* index_by_key;
Link* list;
uint64_t** array;
Row* dense;
Vertex* roots[most_roots];
uint64_t* buffer;

namespace {

using Clock = std::chrono::steady_clock;

size_t random_below(size_t limit) {
    static std::mt19937_64 random(1);
    return random() % limit;
}

void build_orders(size_t objects) {
    constexpr size_t objects_per_order = 4;
    orders = new std::unordered_map<uint64_t, std::shared_ptr<Order>>;
    for (uint64_t number = 0; number < objects / objects_per_order; number++) {
        auto order = std::make_shared<Order>();
        order->address = std::to_string(random_below(objects)) + " Long Street, Some Town, Another Country";
        order->prices.assign(12, random_below(1000));
        if (number % 2 == 1) order->follows = orders->at(random_below(number));
        orders->emplace(number, std::move(order));
    }
}

void build_index(size_t objects) {
    index_by_key = new std::unordered_map<uint64_t, std::unique_ptr<Link>>(objects / 2);
    for (uint64_t key = 0; key < objects / 2; key++) index_by_key->emplace(key, new Link{nullptr, key});
}

void build_list(size_t length) {
    for (uint64_t value = 0; value < length; value++) list = new Link{list, value};
}

void build_array(size_t length) {
    array = new uint64_t*[length];
    for (size_t index = 0; index < length; index++) array[index] = new uint64_t(index);
}

void build_dense(size_t count) {
    std::vector<Row*> rows(count);
    for (Row*& row : rows) row = new Row;
    for (Row* row : rows) row->others = rows;
    dense = rows.front();
}

void build_roots(size_t count) {
    constexpr size_t vertices_per_root = 10;
    std::vector<Vertex*> vertices(count * vertices_per_root);
    for (Vertex*& vertex : vertices) vertex = new Vertex;
    for (Vertex* vertex : vertices) {
        for (Vertex*& edge : vertex->edges) edge = vertices[random_below(vertices.size())];
    }
    for (size_t index = 0; index < count; index++) roots[index] = vertices[random_below(vertices.size())];
}

void build_buffer(size_t bytes) {
    // With the top bit set, no word is an address.
    constexpr uint64_t top_bit = uint64_t{1} << 63, scatter = 0x9e3779b97f4a7c15;
    buffer = new uint64_t[bytes / sizeof *buffer];
    for (size_t index = 0; index < bytes / sizeof *buffer; index++) buffer[index] = index * scatter | top_bit;
}

[[noreturn]] void wait_for_work() {
    static auto& mutex = *new std::mutex;
    static auto& has_work = *new std::condition_variable;
    for (std::unique_lock lock(mutex);;) has_work.wait(lock);
}

void start_threads(size_t count) {
    for (size_t index = 0; index < count; index++) std::thread(wait_for_work).detach();
}

void start_filtered_threads(size_t count) {
    sock_filter allow_all = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    const sock_fprog filter{1, &allow_all};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        abort();
    start_threads(count);
}

double milliseconds_since(Clock::time_point start) {
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

std::atomic<double> longest_stall;

[[noreturn]] void watch_clock() {
    for (;;) {
        const Clock::time_point start = Clock::now();
        std::this_thread::sleep_for(std::chrono::microseconds(500));
        const double stall = milliseconds_since(start);
        if (stall > longest_stall) longest_stall = stall;
    }
}

double time_fork() {
    const Clock::time_point start = Clock::now();
    if (fork() == 0) _exit(0);
    const double time = milliseconds_since(start);
    wait(nullptr);
    return time;
}

}  // namespace

int main(int count, char** arguments) {
    const std::map<std::string, void (*)(size_t)> builders = {
        {"orders", build_orders}, {"index", build_index},     {"list", build_list},
        {"array", build_array},   {"dense", build_dense},     {"roots", build_roots},
        {"buffer", build_buffer}, {"threads", start_threads}, {"filtered", start_filtered_threads}};
    const auto builder = count == 3 ? builders.find(arguments[1]) : builders.end();
    const size_t amount = count == 3 ? strtoull(arguments[2], nullptr, 10) : 0;
    if (builder == builders.end() || amount == 0 || (builder->first == "roots" && amount > most_roots)) {
        std::cerr << "usage: shapes orders|index|list|array|dense|roots|buffer|threads|filtered AMOUNT, with "
                     "at most "
                  << most_roots << " roots\n";
        return 2;
    }
    builder->second(amount);
    std::thread(watch_clock).detach();
    std::cout << "ready\n" << std::flush;
    for (std::string line; std::getline(std::cin, line);)
        std::cout << (line == "fork" ? time_fork() : longest_stall.exchange(0)) << '\n' << std::flush;
}
