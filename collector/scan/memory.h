// The scan's view of a process's memory: either the forked copy that the scan runs in, or a replica of
// another process or of a core file. In both cases, the process's addresses can be dereferenced directly.
// Workers may use it concurrently.
#pragma once

#include <optional>
#include "system/proc_maps.h"
#include "system/scratch.h"

namespace mi::scan {

using system::Area;
using system::Range;
using system::ScratchVector;

enum class Pages { resident, written };
enum class PageState : uint8_t { empty, resident, swapped };

class Memory {
public:
    struct Hidden {
        Range range;
    };

    // Both by rising address. The hidden areas are those whose contents could not be had.
    const ScratchVector<Area>& areas() const { return areas_; }
    const ScratchVector<Hidden>& hidden() const { return hidden_; }

    // One state for each of some pages in an area. Those of a private file mapping are empty until written.
    virtual void read_page_states(const Area& area, Range pages, PageState* states) const = 0;

    // How much of `pages` has only been read, and so maps the kernel's zero page. Empty if that is unknown.
    virtual std::optional<uint64_t> zero_page_bytes(const Area& /*area*/, Range /*pages*/) const {
        return std::nullopt;
    }

    // Returns the bytes of a range that lies far from the last one read. Dereferencing the range would work
    // too, but may be slow. The result is valid until this worker's next call.
    virtual const char* peek(Range range) const { return system::pointer_to<const char>(range.begin); }

protected:
    ~Memory() = default;

    ScratchVector<Area> areas_;
    ScratchVector<Hidden> hidden_;
};

// From /proc/PID/pagemap. False if that cannot be read.
bool read_pagemap(int pagemap, Range pages, PageState* states, bool counts_files_pages = false);

// For Memory::zero_page_bytes. It needs Linux 6.7.
std::optional<uint64_t> scan_for_zero_pages(int pagemap, Range pages);
inline constexpr unsigned long pagemap_scan_request = 0xc0606610;
// False once the program has a seccomp filter that would kill for that request.
inline constinit bool may_scan_pagemap = true;

}  // namespace mi::scan
