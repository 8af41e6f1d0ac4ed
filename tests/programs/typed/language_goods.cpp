// Virtual bases, coroutines, variants and memory resources.
#include <any>
#include <coroutine>
#include <list>
#include <memory_resource>
#include <unordered_map>
#include <utility>
#include <variant>

#include "goods.h"

// None of these has a vtable or a maker, so only the pointer to it can tell its type.
struct Ticket {
    long numbers[3];
};
struct Stamp {
    long numbers[5];
};
struct Seal {
    long numbers[7];
};

template <class Plain>
Plain* unmarked() {
    return static_cast<Plain*>(keep(operator new(*keep(std::array{sizeof(Plain)}.data()))));
}

struct Interface {
    virtual ~Interface() = default;
};
struct Stored {
    std::unique_ptr<Ticket> ticket{unmarked<Ticket>()};
    char state = 0;
};
struct Insured : virtual Interface {
    Insured() = default;
    Insured(const Insured&) = delete;
    Insured& operator=(const Insured&) = delete;
    ~Insured() override { delete policy; }
    Good* policy = indexed(new Good);
};
struct Fragile : virtual Interface, virtual Stored {
    int layers = 0;
};
struct Heavy : virtual Insured, virtual Stored {
    OwnedGood pallet{indexed(new Good)};
};
struct Piano : Fragile, Heavy {
    char keys = 0;
};

class Task {
public:
    struct promise_type {  // NOLINT(readability-identifier-naming): the language's name
        Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
        static std::suspend_never initial_suspend() { return {}; }
        static std::suspend_always final_suspend() noexcept { return {}; }
        static void return_void() {}
        static void unhandled_exception() {}
        OwnedGood result{indexed(new Good)};
    };

    explicit Task(std::coroutine_handle<> handle) : handle_(handle) {}
    Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
    ~Task() {
        if (handle_) handle_.destroy();
    }

private:
    std::coroutine_handle<> handle_;
};

Task deliver(OwnedGood parcel) {
    std::vector<short> route(100);
    keep(&route);
    keep(&parcel);
    co_await std::suspend_always();
    say(parcel->label.substr(route[0]));
}

using Content =
    std::variant<long, std::string, std::vector<OwnedGood>, std::unique_ptr<Stamp>, OwnedGood, Seal*>;

std::vector<std::unique_ptr<Interface>> g_pianos;
std::vector<std::shared_ptr<Heavy>> g_heavies;
std::vector<Task> g_tasks;
std::vector<Content> g_contents;
Seal g_seal;
std::vector<std::any> g_borrowers;

std::pmr::monotonic_buffer_resource g_monotonic;
std::pmr::unsynchronized_pool_resource g_pools;
std::pmr::synchronized_pool_resource g_shared_pools;
std::pmr::unordered_map<int, long> g_in_monotonic(100, &g_monotonic);
std::pmr::list<long> g_in_pools(&g_pools), g_in_shared_pools(&g_shared_pools);
std::pmr::vector<OwnedGood> g_on_heap;

NOINLINE void stock(int i) {
    g_pianos.emplace_back(new Piano);
    g_heavies.push_back(std::make_shared<Heavy>());
    g_tasks.push_back(deliver(OwnedGood(indexed(new Good))));
    g_contents.emplace_back(std::string(39, 's'));
    g_contents.emplace_back(std::unique_ptr<Stamp>(unmarked<Stamp>()));
    g_contents.emplace_back(OwnedGood(indexed(new Good)));
    std::get<2>(g_contents.emplace_back(std::in_place_index<2>)).emplace_back(indexed(new Good));
    g_contents.emplace_back(&g_seal);
    g_borrowers.emplace_back(g_index.back());
    g_in_monotonic[i] = i;
    g_in_pools.push_back(i);
    g_in_shared_pools.push_back(i);
    g_on_heap.emplace_back(indexed(new Good));
}

int main() {
    for (int i = 0; i < 300; i++) stock(i);
    return destroy_on_request(NAMED(g_pianos), NAMED(g_heavies), NAMED(g_tasks), NAMED(g_contents),
                              NAMED(g_borrowers), NAMED(g_monotonic), NAMED(g_pools), NAMED(g_shared_pools),
                              NAMED(g_on_heap));
}
