#pragma once

#include "heap/names.h"
#include "questions/common/answer.h"

namespace mi {

struct TreeRow {
    enum class Kind : uint8_t {
        holder,
        field,
        objects,
        rest
    };  // a rest stands for siblings that are not shown
    Kind kind = Kind::objects;
    uint32_t depth = 0;
    std::string name;
    Amount own;                       // the objects of this row
    Amount total;                     // with the rows below it, shown or not
    uint64_t mapped = 0;              // resident bytes of the mappings in `total`
    uint64_t objects = 0;             // blocks or mappings of this row
    std::optional<uint64_t> address;  // if that is 1
    bool are_pieces = false;          // of containers that take several blocks each
    std::string via = {};             // the field through which the row above leads to them
    bool is_name_cut = false;         // of a holder with many roots
};

struct Tree {
    std::vector<TreeRow> rows;     // in preorder
    bool weighs_mappings = false;  // whether they counted in the choice and order of rows
};

// The dominator tree below each holder, or below the selection, in at most `limit` rows.
Tree folded_tree(Heap& heap, Names& names, const std::optional<Bits>& selection, size_t limit);

void write_text(const Tree& tree, const Context& context, Screen& screen);
Json json_of(const Tree& tree);

}  // namespace mi
