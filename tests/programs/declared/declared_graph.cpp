// Managed objects, their edges and their tiers.
#include <sys/wait.h>

#include <map>
#include <random>
#include <set>

#include "declaring.h"

namespace {

// Makes random calls, and keeps its own account of them.
class Model {
public:
    static constexpr int roots = 6;

    explicit Model(unsigned seed) : random_(seed) {}

    void step() {
        const unsigned choice = random_() % 100;
        if (choice < 25 || nodes_.size() < 2) return add();
        const int node = any();
        if (choice < 75) {
            const Slot slot{random_() % 2, random_() % 3};
            const Link link = any_link();
            nodes_[node].links[slot] = link;
            mi_hook_edge(nodes_[node].at, slot.first == 0 ? nullptr : "field", slot.second, at(link),
                         link.hold);
        } else if (choice < 82) {
            const unsigned root = random_() % roots;
            roots_[root] = any_link();
            mi_hook_root(("r" + std::to_string(root)).c_str(), at(roots_[root]), roots_[root].hold);
        } else if (choice < 92) {
            const void* place = new_place(nodes_[node].size);
            mi_hook_move(nodes_[node].at, place);
            vacate(std::exchange(nodes_[node].at, place));
        } else {
            if (!blocks_.contains(nodes_[node].at)) mi_hook_release(nodes_[node].at);
            vacate(nodes_[node].at);
            nodes_.erase(node);
        }
    }

    // The bytes that the roots reach without one of them, or with all if that is -1.
    size_t reached_without(int dropped) const {
        std::set<int> seen;
        std::vector<Link> pending;
        for (const auto& [root, link] : roots_) {
            if (root != dropped) pending.push_back(link);
        }
        size_t bytes = 0;
        while (!pending.empty()) {
            const Link link = pending.back();
            pending.pop_back();
            if (link.hold == MI_HOOK_WEAK || !nodes_.contains(link.node) || !seen.insert(link.node).second)
                continue;
            bytes += nodes_.at(link.node).size;
            for (const auto& [slot, next] : nodes_.at(link.node).links) pending.push_back(next);
        }
        return bytes;
    }

    size_t all_bytes() const {
        size_t bytes = 0;
        for (const auto& [id, node] : nodes_) bytes += node.size;
        return bytes;
    }

private:
    using Slot = std::pair<unsigned, size_t>;
    struct Link {
        int node;
        mi_hook_hold hold;
    };
    struct Node {
        const void* at;
        size_t size;
        std::map<Slot, Link> links;
    };
    static constexpr size_t piece = 40;

    int any() { return std::next(nodes_.begin(), static_cast<long>(random_() % nodes_.size()))->first; }
    Link any_link() {
        constexpr mi_hook_hold holds[] = {MI_HOOK_REF, MI_HOOK_REF, MI_HOOK_VALUE, MI_HOOK_WEAK};
        return {random_() % 10 == 0 ? 0 : any(), holds[random_() % 4]};
    }
    const void* at(Link link) { return link.node == 0 ? nullptr : nodes_[link.node].at; }

    void add() {
        const size_t size = 1 + random_() % piece;
        nodes_[++last_] = {object(new_place(size), "Node", size), size, {}};
    }

    // An id, a heap block or a piece. The last two are soon used again.
    const void* new_place(size_t size) {
        const unsigned choice = random_() % 3;
        if (choice == 0) return mi_hook_id(++ids_ << random_() % 2 * 20);
        if (choice == 1) return *blocks_.insert(malloc(size)).first;
        if (free_pieces_.empty()) return pool_ + ++pieces_ * piece;
        const void* reused = free_pieces_.back();
        free_pieces_.pop_back();
        return reused;
    }

    void vacate(const void* place) {
        if (blocks_.erase(place) != 0) free(const_cast<void*>(place));
        if (place > pool_ && place <= pool_ + pieces_ * piece) free_pieces_.push_back(place);
    }

