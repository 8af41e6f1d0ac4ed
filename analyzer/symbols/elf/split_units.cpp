#include "symbols/elf/split_units.h"

#include "support/error.h"
#include "support/text.h"

namespace mi {
namespace {

// No compiler puts this attribute on a unit.
constexpr unsigned hidden_id = DW_AT_GNU_odr_signature;

const char* file_name_in(Dwarf_Die skeleton) {
    const char* name = inherited_text(skeleton, DW_AT_dwo_name);
    return name != nullptr ? name : inherited_text(skeleton, DW_AT_GNU_dwo_name);
}

uint64_t id_of(Dwarf_Die skeleton) {
    uint64_t id = 0;
    dwarf_cu_info(skeleton.cu, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
    return number_of(skeleton, hidden_id).value_or(id);
}

}  // namespace

void SplitUnits::hide_skeletons(DwarfSections& binary) {
    // The two attributes in LEB128, and DW_FORM_data8. No tag or attribute has that form's number, so these
    // bytes mean nothing else.
    constexpr std::string_view id = "\xb1\x42\x07", hidden = "\x8f\x42\x07";
    static_assert(DW_AT_GNU_dwo_id == (0x42 << 7 | 0x31) && hidden_id == (0x42 << 7 | 0x0f));
    if (binary["addr"].empty() || as_text(binary["abbrev"]).find(id) == std::string_view::npos) return;
    std::string abbreviations(as_text(binary["abbrev"]));
    replace_all(abbreviations, id, hidden);
    binary.set_copy("abbrev", abbreviations);
}

bool SplitUnits::is_skeleton(Dwarf_Die unit) { return file_name_in(unit) != nullptr; }

SplitUnits::Candidate& SplitUnits::open(const std::string& path) {
    const auto [entry, is_new] = candidates_.try_emplace(path);
    Candidate& candidate = entry->second;
    if (!is_new) return candidate;
    std::unique_ptr<ElfFile> file = ElfFile::open(path, ElfFile::Access::patchable);
    candidate.problem = fault_of(path, file.get());
    try {
        if (file && candidate.problem.empty())
            candidate.file = std::make_unique<SplitFile>(std::move(file), binary_);
    } catch (const Error& error) {
        candidate.problem = error.what();
    }
    return candidate;
}

std::optional<Dwarf_Die> SplitUnits::find(Dwarf_Die skeleton) {
    const char* folder = inherited_text(skeleton, DW_AT_comp_dir);
    std::string recorded = file_name_in(skeleton), problem;
    if (folder != nullptr && !recorded.starts_with('/')) recorded = std::string(folder) + '/' + recorded;
    for (const std::string& path : search_.paths_for(recorded)) {
        Candidate& candidate = open(path);
        if (const auto unit =
                candidate.file ? candidate.file->take_unit(id_of(skeleton), skeleton) : std::nullopt) {
            if (!std::exchange(candidate.is_used, true))
                std::ranges::copy(candidate.file->type_units(), std::back_inserter(type_units_));
            skeletons_[unit->addr] = skeleton;
            return unit;
        }
        if (problem.empty() && !candidate.is_used)
            problem = candidate.file ? path + " is from another build" : candidate.problem;
    }
    problems_[skeleton.addr] = problem.empty() ? recorded + " is missing, and no .dwp file has it" : problem;
    return std::nullopt;
}

std::optional<Dwarf_Die> SplitUnits::content_of(Dwarf_Die skeleton) {
    const auto [entry, is_new] = contents_.try_emplace(skeleton.addr);
    if (is_new) entry->second = find(skeleton);
    return entry->second;
}

std::optional<Dwarf_Die> SplitUnits::skeleton_of(Dwarf_Die unit) const {
    const auto found = skeletons_.find(unit.addr);
    return found != skeletons_.end() ? std::optional(found->second) : std::nullopt;
}

std::vector<std::string> SplitUnits::paths_tried() const {
    std::vector<std::string> paths;
    paths.reserve(candidates_.size());
    for (const auto& [path, candidate] : candidates_) paths.push_back(path);
    return paths;
}

std::string SplitUnits::problem() const {
    if (problems_.empty()) return "";
    const std::string& first = problems_.begin()->second;
    return contents_.size() == 1 ? first
                                 : fmt::format("{} ({} of {} units cannot be read)", first,
                                               with_commas(problems_.size()), with_commas(contents_.size()));
}

}  // namespace mi
