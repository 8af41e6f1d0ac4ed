#include "outside/core_file/import.h"

#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include "outside/core_file/core_pages.h"

namespace mi::core_file {
namespace {

// The program's full name. The core's note has only the first 15 bytes, and the program may have changed
// those.
std::string program_of(const CoreFile& core, const replica::Subject& subject) {
    for (const MappedFile& file : core.files) {
        const std::string_view name = system::base_name(file.path);
        if (file.range.contains(subject.auxiliary(AT_PHDR)) && name.starts_with(core.program))
            return std::string(name.substr(0, name.rfind(" (deleted)")));
    }
    return core.program;
}

// Imitates just enough of /proc/PID/maps for the scan to find io_uring and AIO rings in it.
std::string names_of_mappings(const CoreFile& core) {
    std::string names;
    for (const MappedFile& file : core.files) names += " " + file.path + "\n";
    return names;
}

}  // namespace

replica::Status import(replica::SnapshotOrder order, const std::string& name, const std::string& sysroot) {
    const system::File file(dup(STDIN_FILENO));
    CoreFile core;
    if (const std::string defect = read_core_file(file, core); !defect.empty())
        return replica::refuse("cannot read ", name, ": ", defect);

    replica::Subject subject;
    subject.name = "the process in " + name;
    subject.auxiliary_vector = core.auxiliary_vector;
    const CorePages pages(file, core, sysroot, subject);
    subject.source = &pages;
    if (subject.likely_defect.empty() && core.missing_bytes != 0) {
        subject.likely_defect = "the file is truncated by " + std::to_string(core.missing_bytes) +
                                " bytes, which held the data of libc or its loader. Raise `ulimit -c`, or "
                                "ProcessSizeMax and ExternalSizeMax in coredump.conf";
    } else if (subject.likely_defect.empty() && std::ranges::none_of(subject.areas, [](const Area& area) {
                   return !area.file && area.writable && area.anonymous != 0;
               })) {
        subject.likely_defect =
            "the file has none of its private memory; set bit 0 of /proc/PID/coredump_filter";
    }

    const std::string mappings = names_of_mappings(core);
    subject.process.id = core.process;
    subject.process.maps = mappings;
    for (const freeze::ThreadState& thread : core.threads) {
        subject.process.threads.push_back(thread);
        subject.process.names.push_back({thread.id, system::Text<16>(core.program)});
    }
    std::ranges::sort(subject.process.names, {}, &freeze::ThreadName::thread);
    order.pid = static_cast<uint32_t>(core.process);
    order.program = program_of(core, subject);

    const pid_t scanner = replica::start_scanner(subject, order);
    int status = 0;
    if (scanner < 0 || waitpid(scanner, &status, 0) != scanner)
        return replica::refuse("cannot start a process: ",
                               system::describe_error(scanner < 0 ? -scanner : errno));
    const replica::Status outcome = replica::status_of_reader(status, subject);
    if (outcome == replica::succeeded) replica::tell(control::reply_written);
    return outcome;
}

}  // namespace mi::core_file