    std::mt19937 random_;
    std::map<int, Node> nodes_;
    std::map<int, Link> roots_;
    std::set<const void*> blocks_;
    std::vector<const void*> free_pieces_;
    char* pool_ = static_cast<char*>(calloc(1, 1 << 20));
    size_t pieces_ = 0;
    uint64_t ids_ = 0;
    int last_ = 0;
};

Model* volatile g_model;

// Prints the declared bytes, the leaked ones, and what each root retains.
void random_calls() {
    g_model = new Model(atoi(arguments[2]));
    for (int step = 0; step < 3000; step++) g_model->step();
    say("ready");
    const size_t live = g_model->reached_without(-1);
    std::string line =
        std::to_string(g_model->all_bytes()) + " " + std::to_string(g_model->all_bytes() - live);
    for (int root = 0; root < Model::roots; root++)
        line += " " + std::to_string(live - g_model->reached_without(root));
    while (read_line()) say(line);
}

void churn_declared() {
    thread_local const std::string root = "churn " + std::to_string(gettid());
    auto* block = static_cast<char*>(malloc(4096));
    const void* head = rooted(root.c_str(), object(block, "Churn", 16));
    for (size_t index = 1; index < 100; index++) {
        mi_hook_edge(head, "parts", index, object(block + index * 32, "Churn", 16), MI_HOOK_VALUE);
        mi_hook_tier(block + index * 32, "busy");
        mi_hook_call(head, block + index * 32, "touch");
    }
    mi_hook_move(block + 32, block + 4000);
    mi_hook_root(root.c_str(), nullptr, MI_HOOK_REF);
    free(block);
}

void busy() {
    const void* steady = rooted("steady", object("Steady", 100));
    for (size_t index = 0; index < 1000; index++)
        mi_hook_edge(steady, "", index, object("Steady", 7), MI_HOOK_REF);
    const auto fork_and_declare = [] {
        const pid_t child = fork();
        if (child == 0) {
            churn_declared();
            _exit(0);
        }
        int status = -1;
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    };
    const Background threads{churn_declared, churn_declared, churn_declared, fork_and_declare};
    hold();
}

char* volatile g_pool;

void misuse() {
    g_pool = static_cast<char*>(calloc(1, 1000));
    const void* owner = rooted("owner", object(g_pool + 16, "Overlapped", 100));
    refer(owner, "next", object(g_pool + 66, "Overlapping", 100));
    refer(owner, "last", object(g_pool + 990, "TooLong", 100));
    object(reinterpret_cast<void*>(4096), "Nowhere", 8);

    refer(owner, "released_later", object(g_pool + 200, "Gone", 8));
    mi_hook_release(g_pool + 200);
    object(g_pool + 200, "Successor", 8);
    mi_hook_release(object(g_pool + 300, "Gone", 8));
    refer(owner, "released_before", g_pool + 300);

    mi_hook_release(g_pool + 300);
    refer(mi_hook_id(999), "field", owner);
    mi_hook_tier(g_pool + 17, "tier");
    mi_hook_move(mi_hook_id(999), mi_hook_id(998));

    errno = EDOM;
    mi_hook_object(nullptr, mi_hook_type("Null", MI_HOOK_BOX), 8, 8);
    mi_hook_object(g_pool + 400, 0xffffff, 8, 8);
    mi_hook_block(g_pool + 400, mi_hook_type("Huge", MI_HOOK_DATA), SIZE_MAX);
    mi_hook_root(nullptr, owner, MI_HOOK_REF);
    refer(owner, "wild", mi_hook_id(UINT64_MAX));
    mi_hook_leave(12345);
    REQUIRE(mi_hook_type(nullptr, MI_HOOK_BOX) == 0 && errno == EDOM);
    hold();
}

// Each input line writes to a shared table, and moves and resizes another object.
void values() {
    const void* shared = object("Table", 1000, MI_HOOK_TABLE);
    const void* owner = rooted("owner", object("Owner", 8));
    rooted("a", shared, MI_HOOK_VALUE);
    rooted("b", shared, MI_HOOK_VALUE);
    refer(owner, "rows", shared, MI_HOOK_VALUE);
    const void* mover = rooted("mover", object(malloc(64), "Mover", 64));
    say("ready");
    while (read_line()) {
        refer(owner, "rows", object("Table", 1010, MI_HOOK_TABLE), MI_HOOK_VALUE);
        rooted("fresh", object("Table", 500, MI_HOOK_TABLE), MI_HOOK_VALUE);
        mi_hook_move(mover, mi_hook_id(777));
        free(const_cast<void*>(mover));
        object(mi_hook_id(777), "Mover", 5000);
        say("written");
    }
}

// One side of a pair. The client's root holds a server's object, and two others hold only each other.
void side() {
    const bool is_client = std::string_view(arguments[2]) == "client";
    const char* other = is_client ? "server" : "client";
    mi_hook_process(arguments[2]);
    const void* lost = object(mi_hook_id(1), is_client ? "Window" : "Job", is_client ? 30 : 40);
    refer(lost, "peer", mi_hook_remote(other, mi_hook_id(1)));
    mi_hook_held_by(lost, other, 1);
    if (is_client) {
        refer(rooted("view", object(mi_hook_id(2), "View", 10)), "rows",
              mi_hook_remote(other, mi_hook_id(2)));
        refer(mi_hook_id(2), "gone", mi_hook_remote(other, mi_hook_id(9)));
        for (int call = 0; call < 3; call++) mi_hook_call(nullptr, mi_hook_remote(other, nullptr), "fetch");
    } else {
        mi_hook_held_by(object(mi_hook_id(2), "Rows", 5000), other, 1);
        refer(mi_hook_id(2), "buffer", malloc(700));
        mi_hook_held_by(object(mi_hook_id(3), "Forgotten", 60), other, 1);
    }
    forget_pointers();
    hold();
}

}  // namespace

int main(int /*count*/, char** words) {
    return run_scenario(
        words, {SCENARIO(random_calls), SCENARIO(busy), SCENARIO(misuse), SCENARIO(values), SCENARIO(side)});
}
