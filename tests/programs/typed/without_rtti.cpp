// Built with -fno-rtti: classes behind base pointers, and a table of callbacks that looks like a vtable.
#include <memory>

#include "../host.h"

namespace farm {

struct Animal {
    virtual ~Animal() = default;
    long age = 0;
};

struct Cow : Animal {
    std::unique_ptr<long[]> milk = std::make_unique<long[]>(100);
};

}  // namespace farm

namespace {

struct Mule : virtual farm::Animal {
    long load = 0;
};

struct Driver {
    long flags[2];
    void (*operations[2])();
};
const Driver driver{{}, {churn, hold}};
const void* const operations = &driver.operations;

}  // namespace

std::vector<std::unique_ptr<farm::Animal>> g_animals;
void* g_device;

NOINLINE void open_device() { g_device = std::memcpy(keep(malloc(24)), &operations, sizeof operations); }

int main() {
    g_animals.emplace_back(new farm::Cow);
    g_animals.emplace_back(new Mule);
    open_device();
    hold();
    say("ok");
}
