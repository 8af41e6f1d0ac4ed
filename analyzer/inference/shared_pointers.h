// A shared_ptr is two words: one points at the object, and the next at the control block. That shape tells
// which words of untyped memory, such as a lambda's captures, can be one.
#pragma once

#include "ownership/resolver.h"

namespace mi {

class SharedPointerShapes {
public:
    // `graph` must outlive this.
    explicit SharedPointerShapes(const TypedGraph& graph);

    // Whether the reference is one of two words that have the shape.
    bool is_part_of_one(Node source, Edge edge) const;
    // Whether the reference may be one more owner of a block that has shared owners. Any may be, if the block
    // counts its references itself.
    bool may_share(Node source, Edge edge) const;

private:
    bool leads_to_control_block(Edge edge) const;
    bool starts_one(Node source, Edge edge) const;

    const TypedGraph& graph_;
    Bits is_control_block_, has_control_block_;  // by node
};

}  // namespace mi
