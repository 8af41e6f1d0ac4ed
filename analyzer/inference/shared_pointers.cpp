#include "inference/shared_pointers.h"

namespace mi {
namespace {

bool leads_to_control_block(const References& references, const Typing& typing, Edge edge) {
    const Node target = references.target[edge];
    return target < typing.is_control_block.size() && typing.is_control_block[target] &&
           references.into[edge] == 0;
}

// False for what an aliasing pointer points at.
bool controls(const References& references, const Typing& typing, Node control_block, Node object) {
    if (typing.view(control_block).role != View::Role::support) return object == control_block;
    const auto targets = references.target.span().subspan(
        references.first[control_block],
        references.first[control_block + 1] - references.first[control_block]);
    return object < typing.view_of.size() && std::ranges::count(targets, object) > 0;
}

void count_one_more(uint8_t& count) { count += count < UINT8_MAX ? 1 : 0; }

}  // namespace

bool starts_shared_pointer(const References& references, const Typing& typing, Node source, Edge edge) {
    return edge >= references.first[source] && edge + 1 < references.first[source + 1] &&
           leads_to_control_block(references, typing, edge + 1) &&
           references.from[edge] + word_size == references.from[edge + 1];
}

bool is_part_of_shared_pointer(const References& references, const Typing& typing, Node source, Edge edge) {
    return starts_shared_pointer(references, typing, source, edge) ||
           (edge > 0 && starts_shared_pointer(references, typing, source, edge - 1));
}

// An aliasing shared_ptr may point outside the heap, so its second word can stand alone.
bool may_share(const References& references, const Typing& typing, Node source, Edge edge) {
    const Node target = references.target[edge];
    return target >= typing.has_shared_ptr.size() || !typing.has_shared_ptr[target] ||
           starts_shared_pointer(references, typing, source, edge) ||
           leads_to_control_block(references, typing, edge);
}

UseCounts::UseCounts(const LinkedSnapshot& snapshot)
    : snapshot_(snapshot), sure_(snapshot.is_from_outside() ? snapshot.block_count() : 0) {}

void UseCounts::note_sure(Node control_block, bool is_weak) {
    if (!sure_.empty()) count_one_more(is_weak ? sure_[control_block].weak : sure_[control_block].strong);
}

std::optional<bool> UseCounts::has_expired(Node block) const {
    const auto counts = snapshot_.counts_in(block);
    return counts ? std::optional(counts->strong == 0) : std::nullopt;
}

std::optional<std::pair<Hold, Hold>> UseCounts::holds_of_pairs(Node control_block,
                                                               uint32_t candidates) const {
    const auto counts = snapshot_.counts_in(control_block);
    if (!counts) return std::nullopt;
    const bool lacks_strong = sure_[control_block].strong < counts->strong,
               lacks_weak = sure_[control_block].weak < counts->weak;
    if (!lacks_strong)
        return lacks_weak ? std::pair(Hold::weak, Hold::weak_counts)
                          : std::pair(Hold::leftover, Hold::leftover);
    if (lacks_weak || candidates > counts->strong || candidates == UINT8_MAX) return std::nullopt;
    return std::pair(Hold::shared, Hold::counts);
}

void UseCounts::label_untyped_pairs(Typing& typing) const {
    if (sure_.empty() || typing.is_control_block.count() == 0) return;
    const References& references = snapshot_.references;
    const auto for_pairs = [&](Node end, auto visit) {
        for (Node source = 0; source < end; source++) {
            for (Edge edge = references.first[source]; edge < references.first[source + 1]; edge++) {
                if (starts_shared_pointer(references, typing, source, edge))
                    visit(edge, references.target[edge + 1], typing.view(source).is_text());
            }
        }
    };
    // A pair in a buffer of bytes is the likeliest to be old, so it counts only where the others are too few.
    std::vector<uint8_t> all_candidates(sure_.size()), likely_candidates(sure_.size());
    for_pairs(references.first.size() - 1, [&](Edge edge, Node control_block, bool is_in_text) {
        const Hold hold = typing.labels[edge + 1].hold;
        if (hold != Hold::unknown && hold != Hold::counts) return;
        count_one_more(all_candidates[control_block]);
        if (!is_in_text) count_one_more(likely_candidates[control_block]);
    });
    for_pairs(snapshot_.block_count(), [&](Edge edge, Node control_block, bool is_in_text) {
        Label &first = typing.labels[edge], &second = typing.labels[edge + 1];
        if (first.hold != Hold::unknown || second.hold != Hold::unknown) return;
        const auto holds =
            holds_of_pairs(control_block, (is_in_text ? all_candidates : likely_candidates)[control_block]);
        if (!holds) return;
        const Node object = references.target[edge];
        const bool is_its_object = controls(references, typing, control_block, object);
        if (is_its_object) first.hold = holds->first;
        second.hold = holds->second;
        if (second.hold != Hold::counts) return;
        typing.has_sharers[control_block] = typing.has_shared_ptr[control_block] = true;
        if (is_its_object) typing.has_sharers[object] = true;
        if (is_its_object && typing.view(control_block).destroys_its_object)
            typing.has_shared_ptr[object] = true;
    });
    // A word that stands alone is old if the pairs account for every pointer.
    for (Node source = 0; source < snapshot_.block_count(); source++) {
        for (Edge edge = references.first[source]; edge < references.first[source + 1]; edge++) {
            if (typing.labels[edge].hold != Hold::unknown ||
                !leads_to_control_block(references, typing, edge) ||
                is_part_of_shared_pointer(references, typing, source, edge))
                continue;
            const Node control_block = references.target[edge];
            const auto counts = snapshot_.counts_in(control_block);
            if (counts && likely_candidates[control_block] >= counts->strong &&
                sure_[control_block].weak >= counts->weak)
                typing.labels[edge].hold = Hold::leftover;
        }
    }
}

}  // namespace mi
