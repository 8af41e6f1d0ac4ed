// Types the blocks that only a void* or a pointer to a base leads to, such as a callback's user data. A call
// that allocates a constant size is assumed to create one type, so such a block gets the type that the call's
// other blocks are known to have:
//
//     void *data = malloc(sizeof(struct job));    and somewhere, a `struct job *` to one of these
//
// A call's blocks stay untyped if the known ones disagree.
#include "inference/walk.h"

namespace mi {
namespace {

using Role = View::Role;

struct Poll {
    ViewId view = 0;
    uint32_t typed = 0, untyped = 0;
    bool is_certain = false, is_disputed = false;
};

// One dangling pointer must not name a thousand blocks.
bool is_convincing(const Poll& poll) {
    constexpr uint64_t most_untyped_for_one = 16;
    return poll.is_certain || poll.untyped <= poll.typed * most_untyped_for_one;
}

}  // namespace

bool TypeWalk::type_by_sites() {
    const auto may_gain_type = [this](Node block) {
        return !views_[typing_.view_of[block]].is_typed() && views_.sized_site_of(block) != 0;
    };
    Node first = 0;
    while (first < block_count_ && !may_gain_type(first)) first++;
    if (first == block_count_) return false;

    std::vector<Poll> polls;
    const auto poll_of = [&](Node block) -> Poll& {
        const uint32_t site = views_.sized_site_of(block);
        if (site >= polls.size()) polls.resize(site + 1);
        return polls[site];
    };
    std::vector<Node> untyped;
    for (Node block = 0; block < block_count_; block++) {
        Poll& poll = poll_of(block);
        const ViewId id = typing_.view_of[block];
        if (views_[id].is_typed()) {
            poll.is_disputed |= poll.view != 0 && poll.view != id;
            poll.is_certain |= certainty_[block] == Certainty::certain;
            poll.view = id;
            poll.typed++;
        } else if (views_.sized_site_of(block) != 0) {
            poll.untyped++;
            untyped.push_back(block);
        }
    }
    for (const Node block : doubts_.disputed) poll_of(block).is_disputed = true;
    for (const Pointer& text : byte_pointers_)
        poll_of(text.block).is_disputed |= certainty_[text.block] == Certainty::untyped;

    // A block that cannot be one shows that the call makes other things too.
    std::erase_if(untyped, [&](Node block) {
        Poll& poll = poll_of(block);
        const View &view = views_[poll.view], &start = views_[typing_.view_of[block]];
        if (view.role != Role::object || view.offset != 0 || types_[view.type].fields.empty()) return true;
        poll.is_disputed |= snapshot_.class_of(block) != 0 || !has_room_for_references(block, view.type, 0) ||
                            (start.role == Role::prefix && !slots_.starts_with(view.type, start.type));
        return false;
    });
    bool has_typed = false;
    for (const Node block : untyped) {
        const Poll& poll = poll_of(block);
        if (poll.is_disputed || !(is_convincing(poll) || Words(snapshot_.references, block).size() > 0))
            continue;
        set_view(block, poll.view, Certainty::guessed_from_pointer);
        has_typed = true;
    }
    return has_typed;
}

}  // namespace mi
