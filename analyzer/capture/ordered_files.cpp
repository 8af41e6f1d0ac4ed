#include "capture/ordered_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "snapshot/reader.h"

namespace mi {

bool is_piped(const std::string& file) {
    return std::ranges::any_of(files_in(file), [](const std::string& part) {
        std::error_code unreadable;
        return part == "-" || !std::filesystem::is_regular_file(part, unreadable);
    });
}

OrderedFiles::Entry OrderedFiles::look_into(const std::string& file) {
    Entry entry{file, {}, {}, {}};
    const auto add = [&entry](const Process& process) {
        entry.runs.push_back(process.run);
        // Only the library counts a process's snapshots.
        entry.numbers.push_back(process.is_from_outside() ? process.time_ms : process.number);
    };
    if (is_piped(file)) {
        entry.piped = std::make_unique<SnapshotFile>(read_snapshot(file));
        for (const JoinedProcess& each : entry.piped->processes) add(each.process);
    } else {
        for (const std::string& part : files_in(file)) add(peek_process(part));
    }
    return entry;
}

OrderedFiles::OrderedFiles(const std::vector<std::string>& files) {
    for (const std::string& file : files) {
        Entry entry = look_into(file);
        const auto twin = std::ranges::find_if(entries_, [&](const Entry& other) {
            return other.runs == entry.runs && other.numbers == entry.numbers;
        });
        if (twin == entries_.end()) {
            entries_.push_back(std::move(entry));
        } else {
            notes_.push_back(
                file == twin->file
                    ? file + " is given twice, and counts once."
                    : fmt::format("{} is the same snapshot as {}, and counts once.", file, twin->file));
        }
    }
    if (is_one_run() && !std::ranges::is_sorted(entries_, {}, &Entry::numbers)) {
        std::ranges::sort(entries_, {}, &Entry::numbers);
        notes_.emplace_back("The snapshots were put in the order in which they were taken.");
    }
}

bool OrderedFiles::is_one_run() const {
    return std::ranges::all_of(entries_,
                               [this](const Entry& entry) { return entry.runs == entries_[0].runs; });
}

}  // namespace mi
