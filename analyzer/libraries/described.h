// A user's description, laid over the types of one program.
#pragma once

#include <set>
#include <unordered_map>

#include "libraries/description.h"

namespace mi {

// The types that fields are said to point at, by name. No request records that they were read, so this must
// come first for all types to get the same ids again.
std::map<std::string, TypeId> read_stated_targets(const Description& description, Types& types);

class Described {
public:
    // Both must outlive this.
    Described(const Description& description, Types& types);

    // These throw an Error if the description names a member that the type lacks.
    std::optional<LibraryType> library_type(TypeId type);
    const DescribedField* field(TypeId holder, const Field& field);

    // no_type unless it is stated.
    TypeId target_of(const DescribedField& field) const;
    bool states_strengths() const;

    // A sentence for each part of the description that no type has matched.
    std::vector<std::string> unused() const;

private:
    const Description& description_;
    Types& types_;
    std::map<std::string, TypeId> targets_;
    std::unordered_map<TypeId, std::vector<const DescribedField*>> fields_;
    std::set<const void*> used_;
};

}  // namespace mi
