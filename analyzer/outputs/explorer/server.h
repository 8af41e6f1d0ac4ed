#pragma once

#include "heap/heap.h"

namespace mi {

struct ServerOptions {
    uint16_t port = 0;  // 0 for any free one
    bool opens_browser = true;
};

// Prints the address of a page on the last of `files`, and serves it until the process is ended.
void explore(const std::vector<std::string>& files, const HeapOptions& heap_options,
             const ServerOptions& options);

}  // namespace mi
