// A process's files in /proc, and its memory.
#pragma once

#include <string>
#include <vector>

#include "scan/memory.h"
#include "system/file.h"

namespace mi::attach {

using system::Area;
using system::Range;

std::string proc_path(pid_t id, std::string_view name);
// Empty if it cannot be read. `id` may be a thread's.
std::string read_proc(pid_t id, std::string_view name);
std::string read_thread_file(pid_t thread, std::string_view name);
// The numbers in a folder such as "task" or "fd".
std::vector<int> list_proc(pid_t id, std::string_view folder);
// The order in which to stop threads: while the main one is stopped, those that run get its signals.
std::vector<pid_t> threads_with_main_last(pid_t process);

// They point into `maps`.
std::vector<Area> areas_in(std::string_view maps);

// False for a thread that has gone, is exiting, or is one of the kernel's io_uring workers.
bool runs_program_code(pid_t thread);
// The field of /proc/PID/stat with that number; see proc(5).
uint64_t stat_field(pid_t thread, int number);
struct Signals {
    system::SignalSet pending = 0, pending_for_process = 0;
    system::SignalSet blocked = 0;  // in a call that takes a mask, by that mask
};
Signals signals_of(pid_t thread);
// 0 if there is none.
pid_t tracer_of(pid_t thread);
// The id that the thread has in its own namespace.
pid_t inner_id(std::string_view status);

class ProcessMemory {
public:
    explicit ProcessMemory(pid_t thread);

    // 0 if it is open.
    int error() const { return memory_.is_open() ? pagemap_.error() : memory_.error(); }

    // Pages that cannot be read become zeroes, and go to `on_lost`. False if the process has ended.
    bool read_pages(Range pages, char* bytes, void (*on_lost)(uintptr_t page)) const;
    bool read_page_states(const Area& area, Range pages, scan::PageState* states) const;
    std::optional<uint64_t> zero_page_bytes(Range pages) const {
        return scan::scan_for_zero_pages(pagemap_.descriptor(), pages);
    }

    bool read(uintptr_t address, void* bytes, size_t size) const;
    // Only where the program itself could write.
    bool write_data(uintptr_t address, const void* bytes, size_t size) const;
    // As a debugger writes a breakpoint.
    bool write_code(uintptr_t address, const void* bytes, size_t size) const;

private:
    pid_t thread_;
    system::File memory_, pagemap_;
};

}  // namespace mi::attach
