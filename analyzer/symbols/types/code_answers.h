// What reading machine code has told. The keys name nothing but modules and places in their files, so the
// answers hold for every snapshot with the same modules.
#pragma once

#include <map>

#include "symbols/types/releases.h"

namespace mi {

struct CodeQuestion {
    uint64_t module = 0;
    uint64_t place = 0;   // a type's DWARF entry, or a vtable's address
    uint64_t method = 0;  // the offset of the vtable's pointer, and the slot

    // NOLINTNEXTLINE(modernize-use-nullptr): it takes the comparison with 0 for one with a pointer
    auto operator<=>(const CodeQuestion&) const = default;
};

template <class Answer>
struct CodeAnswer {
    Answer answer{};
    uint64_t steps = 0;
    bool is_late = false;  // it had only the few steps that a question gets once the budget is spent
};

struct CodeAnswers {
    template <class Answer>
    using Map = std::map<CodeQuestion, CodeAnswer<Answer>>;

    Map<Releases> of_types, of_methods;
    Map<uint64_t> class_sizes;
    uint64_t steps = 0;  // that finding them has taken
};

}  // namespace mi
