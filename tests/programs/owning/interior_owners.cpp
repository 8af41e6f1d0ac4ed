// Real owners that look like old words: they point into the middle of their objects, beside an index.
#include <cstddef>
#include <memory>

#include "../host.h"

constexpr int count = 100;

struct Named {
    virtual ~Named() = default;
    long name = 0;
};
struct Sized {
    virtual ~Sized() = default;
};
struct Shape : Named, Sized {
    char points[976] = {};
};

struct Shapes {
    std::unique_ptr<Sized>* slots = static_cast<std::unique_ptr<Sized>*>(calloc(count, sizeof *slots));
    ~Shapes() {
        std::destroy_n(slots, count);
        free(slots);
    }
} g_shapes;

struct Task {
    char state[496];
    long link;
    char more[496];
};

struct Tasks {
    std::vector<long*> links;
    ~Tasks() {
        for (long* link : links) free(reinterpret_cast<char*>(link) - offsetof(Task, link));
    }
} g_tasks;

std::vector<Named*> g_names;
std::vector<Task*> g_task_index;

int main() {
    g_tasks.links.reserve(count);
    for (int index = 0; index < count; index++) {
        auto* shape = new Shape;
        new (g_shapes.slots + index) std::unique_ptr<Sized>(shape);
        g_names.push_back(shape);
        g_tasks.links.push_back(
            &g_task_index.emplace_back(static_cast<Task*>(calloc(1, sizeof(Task))))->link);
    }
    hold();
    say("ok");
}
