// The memory of a process in a core file. A core leaves out the code and constants of modules, so those come
// from their files. It does not say which pages were resident; those that are not all zeroes count as such.
#pragma once

#include <map>

#include "outside/core_file/core_file.h"
#include "outside/replica/subject.h"

namespace mi::core_file {

using system::Area;

class CorePages final : public replica::PageSource {
public:
    // Fills in the subject's areas, and what it lacks. Modules' files are looked for under `sysroot`.
    CorePages(const system::File& file, const CoreFile& core, const std::string& sysroot,
              replica::Subject& subject);

    void read(const Area& area, Range pages, char* bytes) const override;
    void read_page_states(const Area& area, Range pages, scan::PageState* states) const override;

private:
    // Where an area's bytes are.
    struct Backing {
        const system::File* file = nullptr;  // null if they are zeroes, or missing
        uint64_t offset = 0;
        std::vector<bool> is_written = {};  // by page; empty if none is
    };

    void open_modules(const std::string& sysroot, replica::Subject& subject);
    bool is_same_file(const MappedFile& header, const system::File& on_disk) const;
    void add_areas(replica::Subject& subject);
    void add_area(Range range, const Segment* segment, const MappedFile* mapped, replica::Subject& subject);
    void find_written(Area& area, Backing& backing) const;

    const system::File& file_;
    const CoreFile& core_;
    std::map<std::string, system::File> modules_;  // by path; not open if the file is missing or another
    std::map<uintptr_t, Backing> backings_;        // by the start of their area
};

}  // namespace mi::core_file
