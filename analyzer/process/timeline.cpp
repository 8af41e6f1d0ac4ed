#include "process/timeline.h"

#include <algorithm>
#include <filesystem>

#include "snapshot/block_scanner.h"
#include "snapshot/element.h"
#include "snapshot/reader.h"
#include "support/error.h"

namespace mi {

Process peek_process(const std::string& path) {
    try {
        Input input(path);
        BlockScanner scanner(input);
        scanner.root_tag();
        Block block;
        pugi::xml_document document;
        if (scanner.next(block) && document.load_buffer(block.text.data(), block.text.size())) {
            const Element process(document.first_child());
            return {.program = process.text("program"),
                    .run = process.hex_digits("run"),
                    .trigger = process.text("trigger"),
                    .pid = process.number("pid"),
                    .number = process.number("number"),
                    .epoch = process.number("epoch"),
                    .time_ms = process.number("time"),
                    .label = process.has("label") ? process.text("label") : ""};
        }
    } catch (const Error&) {
        return read_snapshot(path).process;  // which explains what is wrong
    }
    return read_snapshot(path).process;
}

Timeline::Timeline(const std::vector<std::string>& files) {
    for (const std::string& file : files) {
        Entry entry{file, {}, {}};
        std::error_code unreadable;
        if (file != "-" && std::filesystem::is_regular_file(file, unreadable)) {
            entry.process = peek_process(file);
        } else {
            entry.piped = std::make_unique<Snapshot>(read_snapshot(file));
            entry.process = entry.piped->process;
        }
        const auto twin = std::ranges::find_if(entries_, [&](const Entry& other) {
            return other.process.run == entry.process.run && other.process.number == entry.process.number;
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
    const auto number = [](const Entry& entry) { return entry.process.number; };
    if (is_one_run() && !std::ranges::is_sorted(entries_, {}, number)) {
        std::ranges::sort(entries_, {}, number);
        notes_.emplace_back("The snapshots were put in the order in which they were taken.");
    }
}

bool Timeline::is_one_run() const {
    return std::ranges::all_of(entries_,
                               [this](const Entry& entry) { return entry.process.run == process(0).run; });
}

}  // namespace mi
