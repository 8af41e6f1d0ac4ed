// The program's memory as the copy sees it. Three kinds of area are hidden, and read as zeroes: those that
// the program keeps from its children, shared memory if the kernel does not tell which of its pages exist,
// and mapped files whose pages could not be kept.
#pragma once

#include "freeze/frozen_process.h"
#include "scan/mapped_files.h"
#include "system/file.h"

namespace mi::scan {

class CopiedMemory final : public Memory {
public:
    // It calls `has_let_go` as soon as the copy holds none of the program's files; see MappedFiles.
    CopiedMemory(const freeze::FrozenProcess& process, uint64_t bytes_for_files, void (*has_let_go)());

    void read_page_states(const Area& area, Range pages, PageState* states) const override;
    std::optional<uint64_t> zero_page_bytes(const Area& /*area*/, Range pages) const override {
        return scan_for_zero_pages(pagemap_.descriptor(), pages);
    }

private:
    void read_areas(const MappedFiles& files);
    void find_hidden(std::string_view programs_maps, const MappedFiles& files);

    system::File pagemap_ = system::File::open("/proc/self/pagemap");
    bool sees_shared_pages_ = true;
};

}  // namespace mi::scan
