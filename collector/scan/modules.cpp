#include "scan/modules.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "system/other_process.h"
#include "system/regions.h"
#include "system/text.h"

namespace mi::scan {
namespace {

uint64_t checksum_of(const system::ElfImage& image) {
    uint64_t sum = 0;
    for (const auto& segment : image.segments()) {
        if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
        sum = XXH3_64bits_withSeed(system::pointer_to(image.range(segment).begin), segment.p_filesz, sum);
    }
    return sum;
}

// The kernel's name for the file is absolute, and follows it if it is moved.
std::string_view path_of(const LoadedModule& module, const AddressSpace& space) {
    // By its dynamic section, since some programs move their code to anonymous huge pages.
    const Area* area = space.area_at(system::address_of(module.map->l_ld));
    if (area != nullptr && area->name == "[vdso]") return area->name;
    if (area == nullptr || !area->file) return unwind::module_record(module.record).path;
    std::string_view path = area->name;
    constexpr std::string_view deleted = " (deleted)";
    if (path.ends_with(deleted)) path.remove_suffix(deleted.size());

    // The only byte that the kernel escapes.
    constexpr std::string_view newline = "\\012";
    static system::Path plain;
    plain.set("");
    for (size_t at = 0; (at = path.find(newline)) != std::string_view::npos;
         path.remove_prefix(at + newline.size())) {
        plain.add(std::string_view(path.data(), at), "\n");
    }
    return plain.add(path).view();
}

}  // namespace

Modules::Modules() {
    for (const link_map* map : system::list_modules()) {
        const auto image = system::ElfImage::of(*map);
        const auto record = image ? unwind::record_module(*map, *image) : std::nullopt;
        if (!record) continue;
        const bool is_profiler = system::other_process == nullptr && map == &system::own_module();
        loaded_.push_back({image->extent(), map, *image, *record, is_profiler});
        id_of(*record);
        for (const auto& segment : image->segments()) {
            const Range range = image->range(segment);
            if (segment.p_type != PT_LOAD) continue;
            system::claim_region({{system::page_down(range.begin), system::page_up(range.end)},
                                  is_profiler ? system::Owner::profiler : system::Owner::module});
        }
    }
    std::ranges::sort(loaded_, {}, [](const LoadedModule& module) { return module.range.begin; });
}

const LoadedModule* Modules::at(uintptr_t address) const {
    const LoadedModule* module = system::find_by_address(loaded_, address);
    return module != nullptr && module->image.segment_at(address) != nullptr ? module : nullptr;
}

uint32_t Modules::id_of(unwind::ModuleId record) {
    if (ids_plus_one_[record] == 0) {
        listed_.push_back(record);
        ids_plus_one_[record] = listed_.size();
    }
    return ids_plus_one_[record] - 1;
}

void Modules::write(format::SnapshotWriter& writer, const AddressSpace& space) const {
    for (const unwind::ModuleId id : listed_) {
        const unwind::Module& record = unwind::module_record(id);
        format::ModuleRecord entry{record.path, record.bias, record.build_id, std::nullopt, false, true};
        const LoadedModule* module = system::find_by_address(loaded_, record.extent.begin);
        if (module != nullptr && module->record == id) {
            entry.path = path_of(*module, space);
            if (record.build_id.empty()) entry.checksum = checksum_of(module->image);
            entry.main = module->map->l_prev == nullptr;
            entry.unloaded = false;
        }
        writer.module(entry);
    }
}

}  // namespace mi::scan
