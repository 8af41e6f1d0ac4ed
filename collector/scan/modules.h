// The snapshot's modules: all that are loaded, and the unloaded ones that stacks pass through.
#pragma once

#include <optional>

#include "format/snapshot_writer.h"
#include "scan/address_space.h"
#include "system/elf_image.h"
#include "unwind/rule_cache.h"

namespace mi::scan {

struct LoadedModule {
    Range range;
    const link_map* map;
    system::ElfImage image;
    unwind::ModuleId record;
    bool is_profiler;
};

class Modules {
public:
    // Claims the modules' memory.
    Modules();

    // By rising address.
    const ScratchVector<LoadedModule>& loaded() const { return loaded_; }
    const LoadedModule* at(uintptr_t address) const;

    // The module's id in the snapshot. An unloaded module is listed only if this is called for it before
    // write().
    uint32_t id_of(unwind::ModuleId record);
    format::Place place_of(unwind::SiteId site) {
        return {id_of(unwind::site_record(site).module), unwind::site_record(site).offset};
    }

    void write(format::SnapshotWriter& writer, const AddressSpace& space) const;

private:
    ScratchVector<LoadedModule> loaded_;
    ScratchVector<unwind::ModuleId> listed_;
    uint32_t* ids_plus_one_ = system::scratch_array<uint32_t>(unwind::max_modules);
};

}  // namespace mi::scan
