// A mapping keeps its file open: a flock on the file stays locked, and an executable that was written through
// the mapping cannot be run. So before the program resumes, the copy replaces its mappings of the program's
// files, and keeps only the pages that the scan needs. Modules, which the loader opened for itself, and
// anonymous memory stay as they are.
#pragma once

#include "scan/page_states.h"
#include "system/scratch.h"

namespace mi::scan {

// Whether the kernel may be asked which pages of shared memory exist. systemd's filter for services has no
// mincore.
bool can_see_shared_pages();

// Whether the area is anonymous memory. The kernel backs some such areas with a file, but nobody can open or
// lock that.
bool is_anonymous(const Area& area);

// A device's memory holds no pointers, and reading it may have effects.
bool is_device_file(const Area& area);

class MappedFiles {
public:
    struct Replaced {
        Range range;
        Area area;     // as the program has it
        bool is_lost;  // the pages could not be kept
    };

    // At most `budget` bytes are copied, since the program waits for that. Without a pagemap, a file's cached
    // pages cannot be told from written ones.
    MappedFiles(PageStates& pages, bool has_pagemap, uint64_t budget)
        : pages_(pages), has_pagemap_(has_pagemap), budget_(budget) {}

    // For each of the program's areas that the copy has, by rising address.
    void let_go_of(const Area& area);

    const system::ScratchVector<Replaced>& replaced() const { return replaced_; }

private:
    bool is_kept(const Area& area);
    bool keep_pages(Area& area);
    bool copy_pages(Area& area, uint64_t bytes);

    PageStates& pages_;
    bool has_pagemap_;
    uint64_t budget_;
    Area last_module_;
    system::ScratchVector<Replaced> replaced_;
};

}  // namespace mi::scan
