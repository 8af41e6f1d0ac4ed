// Implements mimalloc's and tcmalloc's own APIs on our heap, as far as they make sense there. libmi.so does
// not export these names, since programs look for them to detect their allocator.
#pragma once

#include <link.h>

#include <cstdint>
#include <string_view>

namespace mi::preload {

// Whether `name` is one of the allocation functions that libmi.so exports.
bool is_our_allocation_function(std::string_view name);

// All of this runs at start-up.
class AllocatorApi {
public:
    // `library` is the one that would supply malloc if the program ran alone.
    explicit AllocatorApi(const link_map& library);

    // Whether its functions stay safe to call on our blocks, even those that our heap cannot serve.
    bool is_known() const { return family_ != Family::unknown; }

    // Whether the library's function `name` does its job while our heap serves malloc.
    bool works_with_our_heap(std::string_view name) const;

    // What to call in place of the library's function `name`, which is at `original`. 0 if it can stay.
    uintptr_t adopt(std::string_view name, uintptr_t original) const;

private:
    enum class Family : uint8_t { unknown, jemalloc, mimalloc, tcmalloc };

    uintptr_t replacement_for(std::string_view name) const;
    bool ignores_blocks(std::string_view name) const;

    Family family_ = Family::unknown;
    bool can_serve_extension_ = false;  // tcmalloc's class MallocExtension
};

// Whether the library reaches its function `name` through a table of virtual functions.
bool is_virtual_function(std::string_view name);

}  // namespace mi::preload
