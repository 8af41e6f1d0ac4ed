#include "outside/attach/process_files.h"

#include <sys/uio.h>

#include <algorithm>
#include <cstring>

#include "system/text.h"

namespace mi::attach {

using system::call;

std::string proc_path(pid_t id, std::string_view name) {
    return "/proc/" + std::to_string(id) + "/" + std::string(name);
}

std::string read_proc(pid_t id, std::string_view name) {
    const system::File file = system::File::open(proc_path(id, name).c_str());
    std::string text;
    char buffer[16 << 10];
    for (size_t got = sizeof buffer; got == sizeof buffer; text.append(buffer, got))
        got = file.read(buffer).size();
    return text;
}

// Goes through task/TID, since some files directly under /proc/TID describe the whole process.
std::string read_thread_file(pid_t thread, std::string_view name) {
    return read_proc(thread, "task/" + std::to_string(thread) + "/" + std::string(name));
}

std::vector<int> list_proc(pid_t id, std::string_view folder) {
    std::vector<int> numbers;
    system::File::open(proc_path(id, folder).c_str(), O_RDONLY | O_DIRECTORY)
        .for_each_entry([&numbers](std::string_view name) {
            if (!name.starts_with('.')) numbers.push_back(static_cast<int>(system::leading_number(name)));
        });
    return numbers;
}

std::vector<pid_t> threads_with_main_last(pid_t process) {
    std::vector<pid_t> threads = list_proc(process, "task");
    std::stable_partition(threads.begin(), threads.end(),
                          [process](pid_t thread) { return thread != process; });
    return threads;
}

std::vector<Area> areas_in(std::string_view maps) {
    std::vector<Area> areas;
    while (const auto area = system::take_area(maps)) {
        // A list that is read while the process runs can repeat an area.
        const bool is_next = areas.empty() || areas.back().range.end <= area->range.begin;
        if (is_next && area->range.begin >> system::address_bits == 0) areas.push_back(*area);
    }
    return areas;
}

uint64_t stat_field(pid_t thread, int number) {
    const std::string text = read_thread_file(thread, "stat");
    if (text.empty()) return UINT64_MAX;
    std::string_view fields = std::string_view(text).substr(text.rfind(')') + 2);
    for (int field = 3; field < number; field++) system::take_until(fields, ' ');
    return system::leading_number(fields);
}

bool runs_program_code(pid_t thread) {
    constexpr int flags = 9;
    constexpr uint64_t exiting = 0x4, io_worker = 0x10;  // PF_* in linux/sched.h
    return (stat_field(thread, flags) & (exiting | io_worker)) == 0;
}

Signals signals_of(pid_t thread) {
    const std::string status = read_thread_file(thread, "status");
    const auto set = [&](const char* name) {
        return system::leading_number(system::status_field(status, name), 16);
    };
    return {set("SigPnd"), set("ShdPnd"), set("SigBlk")};
}

pid_t tracer_of(pid_t thread) {
    return static_cast<pid_t>(
        system::leading_number(system::status_field(read_thread_file(thread, "status"), "TracerPid")));
}

pid_t inner_id(std::string_view status) {
    std::string_view ids = system::status_field(status, "NSpid");
    if (ids.empty()) ids = system::status_field(status, "Pid");
    return static_cast<pid_t>(system::leading_number(ids.substr(ids.rfind('\t') + 1)));
}

ProcessMemory::ProcessMemory(pid_t thread)
    : thread_(thread),
      memory_(system::File::open(proc_path(thread, "mem").c_str(), O_RDWR)),
      pagemap_(system::File::open(proc_path(thread, "pagemap").c_str())) {}

// process_vm_readv would pin the pages. Since Linux 5.19 that duplicates each one that is shared after a
// fork, so reading the copy would double the process's memory.
bool ProcessMemory::read_pages(Range pages, char* bytes, void (*on_lost)(uintptr_t page)) const {
    for (size_t done = 0; done < pages.size();) {
        long got =
            call(SYS_pread64, memory_.descriptor(), bytes + done, pages.size() - done, pages.begin + done);
        if (got == 0) return false;
        if (got < 0) {
            got = system::page_size;
            memset(bytes + done, 0, got);
            on_lost(pages.begin + done);
        }
        done += got;
    }
    return true;
}

bool ProcessMemory::read_page_states(const Area& area, Range pages, scan::PageState* states) const {
    return scan::read_pagemap(pagemap_.descriptor(), pages, states, area.shared);
}

bool ProcessMemory::read(uintptr_t address, void* bytes, size_t size) const {
    return call(SYS_pread64, memory_.descriptor(), bytes, size, address) == static_cast<long>(size);
}

bool ProcessMemory::write_data(uintptr_t address, const void* bytes, size_t size) const {
    const iovec local{const_cast<void*>(bytes), size}, remote{system::pointer_to(address), size};
    return call(SYS_process_vm_writev, thread_, &local, 1, &remote, 1, 0) == static_cast<long>(size);
}

bool ProcessMemory::write_code(uintptr_t address, const void* bytes, size_t size) const {
    return call(SYS_pwrite64, memory_.descriptor(), bytes, size, address) == static_cast<long>(size);
}

}  // namespace mi::attach
