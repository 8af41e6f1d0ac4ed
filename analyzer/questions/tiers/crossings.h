// The references that lead from one tier or process to another, by field.
#pragma once

#include "heap/names.h"

namespace mi {

class Crossings {
public:
    struct Field {
        std::string name;  // Type.field, or a root's name
        std::string from, to;
        std::vector<Node> sources;  // one for each reference
        std::vector<Edge> edges;    // without those whose target is missing
    };

    Crossings(const Heap& heap, Names& names);

    const std::vector<Field>& fields() const { return fields_; }
    // The node's tier, or else its process's name if several are joined.
    std::string side_of(Node node) const;

    // What a runtime's search for islands follows: the owning references, in islands too.
    Graph followed() const { return heap_.all_references().ignoring(not_followed_); }
    // The same, without the crossings of one field, or of all.
    Bits cut_at(const Field& field) const;
    Bits cut_at_all() const;

private:
    bool crosses(Node source, Node target) const;
    Field& field_of(Node source, Label label, const std::string& to);

    const Heap& heap_;
    Names& names_;
    Bits not_followed_;
    std::vector<Field> fields_;
    std::map<std::tuple<KindId, PathId, std::string, std::string>, size_t> known_;
};

}  // namespace mi
