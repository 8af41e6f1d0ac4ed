// The text of /proc/PID/maps and /proc/PID/smaps, as proc(5) describes it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "system/range.h"

namespace mi::system {

// One of the kernel's virtual memory areas.
struct Area {
    Range range;
    bool writable = false;
    bool executable = false;
    bool shared = false;
    bool file = false;
    uint64_t offset = 0, inode = 0;
    std::string_view name;
    // Set in the copy once it has replaced the file mapping with private memory.
    bool is_detached = false;
    // Set in mi-scan for a module's areas, where the scan also needs the pages that come from the file.
    bool is_module = false;

    // Only from smaps:
    uint64_t anonymous = 0;  // resident bytes that no file backs
    uint64_t swapped = 0;
    bool device = false;  // reading it may have effects
    bool huge_tlb = false;
    bool wiped_on_fork = false;
    bool left_out_of_forks = false;
    bool has_userfaultfd = false;
    bool droppable = false;  // the kernel may zero it at any time
};

// Removes the first area from `text`.
std::optional<Area> take_area(std::string_view& text);

// What follows "FIELD:" in /proc/PID/status or /proc/meminfo; empty if there is no such line.
std::string_view status_field(std::string_view status, std::string_view field);

// The value of a line such as "RssAnon:  1234 kB", in bytes.
uint64_t status_bytes(std::string_view status, std::string_view field);

}  // namespace mi::system
