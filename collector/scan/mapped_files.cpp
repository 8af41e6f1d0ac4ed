#include "scan/mapped_files.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>

#include "system/elf_image.h"
#include "system/file.h"
#include "system/seccomp.h"
#include "system/text.h"

namespace mi::scan {
namespace {

using system::call;

// Asking about each page of a larger mapping would keep the program waiting.
constexpr uint64_t largest_to_search = uint64_t{4} << 30;

bool try_mincore() {
    uint8_t state = 0;
    return call(SYS_mincore, system::page_down(system::address_of(&state)), system::page_size, &state) == 0;
}

// Keeps the kernel from merging the replacement with a neighbour, by a flag that no other area of the copy
// has.
void keep_apart(Range range) { call(SYS_madvise, range.begin, range.size(), MADV_DONTFORK); }

void drop_pages(Range range) {
    call(SYS_mmap, range.begin, range.size(), PROT_READ,
         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

// Maps the file again from a new read-only open, which has none of the program's locks and does not make the
// file busy.
bool map_again(const Area& area) {
    const system::File file =
        system::File::open(system::Path(area.name).c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
    struct stat status {};
    return call(SYS_fstat, file.descriptor(), &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_ino == area.inode &&
           !system::failed(call(SYS_mmap, area.range.begin, area.range.size(), PROT_READ,
                                MAP_SHARED | MAP_FIXED, file.descriptor(), area.offset));
}

}  // namespace

bool can_see_shared_pages() {
    static constinit std::optional<bool> can_see;
    if (!can_see) can_see = system::filter_allows(try_mincore);
    return *can_see;
}

bool is_anonymous(const Area& area) {
    return !area.file || area.name.starts_with("/dev/zero") || area.name.starts_with("/anon_hugepage") ||
           area.name.starts_with("[anon");
}

bool is_device_file(const Area& area) {
    const auto is_named = [&area](std::string_view start) { return area.name.starts_with(start); };
    if (is_anonymous(area) || is_named("/dev/shm/") || is_named("/dev/hugepages/") ||
        is_named("anon_inode:[io_uring]"))
        return false;
    return !is_named("/") || is_named("/dev/") || is_named("/sys/") || is_named("/proc/") ||
           is_named("/dmabuf:");
}

bool MappedFiles::is_kept(const Area& area) {
    if (is_anonymous(area)) return true;
    // A segment need not reach either end of its page.
    const bool is_module = system::module_at(area.range.begin) != nullptr ||
                           system::module_at(area.range.end - 1) != nullptr ||
                           (!area.shared && area.name == last_module_.name);
    if (is_module) last_module_ = area;
    return is_module;
}

void MappedFiles::let_go_of(const Area& area) {
    if (is_kept(area)) return;
    Replaced& each = replaced_.push_back({area.range, area, false});
    each.area.device = is_device_file(area);
    // Memory that has been written and then protected may hold pointers too.
    const bool may_be_written =
        area.writable || (!area.shared && has_pagemap_ && area.range.size() <= largest_to_search);
    const bool is_needed = may_be_written && !each.area.device;
    each.is_lost = is_needed && !keep_pages(each.area);
    if (!is_needed || each.is_lost) {
        drop_pages(area.range);
        each.area.is_detached = true;
    }
    keep_apart(area.range);
    pages_.forget();
}

bool MappedFiles::keep_pages(Area& area) {
    if ((area.shared || !has_pagemap_) && !can_see_shared_pages()) return false;
    if (area.shared && area.range.size() > budget_ && map_again(area)) return true;
    if (area.shared && area.range.size() > largest_to_search) return false;
    uint64_t bytes = 0;
    pages_.for_each_run(area, area.range, Pages::written, [&bytes](Range run) { bytes += run.size(); });
    return bytes <= budget_ && copy_pages(area, bytes);
}

bool MappedFiles::copy_pages(Area& area, uint64_t bytes) {
    const Range range = area.range;
    if (bytes == 0) {
        drop_pages(range);
    } else {
        auto* own = static_cast<char*>(system::map_pages(range.size()));
        if (own == nullptr) return false;
        // A huge page would make the file's holes look written.
        call(SYS_madvise, own, range.size(), MADV_NOHUGEPAGE);
        pages_.for_each_run(area, range, Pages::written, [&](Range run) {
            memcpy(own + (run.begin - range.begin), system::pointer_to(run.begin), run.size());
        });
        if (system::failed(call(SYS_mremap, own, range.size(), range.size(), MREMAP_MAYMOVE | MREMAP_FIXED,
                                range.begin)))
            return false;
    }
    budget_ -= bytes;
    area.is_detached = true;
    area.anonymous = area.shared ? 0 : bytes;
    return true;
}

}  // namespace mi::scan
