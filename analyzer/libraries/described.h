// Applies a user's --types file (see description.h) to the types of one program.
#pragma once

#include <set>
#include <unordered_map>

#include "libraries/description.h"

namespace mi {

// Looks up the types that the description's `points_to` keys name. These lookups are not among the
// TypeRequests that the cache replays, so they must be made before all others for each type to get the same
// id again.
std::map<std::string, TypeId> read_stated_targets(const Description& description, Types& types);

class Described {
public:
    // Both must outlive this.
    Described(const Description& description, Types& types);

    // These throw an Error if the description names a member that the type lacks.
    std::optional<LibraryType> library_type(TypeId type);
    const DescribedField* field(TypeId holder, const Field& field);

    // The type that the field is said to point at, or no_type if the description names none.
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
