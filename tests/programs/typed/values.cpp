// Values of many kinds, for snapshots with contents. A line of input drops one of them.
#include <array>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <tuple>
#include <unordered_map>
#include <variant>

#include "../host.h"

enum class Status : int8_t { failed = -1, open, paid };

struct Address {
    std::string city;
    char code[8];
};

struct Order {
    long number = 0;
    Status status = Status::open;
    std::shared_ptr<Address> address;
    std::vector<char> receipt;
};

struct Tenant {
    int quota = 0;
    std::vector<char> uploads;
    std::list<Order> orders;
};

struct Base {
    short inherited = -7;
    std::string label = "the label of the base class";
    virtual ~Base() = default;
};

enum Rights { may_read = 1, may_write = 2, may_run = 4 };

struct Settings : Base {
    std::string label = "the label of the derived class, which is longer";
    std::tuple<int, int, std::string> tuple = {1, 2, "three"};
    Rights rights = static_cast<Rights>(may_read | may_run);
    void (*callback)() = forget_pointers;
    char32_t symbol = U'ß';
    bool is_on = true;
    double ratio = 0.25;
    unsigned mode : 3 = 5;
    int offset : 5 = -3;
    uint64_t largest = UINT64_MAX;
    char letter = 'x';
    const char* literal = "from the file";
    std::string_view view = "a view";
    std::string brief = "brief";
    std::wstring wide = L"größer als ein kurzer";
    std::array<int, 3> triple = {1, 2, 3};
    std::optional<int> some = 4, nothing;
    std::variant<int, std::string> either = "second";
    std::atomic<int> counter = 9;
    std::vector<int> no_numbers;
    std::set<int> primes = {7, 3, 2, 5};
    std::deque<int> queue = {2, 3};
    std::list<int> chain = {8, 6, 7};
    std::unordered_map<int, std::string> words = {{1, "one"}};
    std::unique_ptr<Address> home;
    Address* nowhere = nullptr;
};

struct Parcel {
    char payload[333];
};

std::map<std::string, Tenant> g_tenants;
std::vector<std::unique_ptr<Order>> g_orders;
std::deque<std::vector<char>> g_frames;
std::vector<std::string> g_headers;
std::unordered_map<std::string, std::vector<char>> g_hostile;
std::vector<char> g_shelves[3];
std::vector<int> g_samples;
Settings g_settings;
int g_answer = 42;
// Both have had a parcel, whose address is still in their bytes.
std::optional<Parcel*> g_emptied;
std::variant<Parcel*, char> g_switched;
std::variant<std::vector<int>, std::vector<float>> g_look_alike;
thread_local std::string t_name;

NOINLINE void fill() {
    const auto shared = std::make_shared<Address>(Address{"A city with a name that is long", "0150"});
    g_tenants["acme"] = {31337, std::vector<char>(4 << 20, 'u'), {}};
    g_tenants["initech"] = {7, std::vector<char>(1000), {}};
    for (long number = 0; number < 30; number++) {
        const Status status = number % 3 == 0 ? Status::paid : Status::failed;
        g_orders.push_back(
            std::make_unique<Order>(Order{number, status, shared, std::vector<char>(100 + number)}));
        g_tenants["initech"].orders.push_front(
            {number, Status::open, nullptr, std::vector<char>(200 + number)});
    }
    for (size_t frame = 0; frame < 100; frame++) g_frames.emplace_front(1000 + frame);
    g_headers.assign(1000, "application/json; charset=utf-8");
    g_hostile[std::string("</script>\"'\x1b[2J\xff\0]", 18)].resize(1 << 20);
    g_shelves[2].resize(777);
    g_samples.assign(100'000, 0x01020304);
    g_settings.queue.push_front(1);
    g_settings.home = std::make_unique<Address>(Address{"Oslo", "0151"});
    g_emptied = keep(new Parcel);
    keep(&g_emptied)->reset();
    g_switched = keep(new Parcel);
    *keep(&g_switched) = static_cast<char>(reinterpret_cast<uintptr_t>(std::get<0>(g_switched)));
    g_look_alike = std::vector<float>(64, 1.5F);
    t_name = "the name of the main thread";
}

int main() {  // NOLINT(bugprone-exception-escape)
    fill();
    std::map<int, std::vector<char>> by_port;
    by_port[8080].resize(5555);
    keep(&by_port);
    forget_pointers();
    say("ready");
    char line[100];
    for (ssize_t size = 0; (size = read(0, line, sizeof line)) > 0; say("destroyed")) {
        const std::string_view path(line, size - 1);
        if (path == R"(g_tenants["acme"])") g_tenants.erase(g_tenants.begin());
        if (path == R"(g_tenants["initech"].orders)") g_tenants.begin()->second.orders.clear();
        if (path == "g_orders[3]") g_orders[3].reset();
        if (path == "g_orders[4].address") g_orders[4]->address.reset();
        if (path == "g_frames[70]") g_frames[70] = std::vector<char>();
        if (path == "g_shelves[2]") g_shelves[2] = std::vector<char>();
        if (path == "main::by_port[8080]") keep(&by_port)->erase(8080);
        forget_pointers();
    }
    say("ok");
}
