#include "outside/core_file/core_pages.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <set>

#include "scan/faults.h"
#include "scan/mapped_files.h"

namespace mi::core_file {
namespace {

using system::page_size;

template <class T>
const T* find_at(const std::vector<T>& sorted, uintptr_t address) {
    const auto found =
        std::ranges::upper_bound(sorted, address, {}, [](const T& each) { return each.range.end; });
    return found != sorted.end() && found->range.contains(address) ? &*found : nullptr;
}

// A path in a core could name a pipe or a device.
system::File open_regular(const std::string& path) {
    struct stat facts {};
    if (stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return system::File();
    return system::File::open(path.c_str());
}

bool is_elf(const system::File& file, uint64_t offset) {
    char magic[SELFMAG] = {};
    return read_at(file, offset, magic, sizeof magic) && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

std::string_view without_deleted_mark(std::string_view path) {
    constexpr std::string_view mark = " (deleted)";
    return path.substr(0, path.size() - (path.ends_with(mark) ? mark.size() : 0));
}

bool is_shared_memory(std::string_view path) {
    return std::ranges::any_of(
        std::initializer_list<std::string_view>{"/dev/zero", "/SYSV", "/dev/shm/", "/memfd:"},
        [path](std::string_view start) { return path.starts_with(start); });
}

}  // namespace

CorePages::CorePages(const system::File& file, const CoreFile& core, const std::string& sysroot,
                     replica::Subject& subject)
    : file_(file), core_(core) {
    open_modules(sysroot, subject);
    add_areas(subject);
}

// Compares the first page, which has the headers and the build id. A core includes that page of each ELF
// file.
bool CorePages::is_same_file(const MappedFile& header, const system::File& on_disk) const {
    const Segment* segment = find_at(core_.segments, header.range.begin);
    if (segment == nullptr || segment->range.begin != header.range.begin || segment->present == 0 ||
        segment->writable)
        return is_elf(on_disk, 0);
    char in_core[page_size] = {}, in_file[page_size] = {};
    read_at(file_, segment->offset, in_core, page_size);
    read_at(on_disk, 0, in_file, page_size);
    // Stripping a file changes where its header says that its sections are.
    constexpr size_t skipped = sizeof(Elf64_Ehdr);
    return on_disk.is_open() && memcmp(in_core + skipped, in_file + skipped, page_size - skipped) == 0;
}

void CorePages::open_modules(const std::string& sysroot, replica::Subject& subject) {
    std::set<std::string_view> in_several_parts;
    for (const MappedFile& each : core_.files) {
        if (each.offset != 0) in_several_parts.insert(each.path);
    }
    for (const MappedFile& each : core_.files) {
        if (each.offset != 0 || !in_several_parts.contains(each.path) || modules_.contains(each.path))
            continue;
        const std::string path = sysroot + std::string(without_deleted_mark(each.path));
        system::File on_disk = open_regular(path);
        const Segment* segment = find_at(core_.segments, each.range.begin);
        const bool is_dumped = segment != nullptr && segment->present != 0;
        if (!(is_dumped ? is_elf(file_, segment->offset) : is_elf(on_disk, 0))) continue;
        if (!is_same_file(each, on_disk)) {
            const std::string_view name = system::base_name(without_deleted_mark(each.path));
            subject.gaps.push_back({format::GapKind::missing_module, 0, name});
            if (name.starts_with("libc.so") || name.starts_with("ld-linux"))
                subject.likely_defect =
                    path + (on_disk.is_open() ? " is not the file that the process had" : " is missing") +
                    "; give the root directory that the process saw with --sysroot";
            on_disk = system::File();
        }
        modules_.emplace(each.path, std::move(on_disk));
    }
}

// Merges the segments with the list of mapped files, since gcore has no segments for the unchanged parts of
// files.
void CorePages::add_areas(replica::Subject& subject) {
    std::set<uintptr_t> borders;
    for (const Segment& each : core_.segments)
        borders.insert({each.range.begin, each.range.begin + each.present, each.range.begin + each.dumped,
                        each.range.end});
    for (const MappedFile& each : core_.files) borders.insert({each.range.begin, each.range.end});
    uintptr_t begin = 0;
    for (const uintptr_t end : borders) {
        const Segment* segment = find_at(core_.segments, begin);
        const MappedFile* mapped = find_at(core_.files, begin);
        if (segment != nullptr || mapped != nullptr) add_area({begin, end}, segment, mapped, subject);
        begin = end;
    }
}

void CorePages::add_area(Range range, const Segment* segment, const MappedFile* mapped,
                         replica::Subject& subject) {
    Area area;
    area.range = range;
    area.writable = segment != nullptr && segment->writable;
    const auto module = mapped != nullptr ? modules_.find(mapped->path) : modules_.end();
    if (mapped != nullptr) {
        area.file = true;
        area.name = mapped->path;
        area.offset = mapped->offset + (range.begin - mapped->range.begin);
        area.is_module = module != modules_.end();
        area.shared = !area.is_module && is_shared_memory(area.name);
        area.device = !area.is_module && scan::is_device_file(area);
    } else if (range.begin == subject.auxiliary(AT_SYSINFO_EHDR)) {
        area.name = "[vdso]";
        area.is_module = true;
    }

    const uint64_t into = segment != nullptr ? range.begin - segment->range.begin : 0;
    Backing& backing = backings_[range.begin];
    if (segment != nullptr && into < segment->present) {
        backing = {&file_, segment->offset + into};
        // A file's header and code can be in the core although the program never wrote to them.
        const bool is_unchanged =
            !area.writable && (area.is_module || area.file) && (area.offset == 0 || segment->executable);
        if (!is_unchanged && !area.device) find_written(area, backing);
    } else if (const bool is_cut = segment != nullptr && into < segment->dumped;
               !is_cut && area.is_module && area.file && module->second.is_open() && !area.writable) {
        backing = {&module->second, area.offset};
    } else if (area.is_module || (area.writable && !area.device)) {
        subject.hidden.push_back(range);
    }
    subject.areas.push_back(area);
}

void CorePages::find_written(Area& area, Backing& backing) const {
    constexpr uint64_t piece = 256 * page_size;
    std::vector<char> bytes(std::min(piece, area.range.size()));
    uint64_t written = 0;
    for (uint64_t done = 0; done < area.range.size(); done += piece) {
        // The kernel leaves holes for the pages that were never touched.
        const off_t data = lseek(file_.descriptor(), static_cast<off_t>(backing.offset + done), SEEK_DATA);
        if (data < 0 && errno == ENXIO) break;
        if (data >= 0) done = std::max(done, system::page_down(data - backing.offset));
        if (done >= area.range.size()) break;
        const uint64_t size = std::min(piece, area.range.size() - done);
        if (!read_at(file_, backing.offset + done, bytes.data(), size)) break;
        for (uint64_t at = 0; at < size; at += page_size) {
            if (bytes[at] == 0 && memcmp(&bytes[at], &bytes[at + 1], page_size - 1) == 0) continue;
            backing.is_written.resize((done + at) / page_size + 1);
            backing.is_written.back() = true;
            written += page_size;
        }
    }
    if (!area.shared) area.anonymous = written;
}

void CorePages::read(const Area& area, Range pages, char* bytes) const {
    const Backing& backing = backings_.find(area.range.begin)->second;
    const bool is_in_core = backing.file == &file_;
    // A module's last page may lie past the end of its file.
    if (!is_in_core) memset(bytes, 0, pages.size());
    if (backing.file == nullptr ||
        read_at(*backing.file, backing.offset + (pages.begin - area.range.begin), bytes, pages.size()) ||
        !is_in_core)
        return;
    memset(bytes, 0, pages.size());
    for (uintptr_t page = pages.begin; page < pages.end; page += page_size) scan::note_lost(page);
}

void CorePages::read_page_states(const Area& area, Range pages, scan::PageState* states) const {
    const std::vector<bool>& is_written = backings_.find(area.range.begin)->second.is_written;
    for (size_t page = (pages.begin - area.range.begin) / page_size, end = page + pages.size() / page_size;
         page < end; page++)
        *states++ =
            page < is_written.size() && is_written[page] ? scan::PageState::resident : scan::PageState::empty;
}

}  // namespace mi::core_file
