#include "inference/alternatives.h"

namespace mi {
namespace {

using Choice = Field::Choice;

std::optional<Alternative> variant_of_enum(Types& types, const Type& type, const MemoryImage& image,
                                           uint64_t address) {
    const auto tag = std::ranges::find(type.fields, Choice::is_tag, &Field::choice);
    const uint64_t width = types[tag->type].size;
    const auto value = image.number_at(address + tag->offset, width);
    if (!value) return std::nullopt;
    // A negative tag may be stated with more bits than it has.
    const uint64_t mask = UINT64_MAX >> (64 - 8 * width);
    auto variant = std::ranges::find_if(type.fields, [&](const Field& field) {
        return field.choice == Choice::with_tag && (field.tag & mask) == *value;
    });
    if (variant == type.fields.end())
        variant = std::ranges::find(type.fields, Choice::otherwise, &Field::choice);
    if (variant == type.fields.end()) return std::nullopt;
    return Alternative{{variant->type, variant->offset}, &*variant};
}

}  // namespace

bool has_tag(const Type& type, const LibraryType& known) {
    return known.tagged || (type.kind == Type::Kind::alternatives &&
                            std::ranges::count(type.fields, Choice::is_tag, &Field::choice) > 0);
}

std::optional<Alternative> active_alternative(Types& types, const Type& type, const LibraryType& known,
                                              const MemoryImage& image, uint64_t address) {
    if (!known.tagged) return variant_of_enum(types, type, image, address);
    const Tagged& tagged = *known.tagged;
    const auto tag = image.number_at(address + tagged.tag.offset, tagged.tag.width);
    if (!tag) return std::nullopt;
    const uint64_t index = *tag - tagged.first_tag;
    return index < tagged.alternatives.size() ? Alternative{tagged.alternatives[index]} : Alternative{};
}

}  // namespace mi
