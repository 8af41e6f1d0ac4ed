#include "libraries/described.h"

#include "libraries/catalog.h"
#include "support/error.h"
#include "support/text.h"
#include "symbols/elf/source_names.h"

namespace mi {
namespace {

// A template's name stands for all of its instances.
bool is_called(const Type& type, std::string_view name) {
    return !type.fields.empty() &&
           (type.name == name || type.alias == name || without_template_arguments(type.name) == name);
}

std::string members_of(const Type& type) {
    std::vector<std::string> names;
    for (const Field& field : type.fields) {
        if (field.kind == Field::Kind::member) names.push_back(field.name);
    }
    return names.empty() ? "" : "; it has " + joined(names, ", ");
}

}  // namespace

std::map<std::string, TypeId> read_stated_targets(const Description& description, Types& types) {
    std::map<std::string, TypeId> targets;
    for (const DescribedField& field : description.fields) {
        if (field.points_to.empty() || targets.contains(field.points_to)) continue;
        const std::vector<TypeId> found = types.named(field.points_to);
        targets[field.points_to] = found.empty() ? no_type : found.front();
    }
    return targets;
}

Described::Described(const Description& description, Types& types)
    : description_(description), types_(types), targets_(read_stated_targets(description, types)) {}

std::optional<LibraryType> Described::library_type(TypeId id) {
    const Type& type = types_[id];
    for (const DescribedType& described : description_.types) {
        if (!is_called(type, described.entry.names)) continue;
        used_.insert(&described);
        for (const MemberPath member : described.members) {
            if (!part_at(types_, id, member))
                throw Error("{}: {} has no {}{}", described.source, type.name, member, members_of(type));
        }
        if (auto fitted = fit_entry(types_, id, described.entry)) return fitted;
        throw Error(
            "{}: {} does not have that shape: a member is no pointer, or has another size than the element",
            described.source, type.name);
    }
    return std::nullopt;
}

const DescribedField* Described::field(TypeId holder, const Field& field) {
    const auto [known, is_new] = fields_.try_emplace(holder);
    if (is_new) {
        const Type& type = types_[holder];
        for (const DescribedField& described : description_.fields) {
            if (!is_called(type, described.holder)) continue;
            if (std::ranges::count(type.fields, described.name, &Field::name) == 0) {
                throw Error("{}: {} has no field {}{}", described.source, type.name, described.name,
                            members_of(type));
            }
            if (!described.points_to.empty() && target_of(described) == no_type)
                throw Error("{}: the program has no structure called {}", described.source,
                            described.points_to);
            used_.insert(&described);
            known->second.push_back(&described);
        }
    }
    const auto found = std::ranges::find(known->second, field.name, &DescribedField::name);
    return found != known->second.end() ? *found : nullptr;
}

TypeId Described::target_of(const DescribedField& field) const {
    return field.points_to.empty() ? no_type : targets_.at(field.points_to);
}

bool Described::states_strengths() const {
    return std::ranges::any_of(description_.fields, [](const DescribedField& field) {
        return field.strength != DescribedField::Strength::unstated;
    });
}

std::vector<std::string> Described::unused() const {
    std::vector<std::string> sentences;
    const auto tell = [&](const auto& described, std::string_view type) {
        if (!used_.contains(&described)) {
            sentences.push_back(fmt::format("{} has no effect: no reference lies in a type called {}.",
                                            described.source, type));
        }
    };
    for (const DescribedType& type : description_.types) tell(type, type.entry.names);
    for (const DescribedField& field : description_.fields) tell(field, field.holder);
    return sentences;
}

}  // namespace mi
