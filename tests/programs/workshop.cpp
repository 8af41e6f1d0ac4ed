// Owners that no catalog knows, each beside a raw index. Only their destructors tell who owns.
#include <utility>

#include "counted_frees.h"

struct Tool {
    int users = 0;
    std::vector<char> steel = std::vector<char>(700);
};

class Grip {
public:
    explicit Grip(Tool* tool) : tool_(tool) { tool_->users++; }
    Grip(const Grip& other) : Grip(other.tool_) {}
    Grip& operator=(const Grip&) = delete;
    ~Grip() {
        if (--tool_->users == 0) delete tool_;
    }

private:
    Tool* tool_;
};

struct Machine {
    virtual ~Machine() = default;
};

struct Lathe : Machine {
    std::vector<char> bed = std::vector<char>(300'000);
};

// A container with links of its own.
struct Rack {
    struct Hook {
        Hook* next;
        Tool* tool;
    };
    ~Rack() {
        while (first != nullptr) {
            delete first->tool;
            delete std::exchange(first, first->next);
        }
    }
    Hook* first = nullptr;
};

struct Bench {
    ~Bench() {
        delete machine;
        for (Tool* tool : own_tools) delete tool;
    }
    Machine* machine = new Lathe;
    std::vector<Tool*> own_tools, borrowed_tools;
    std::string label = std::string(40, 'l'), manual = std::string(900'000, 'm');
};

struct Inventory {
    std::vector<Tool*> tools;
    Machine* machine = nullptr;
};

Rack g_rack;
Bench g_bench;
std::vector<Grip> g_grips;
Inventory g_inventory;
Tool* g_last_used;

NOINLINE Tool* listed_tool() { return g_last_used = g_inventory.tools.emplace_back(new Tool); }

int main(int count, char** names) {
    for (int round = 0; round < 500; round++) {
        g_rack.first = new Rack::Hook{g_rack.first, listed_tool()};
        g_bench.borrowed_tools.push_back(g_rack.first->tool);
        g_grips.emplace_back(listed_tool());
        g_bench.own_tools.push_back(listed_tool());
    }
    g_inventory.machine = g_bench.machine;
    drop_named(count, names, NAMED(g_rack), NAMED(g_bench), NAMED(g_grips), NAMED(g_inventory));
    forget_pointers();
    hold();
    say("ok");
}
