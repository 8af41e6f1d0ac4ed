// A shared_ptr or weak_ptr is two words: one points at the object, and the next at the control block. That
// shape tells which words of untyped memory, such as a lambda's captures, can be one.
#pragma once

#include "inference/typing.h"

namespace mi {

// Whether `edge`, which need not be one of the source's, is the first of two words with that shape.
bool starts_shared_pointer(const References& references, const Typing& typing, Node source, Edge edge);
bool is_part_of_shared_pointer(const References& references, const Typing& typing, Node source, Edge edge);

// Whether the word may be one more owner of a block that has shared owners. Any may be, if the block counts
// its references itself.
bool may_share(const References& references, const Typing& typing, Node source, Edge edge);

// In a snapshot from outside, two untyped words with that shape may also be an old copy. A control block's
// counts tell what they are, once the typed pointers have been subtracted.
class UseCounts {
public:
    explicit UseCounts(const LinkedSnapshot& snapshot);

    // For a typed pointer that cannot be stale.
    void note_sure(Node control_block, bool is_weak);
    // Empty if the snapshot does not have the block's counts.
    std::optional<bool> has_expired(Node block) const;
    // Labels the untyped pairs of words as shared, weak or left over, where the counts settle that.
    void label_untyped_pairs(Typing& typing) const;

private:
    struct Seen {
        uint8_t strong = 0, weak = 0;  // each stops at its largest value
    };

    std::optional<std::pair<Hold, Hold>> holds_of_pairs(Node control_block, uint32_t candidates) const;

    const LinkedSnapshot& snapshot_;
    std::vector<Seen> sure_;  // by block; empty unless the snapshot is from outside
};

}  // namespace mi
