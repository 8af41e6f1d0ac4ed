// libdw reads no packages before 0.191, looks for .dwo files only where it chooses, and sees only the first
// of a file's type units. So split units are turned into ordinary ones here, in a private mapping.
//
// No entry may move, since entries refer to each other by offset. A unit's first entry still has to gain the
// attributes that say where its tables begin. Those get the form DW_FORM_implicit_const, whose value is in
// the abbreviation and takes no room in the entry. DW_AT_low_pc has no such form, and gets the 8 bytes of the
// unit's id.
#include "symbols/elf/split_file.h"

#include <algorithm>
#include <utility>

#include "support/error.h"

namespace mi {
namespace {

// Of fixed length, so that the value can be changed later. It has room for any offset.
std::string padded_leb128(uint64_t value) {
    std::string bytes;
    for (; bytes.size() < 6; value >>= 7) bytes += static_cast<char>(value | 0x80);
    return bytes + '\0';
}

std::string attribute_of_form(unsigned name, unsigned form) {
    std::string bytes;
    if (name >= 0x80) bytes += static_cast<char>(name | 0x80);
    return bytes + static_cast<char>(name >= 0x80 ? name >> 7 : name) + static_cast<char>(form);
}

std::string constant_attribute(unsigned name, uint64_t value) {
    return attribute_of_form(name, DW_FORM_implicit_const) + padded_leb128(value);
}

// GNU's form of split DWARF has offsets where DWARF 5 has indexes.
struct Shifts {
    uint64_t locations = 0, ranges = 0, lines = 0;
    uint8_t offset_size = 4;
    const char* end = nullptr;  // of the section
};

void shift_offsets_of(Dwarf_Die die, Shifts shifts) {
    const auto shift = [](Dwarf_Attribute* attribute, void* context) -> int {
        if (attribute->form != DW_FORM_sec_offset) return DWARF_CB_OK;
        const Shifts& by = *static_cast<const Shifts*>(context);
        const unsigned name = attribute->code;
        const uint64_t distance = name == DW_AT_ranges                                 ? by.ranges
                                  : name == DW_AT_location || name == DW_AT_frame_base ? by.locations
                                  : name == DW_AT_stmt_list                            ? by.lines
                                                                                       : 0;
        if (distance == 0 || by.end - reinterpret_cast<char*>(attribute->valp) < by.offset_size)
            return DWARF_CB_OK;
        uint64_t offset = 0;
        std::memcpy(&offset, attribute->valp, by.offset_size);
        offset += distance;
        std::memcpy(attribute->valp, &offset, by.offset_size);
        return DWARF_CB_OK;
    };
    dwarf_getattrs(&die, shift, &shifts, 0);
}

void shift_offsets_within(Dwarf_Die parent, const Shifts& shifts, int depth) {
    for_children(parent, [&](Dwarf_Die child) {
        shift_offsets_of(child, shifts);
        if (depth < deepest_nesting) shift_offsets_within(child, shifts, depth + 1);
    });
}

}  // namespace

struct SplitFile::Header {
    uint64_t version = 0;
    uint64_t offset_size = 4;
    bool is_type = false;
    uint64_t abbreviations = 0;
};

SplitFile::SplitFile(std::unique_ptr<ElfFile> file, const DwarfSections& binary)
    : file_(std::move(file)), sections_(*file_, DwarfSections::Kind::split) {
    const auto units = read_package_index(as_text(sections_["cu_index"])),
               type_units = read_package_index(as_text(sections_["tu_index"]));
    if (!units || !type_units) fail("its index");
    rewrite_units("info", *units, *type_units);
    rewrite_units("types", {}, *type_units);
    sections_.set_copy("abbrev", std::exchange(abbreviations_, {}));
    for (const char* name : {"addr", "ranges"}) sections_.set(name, binary[name]);
    find_units(sections_.open());
}

void SplitFile::fail(const char* part) const {
    throw Error("{} is damaged: {} cannot be read", file_->path(), part);
}

void SplitFile::rewrite_units(const char* section, const PackageIndex& units,
                              const PackageIndex& type_units) {
    const std::span<char> bytes = sections_[section];
    const bool is_package = !sections_["cu_index"].empty();
    for (uint64_t start = 0, end = 0; start < bytes.size(); start = end) {
        ByteReader reader(as_text(bytes), start);
        Header header;
        uint64_t length = reader.fixed(4);
        if (length == DWARF3_LENGTH_64_BIT) length = reader.fixed(header.offset_size = 8);
        if (reader.has_failed() || length > bytes.size() - reader.position()) fail("a unit");
        end = reader.position() + length;

        reader = ByteReader(as_text(bytes.first(end)), reader.position());
        header.version = reader.fixed(2);
        const uint64_t type_at = reader.position();
        header.is_type = header.version < 5 ? std::string_view(section) == "types"
                                            : (reader.fixed(2) & 0xff) == DW_UT_split_type;
        const uint64_t abbreviations_at = reader.position();
        header.abbreviations = reader.fixed(header.offset_size);
        if (header.version < 5) reader.fixed(1);
        const uint64_t id_at = reader.position();
        if (header.version >= 5 || header.is_type) reader.fixed(8);
        if (header.is_type) reader.fixed(header.offset_size);
        uint64_t entry_at = reader.position();
        reader.leb128();
        const PackageIndex& index = header.is_type ? type_units : units;
        if (reader.has_failed() || header.version < 2 || header.version > 5) fail("a unit");
        // It keeps one unit of many, and leaves out the lists of locations and ranges.
        if (is_package && header.version >= 5 && sections_["cu_index"][0] < 5)
            throw Error("{} was packed by a dwp that does not know DWARF 5, unlike llvm-dwp", file_->path());
        if (is_package && !index.contains(start)) fail("its index");

        const Contributions parts = is_package ? index.at(start) : Contributions();
        const uint64_t table = copy_abbreviations(header, parts);
        std::memcpy(&bytes[abbreviations_at], &table, header.offset_size);
        if (header.version >= 5) bytes[type_at] = header.is_type ? DW_UT_type : DW_UT_compile;
        if (header.version >= 5 && !header.is_type) {
            // The id leaves the header, and becomes the entry's first attribute.
            std::rotate(bytes.data() + id_at, bytes.data() + entry_at, bytes.data() + reader.position());
            entry_at = id_at;
        }
        parts_[&bytes[entry_at]] = parts;
    }
}

// Returns where the copy begins.
uint64_t SplitFile::copy_abbreviations(const Header& header, const Contributions& parts) {
    const uint64_t start = abbreviations_.size(), from = parts.abbreviations + header.abbreviations;
    if (header.is_type) {
        const auto [known, is_new] = type_tables_.try_emplace({from, parts.string_offsets}, start);
        if (!is_new) return known->second;
    }
    // In DWARF 5 each table has a header, which starts with its length.
    const uint64_t length_size = header.offset_size == 4 ? 4 : 12;
    std::string added = constant_attribute(
        DW_AT_str_offsets_base, parts.string_offsets + (header.version >= 5 ? length_size + 4 : 0));
    if (!header.is_type) added += constant_attribute(DW_AT_addr_base, 0);
    if (!header.is_type && header.version >= 5) {
        added += attribute_of_form(DW_AT_low_pc, DW_FORM_addr) +
                 constant_attribute(DW_AT_loclists_base, parts.locations + length_size + 8) +
                 constant_attribute(DW_AT_rnglists_base, parts.ranges + length_size + 8);
    }
    // This tells libdw that location lists have GNU's form.
    if (!header.is_type && header.version < 5) added += constant_attribute(DW_AT_GNU_dwo_id, 0);

    const std::string_view old = as_text(sections_["abbrev"]);
    ByteReader reader(old, from);
    uint64_t copied = from;
    const auto copy_up_to = [&](uint64_t end) {
        if (reader.has_failed()) fail(".debug_abbrev.dwo");
        abbreviations_ += old.substr(copied, end - copied);
        copied = reader.position();
    };
    while (reader.leb128() != 0) {
        const bool is_unit = reader.leb128() == (header.is_type ? DW_TAG_type_unit : DW_TAG_compile_unit);
        reader.fixed(1);
        copy_up_to(reader.position());
        if (is_unit) abbreviations_ += added;
        for (uint64_t name = 1, form = 0; name != 0 || form != 0;) {
            const uint64_t at = reader.position();
            name = reader.leb128();
            form = reader.leb128();
            if (form == DW_FORM_implicit_const) reader.leb128();
            if (!is_unit || name != DW_AT_GNU_dwo_id || form != DW_FORM_data8) continue;
            copy_up_to(at);
            abbreviations_ += attribute_of_form(DW_AT_low_pc, DW_FORM_addr);
        }
    }
    copy_up_to(reader.position());
    return start;
}

Contributions SplitFile::parts_of(Dwarf_Die unit) const {
    const auto found = parts_.find(unit.addr);
    if (found == parts_.end()) fail("a unit");
    return found->second;
}

void SplitFile::find_units(Dwarf* dwarf) {
    Dwarf_CU* unit = nullptr;
    Dwarf_Die die;
    Dwarf_Half version = 0;
    uint8_t type = 0;
    while (dwarf_get_units(dwarf, unit, &unit, &version, &type, &die, nullptr) == 0) {
        Shifts shifts{.lines = parts_of(die).lines};
        Dwarf_Attribute low;
        Dwarf_Addr id = 0;
        if (type == DW_UT_type) {
            dwarf_cu_info(unit, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, &shifts.offset_size);
            shifts.end = std::to_address(sections_[version < 5 ? "types" : "info"].end());
            shift_offsets_of(die, shifts);
            type_units_.push_back(die);
        } else if (dwarf_whatform(dwarf_attr(&die, DW_AT_low_pc, &low)) == DW_FORM_addr &&
                   dwarf_formaddr(&low, &id) == 0) {
            units_.emplace(id, die);
        }
    }
}

std::optional<Dwarf_Die> SplitFile::take_unit(uint64_t id, Dwarf_Die skeleton) {
    const auto found = units_.extract(id);
    if (found.empty()) return std::nullopt;
    Dwarf_Die unit = found.mapped();
    Dwarf_Attribute low, addresses;
    if (dwarf_attr(&unit, DW_AT_low_pc, &low) == nullptr ||
        dwarf_attr(&unit, DW_AT_addr_base, &addresses) == nullptr)
        return std::nullopt;

    Dwarf_Half version = 0;
    Shifts shifts{.locations = parts_of(unit).locations,
                  .ranges = number_of(skeleton, DW_AT_GNU_ranges_base).value_or(0),
                  .end = std::to_address(sections_["info"].end())};
    uint8_t address_size = 0;
    dwarf_cu_info(unit.cu, &version, nullptr, nullptr, nullptr, nullptr, &address_size, &shifts.offset_size);
    Dwarf_Addr base = 0;
    dwarf_lowpc(&skeleton, &base);
    std::memcpy(low.valp, &base, address_size);
    const uint64_t table =
        number_of(skeleton, version < 5 ? DW_AT_GNU_addr_base : DW_AT_addr_base).value_or(0);
    std::ranges::copy(padded_leb128(table), addresses.valp);
    if (version < 5 && shifts.locations + shifts.ranges > 0) shift_offsets_within(unit, shifts, 0);
    return unit;
}

}  // namespace mi
