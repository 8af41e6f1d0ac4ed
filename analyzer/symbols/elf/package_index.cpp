#include "symbols/elf/package_index.h"

#include <dwarf.h>

#include <array>
#include <vector>

namespace mi {

std::optional<PackageIndex> read_package_index(std::string_view section) {
    constexpr uint64_t gnu_version = 2, gnu_types = 2, header_size = 16, slot_size = 12;
    PackageIndex index;
    if (section.empty()) return index;
    ByteReader reader(section);
    const uint64_t version = reader.fixed(4), column_count = reader.fixed(4), unit_count = reader.fixed(4),
                   slot_count = reader.fixed(4);
    if (reader.has_failed() || (version != gnu_version && version != 5)) return std::nullopt;
    if (unit_count == 0) return index;
    if (column_count == 0 || column_count > DW_SECT_RNGLISTS) return std::nullopt;

    // The hash table is not needed, since each unit has its id too.
    reader = ByteReader(section, header_size + slot_count * slot_size);
    std::vector<uint64_t> columns(column_count);
    for (uint64_t& column : columns) column = reader.fixed(4);
    for (uint64_t unit = 0; unit < unit_count && !reader.has_failed(); unit++) {
        std::array<uint64_t, DW_SECT_RNGLISTS + 1> offsets{};
        for (const uint64_t column : columns) offsets[column < offsets.size() ? column : 0] = reader.fixed(4);
        index[offsets[DW_SECT_INFO] + offsets[gnu_types]] = {
            offsets[DW_SECT_ABBREV], offsets[DW_SECT_LINE], offsets[DW_SECT_LOCLISTS],
            offsets[DW_SECT_STR_OFFSETS], version == gnu_version ? 0 : offsets[DW_SECT_RNGLISTS]};
    }
    return reader.has_failed() ? std::nullopt : std::optional(std::move(index));
}

}  // namespace mi
