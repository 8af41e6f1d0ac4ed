// Decides between several owning pointers that claim the same block. This happens because a slot that is no
// longer in use keeps its pointer, and the block may since have been freed and allocated again.
#include "graph/components.h"
#include "inference/walk.h"

namespace mi {
namespace {

using Role = View::Role;

// The blocks that a container owns undisputed, and their allocation stacks.
struct Holdings {
    std::unordered_set<StackId> stacks;
    uint32_t count = 0;
    uint32_t contested = 0;  // further blocks, which another container claims too
};

}  // namespace

TypeWalk::Claim TypeWalk::claim_of(const Place& place) const {
    const Handle& handle = *place.slot.handle;
    if (!place.slot.doubtful || handle.is_pool) return sure;
    if (place.is_local) return {Claim::Kind::yielding, none, place.edge(), false};
    if (handle.may_not_own) return yielding;
    return {Claim::Kind::contending, place.container != none ? place.container : block_count_, place.edge(),
            handle.is_moved_by_copy};
}

// Claims sole ownership of the block, and returns whether the claim stands. If the block has a sure owner, a
// claim that may be stale is taken to be stale.
bool TypeWalk::claim(Node block, ViewId view, Claim strength) {
    const Handle* handle = views_.handle_of(view);
    if (handle != nullptr && handle->is_shared) return share(block, view, strength);
    const bool contends = strength.kind == Claim::Kind::contending;
    if (contends && has_sure_sharer_[block]) return false;
    if (contends && contenders_.empty()) contenders_.assign(block_count_, none);
    if (typing_.has_sole_owner[block] && !take_from_local(block, strength)) {
        if (!contends) return strength.kind == Claim::Kind::sure;
        // All variables share one container number, block_count_, but may still be each other's rivals.
        const bool is_rival = contenders_[block] != none && (contenders_[block] != strength.container ||
                                                             strength.container == block_count_);
        // A block that is visited again, as something more exact, repeats its claims.
        if (is_rival && !typing_.labels[strength.edge].owns()) rivals_.emplace_back(block, strength);
        return is_rival;
    }
    typing_.has_sole_owner[block] = true;
    if (contends) contenders_[block] = strength.container;
    if (strength.kind == Claim::Kind::yielding && strength.edge != none)
        claims_of_locals_[block] = strength.edge;
    if (view != 0 && view != typing_.view_of[block])
        set_view(block, view, Certainty::certain, may_have_leftovers(view));
    return true;
}

// Overrides a local variable's claim on the block: a local keeps its bytes after its value is moved to the
// heap.
bool TypeWalk::take_from_local(Node block, Claim strength) {
    const auto local =
        strength.kind != Claim::Kind::yielding ? claims_of_locals_.find(block) : claims_of_locals_.end();
    if (local == claims_of_locals_.end()) return false;
    typing_.labels[local->second].hold = Hold::pointer;
    claims_of_locals_.erase(local);
    return true;
}

bool TypeWalk::share(Node block, ViewId view, Claim strength) {
    if (typing_.has_sole_owner[block] && strength.kind != Claim::Kind::sure) return false;
    if (!typing_.has_sharers[block] || !views_[typing_.view_of[block]].is_part())
        set_view(block, view, Certainty::certain, may_have_leftovers(view));
    typing_.has_sharers[block] = true;
    return true;
}

// Where the library does not keep an end pointer, elements past the end may be left over.
bool TypeWalk::may_have_leftovers(ViewId view) const {
    const Handle* handle = views_.handle_of(view);
    return handle != nullptr && views_[view].role == Role::buffer && !handle->is_outer_level &&
           (!handle->others[0] || !has_length(handle->part));
}

// Drops a second claim on a block if it comes from something that the block itself owns. That is a stale
// pointer, not an ownership cycle.
void TypeWalk::drop_circular_claims() {
    Bits does_not_own(typing_.labels.size());
    for (Edge edge = 0; edge < typing_.labels.size(); edge++)
        does_not_own[edge] = !typing_.labels[edge].owns();
    const Graph all{snapshot_.references.first.span(), snapshot_.references.target.span()};
    const Components cycles = strong_components(all.ignoring(does_not_own));
    std::erase_if(rivals_, [&](const auto& rival) {
        const Edge edge = rival.second.edge;
        const bool is_circular =
            !does_not_own[edge] && cycles.of[all.source_of(edge)] == cycles.of[rival.first];
        if (is_circular) typing_.labels[edge].hold = Hold::pointer;
        return is_circular;
    });
}

// Decides which container owns a block that several claim. A reused block was allocated by the code that
// fills its new container. It therefore goes to the only container that has other blocks from the same stack,
// provided that each other claimant has many blocks and none from that stack. This does not work if a move
// leaves a copy behind, as in Rust, since the block then comes from the old container's code.
void TypeWalk::settle_contests() {
    constexpr uint32_t many = 16, small_share = 50;
    if (rivals_.empty()) return;
    drop_circular_claims();
    std::unordered_map<Node, std::set<Node>> claimants;  // by block
    std::unordered_map<Node, Holdings> holdings;         // by container
    std::unordered_set<Node> unsettled;
    for (const auto& [block, rival] : rivals_) {
        for (const Node container : {contenders_[block], rival.container}) {
            claimants[block].insert(container);
            holdings[container];
            if (rival.is_moved_by_copy || container == block_count_) unsettled.insert(block);
        }
    }
    for (Node block = 0; block < block_count_; block++) {
        const auto holder = contenders_[block] != none ? holdings.find(contenders_[block]) : holdings.end();
        if (holder == holdings.end() || claimants.contains(block)) continue;
        holder->second.stacks.insert(snapshot_.objects.stack[block]);
        holder->second.count++;
    }

    std::unordered_map<Node, Node> winners;  // by block
    for (const auto& [block, containers] : claimants) {
        std::vector<Node> possible;
        const auto has_stack = [&, stack = snapshot_.objects.stack[block]](Node container) {
            return holdings[container].stacks.contains(stack);
        };
        std::ranges::copy_if(containers, std::back_inserter(possible), [&](Node container) {
            return has_stack(container) || holdings[container].count < many;
        });
        if (possible.size() == 1 && has_stack(possible[0]) && !unsettled.contains(block)) {
            winners[block] = possible[0];
        } else {
            for (const Node container : containers) holdings[container].contested++;
        }
    }
    drop_losing_claims(winners);
    for (const auto& [container, held] : holdings) {
        if (container < block_count_ && held.contested >= many && held.contested * small_share >= held.count)
            typing_.contested.push_back(container);
    }
    std::ranges::sort(typing_.contested);
}

void TypeWalk::drop_losing_claims(const std::unordered_map<Node, Node>& winners) {
    if (winners.empty()) return;
    std::unordered_map<Edge, Node> containers;
    for (const auto& [block, rival] : rivals_) containers[rival.edge] = rival.container;
    for (Edge edge = 0; edge < typing_.labels.size(); edge++) {
        const auto winner =
            typing_.labels[edge].hold == Hold::owner ? winners.find(target_of(edge)) : winners.end();
        if (winner == winners.end()) continue;
        const auto rival = containers.find(edge);
        if ((rival != containers.end() ? rival->second : contenders_[target_of(edge)]) != winner->second)
            typing_.labels[edge].hold = Hold::pointer;
    }
    std::erase_if(typing_.contained_nodes, [&](const ContainedNode& contained) {
        const auto winner = winners.find(contained.node);
        return winner != winners.end() && winner->second != target_of(contained.beside);
    });
}

}  // namespace mi
