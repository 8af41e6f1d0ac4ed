// For programs whose containers all own goods, beside an index of raw pointers that frees only itself. Each
// line of input names a container to destroy.
#pragma once

#include <memory>

#include "../counted_frees.h"

struct Good {
    std::string label = std::string(200, 'g');
    virtual ~Good() = default;
};
using OwnedGood = std::unique_ptr<Good>;

inline std::vector<const Good*> g_index;

template <class Kind>
Kind* indexed(Kind* good) {
    g_index.push_back(good);
    return good;
}

template <class... Named>
int destroy_on_request(Named... containers) {
    forget_pointers();
    say("ready");
    char line[100];
    for (ssize_t size = 0; (size = read(0, line, sizeof line)) > 0; say("destroyed")) {
        const auto destroy_if_named = [&](auto container) {
            if (std::string_view(line, size - 1) != container.first) return;
            std::destroy_at(container.second);
            std::memset(static_cast<void*>(keep(container.second)), 0, sizeof *container.second);
        };
        (destroy_if_named(containers), ...);
        forget_pointers();
    }
    say("ok");
    _exit(0);
}
