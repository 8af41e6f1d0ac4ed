// File systems are looked up in mount tables, because statfs could wait for a file server that we have
// stopped.
#include "outside/attach/memory_files.h"

#include <filesystem>
#include <map>
#include <set>

#include "outside/attach/process_files.h"
#include "system/text.h"

namespace mi::attach {
namespace {

// Whether a file system is in memory, by the minor number of its device. Only those of major number 0 can be.
using Devices = std::map<uint64_t, bool>;

void add_mounts_of(pid_t id, Devices& devices) {
    const std::string mounts = read_proc(id, "mountinfo");
    for (std::string_view rest = mounts; !rest.empty();) {
        std::string_view line = system::take_until(rest, '\n');
        for (int skipped = 0; skipped < 2; skipped++) system::take_until(line, ' ');
        if (system::take_until(line, ':') == "0")
            devices[system::leading_number(line)] =
                line.find(" - tmpfs ") != line.npos || line.find(" - hugetlbfs ") != line.npos;
    }
}

// A descriptor may have been inherited from another mount namespace, or sent from there.
void add_mounts_of_all_namespaces(Devices& devices) {
    std::set<std::filesystem::path> namespaces;
    system::File::open("/proc", O_RDONLY | O_DIRECTORY).for_each_entry([&](std::string_view name) {
        const auto id = static_cast<pid_t>(system::leading_number(name));
        std::error_code gone;
        if (id != 0 && namespaces.insert(std::filesystem::read_symlink(proc_path(id, "ns/mnt"), gone)).second)
            add_mounts_of(id, devices);
    });
}

}  // namespace

void drop_files_on_disk(pid_t thread, freeze::FrozenProcess& process) {
    using freeze::MemoryFile;
    auto& files = process.memory_files;
    if (files.empty()) return;
    Devices devices;
    add_mounts_of(thread, devices);
    for (const MemoryFile& file : files) {
        if (file.path.view().starts_with("/memfd:")) devices.try_emplace(file.device, true);
    }
    if (std::ranges::any_of(files, [&](const MemoryFile& file) { return !devices.contains(file.device); }))
        add_mounts_of_all_namespaces(devices);
    const auto* end = std::remove_if(files.begin(), files.end(),
                                     [&](const MemoryFile& file) { return !devices[file.device]; });
    files.resize(end - files.begin());
}

}  // namespace mi::attach
