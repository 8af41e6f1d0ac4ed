#include <unistd.h>

#include <cstdlib>

#include "library.h"

struct Stamp {
    long ink[3] = {};
};

template <class Kind>
struct Binder {
    std::vector<Kind> pages = std::vector<Kind>(5);
};

namespace {

struct Secret {
    long code[4] = {};
};

template <class Kind>
struct Volume : Item {
    std::unique_ptr<Kind> first = std::make_unique<Kind>();
};

}  // namespace

void open_branch(Branch& branch, int count) {
    branch.stamp = new Stamp;
    branch.novels = new Binder<prose::Page>;
    branch.scores = new Binder<music::Page>;
    branch.opened = static_cast<Date*>(calloc(1, sizeof(Date)));
    for (int i = 0; i < count; i++) {
        branch.items.push_back(std::make_shared<Volume<prose::Page>>());
        branch.items.push_back(std::make_shared<Volume<Secret>>());
    }
}

// Optimised, these are found through lists of locations and of ranges.
void wait_with_locals(int count) {
    const auto borrowed = std::make_unique<Stamp>();
    std::vector<music::Page> reading(count);
    if (write(1, "ready\n", 6) != 6) abort();
    for (char byte = 0; read(0, &byte, 1) == 1;) reading[byte % count].notes[0] += borrowed->ink[byte % 3]++;
    if (reading[0].notes[0] != 0 || write(1, "ok\n", 3) != 3) abort();
}
