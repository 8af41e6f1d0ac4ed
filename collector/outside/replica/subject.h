// The "subject" is the process that mi-scan reads: one that has not loaded libmi.so, either running or in a
// core file. This is what the scan needs to know about it.
#pragma once

#include <string>
#include <vector>

#include "format/records.h"
#include "freeze/frozen_process.h"
#include "scan/memory.h"

namespace mi::replica {

using system::Area;
using system::Range;

// Workers may call at the same time, from a signal handler, so nothing here may allocate.
class PageSource {
public:
    // Whole pages of one area. Those that hold nothing become zeroes, and so do those that cannot be read,
    // which go to scan::note_lost.
    virtual void read(const Area& area, Range pages, char* bytes) const = 0;
    // A part of one page, if that is quicker than reading the whole page. Otherwise returns false.
    virtual bool read_part(const Area& /*area*/, Range /*part*/, char* /*bytes*/) const { return false; }
    virtual void read_page_states(const Area& area, Range pages, scan::PageState* states) const = 0;
    virtual std::optional<uint64_t> zero_page_bytes(const Area& /*area*/, Range /*pages*/) const {
        return std::nullopt;
    }

protected:
    ~PageSource() = default;
};

struct Subject {
    std::string name;  // for messages: "process 4711"
    freeze::FrozenProcess process;
    std::vector<Area> areas;    // by rising address
    std::vector<Range> hidden;  // those of them whose contents are missing
    std::string auxiliary_vector;
    const PageSource* source = nullptr;
    std::vector<format::GapRecord> gaps;
    bool has_kernels_words = false;  // epoll's data and the timers' values
    bool may_handle_faults = true;   // and so may have signal stacks
    std::string likely_defect;       // why libc's data is missing, if it is

    // An entry of the auxiliary vector, or 0; see getauxval(3).
    uintptr_t auxiliary(uintptr_t type) const;
};

// Sets Area::is_module where a file has an executable mapping, and for the vDSO.
void mark_modules(std::vector<Area>& areas);

}  // namespace mi::replica
