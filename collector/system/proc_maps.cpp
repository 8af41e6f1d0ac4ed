#include "system/proc_maps.h"

#include "system/text.h"

namespace mi::system {
namespace {

void read_detail(std::string_view line, Area& area) {
    const std::string_view field = take_until(line, ':');
    const auto has_flag = [line](std::string_view flag) { return line.find(flag) != std::string_view::npos; };
    if (field == "Anonymous") {
        area.anonymous = leading_number(line) * 1024;
    } else if (field == "Swap") {
        area.swapped = leading_number(line) * 1024;
    } else if (field == "VmFlags") {
        area.device = has_flag(" io") || has_flag(" pf");
        area.huge_tlb = has_flag(" ht");
        area.wiped_on_fork = has_flag(" wf");
        area.left_out_of_forks = has_flag(" dc");
        area.has_userfaultfd = has_flag(" um") || has_flag(" uw") || has_flag(" ui");
        area.droppable = has_flag(" dp");
    }
}

}  // namespace

std::optional<Area> take_area(std::string_view& text) {
    std::string_view line = take_until(text, '\n');
    Area area;
    area.range.begin = leading_number(take_until(line, '-'), 16);
    area.range.end = leading_number(take_until(line, ' '), 16);
    const std::string_view permissions = take_until(line, ' ');
    if (permissions.size() != 4) return std::nullopt;
    area.writable = permissions[1] == 'w';
    area.executable = permissions[2] == 'x';
    area.shared = permissions[3] == 's';
    area.offset = leading_number(take_until(line, ' '), 16);
    const std::string_view device = take_until(line, ' ');
    area.file = device != "00:00";
    area.inode = leading_number(take_until(line, ' '));
    skip_blanks(line);
    area.name = line;

    // Details start with a capital letter, areas with a lower-case hexadecimal digit.
    while (!text.empty() && text.front() >= 'A' && text.front() <= 'Z')
        read_detail(take_until(text, '\n'), area);
    return area;
}

std::string_view status_field(std::string_view status, std::string_view field) {
    while (!status.empty()) {
        std::string_view line = take_until(status, '\n');
        if (take_until(line, ':') != field) continue;
        skip_blanks(line);
        return line;
    }
    return {};
}

uint64_t status_bytes(std::string_view status, std::string_view field) {
    return leading_number(status_field(status, field)) * 1024;
}

}  // namespace mi::system
