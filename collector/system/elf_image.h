// An ELF module as it lies in memory. Nothing here takes the loader's lock or allocates.
#pragma once

#include <link.h>

#include <optional>
#include <span>
#include <string_view>

#include "system/scratch.h"

namespace mi::system {

class ElfImage {
public:
    using Segment = ElfW(Phdr);

    // Empty if the module is not mapped, as in the middle of dlclose.
    static std::optional<ElfImage> of(const link_map& module);
    // Like of(), without searching the loaded modules. It looks for the ELF header at `likely_header`, and
    // then in the usual places.
    static std::optional<ElfImage> by_header(const link_map& module, uintptr_t likely_header);

    // Empty if there is no ELF header at that address.
    static std::optional<ElfImage> at(uintptr_t header, uintptr_t bias);

    uintptr_t bias() const { return bias_; }
    std::span<const Segment> segments() const { return segments_; }
    const Segment* find(uint32_t type) const;
    Range range(const Segment& segment) const {
        return {bias_ + segment.p_vaddr, bias_ + segment.p_vaddr + segment.p_memsz};
    }
    // The loaded segment that holds `address`, or null.
    const Segment* segment_at(uintptr_t address) const;
    // From the first loaded page to the last.
    Range extent() const;
    // Raw bytes; empty if there is none.
    std::string_view build_id() const;

private:
    ElfImage(uintptr_t bias, std::span<const Segment> segments) : bias_(bias), segments_(segments) {}

    uintptr_t bias_;
    std::span<const Segment> segments_;
};

// The module that holds `address`, or null.
const link_map* module_at(uintptr_t address);

const link_map& own_module();

// The executable: the head of the list of the program's modules.
const link_map& main_module();

// All modules in that list. Uses scratch memory, so it is only for the copy.
ScratchVector<const link_map*> list_modules();

}  // namespace mi::system
