#include "ownership/rivals.h"

#include <map>
#include <numeric>
#include <utility>

#include "graph/components.h"
#include "graph/reachability.h"

namespace mi {
namespace {

enum class Rank : uint8_t { no_rival, presumed, guarded, slot, sure };

Rank rank_of(EdgeRule rule) {
    switch (rule) {
        case EdgeRule::presumed_local:
            return Rank::presumed;
        case EdgeRule::guarded_release:
            return Rank::guarded;
        case EdgeRule::released_from_slot:
            return Rank::slot;
        case EdgeRule::released:
        case EdgeRule::sole_owner:
        case EdgeRule::sharer:
        case EdgeRule::stated_owner:
            return Rank::sure;
        default:
            return Rank::no_rival;
    }
}

bool can_yield(Rank rank) { return rank != Rank::no_rival && rank != Rank::sure; }

class Rivals {
public:
    Rivals(const Graph& all, const Typing& typing, const Bits& is_counted, Reasons& reasons)
        : all_(all), typing_(typing), is_counted_(is_counted), reasons_(reasons) {
        for (const Reason& reason : reasons.list) ranks_.push_back(rank_of(reason.rule));
    }

    void run() {
        const auto is_seen_freed = [](const Reason& each) {
            return is_release(each.rule) && !each.function.empty();
        };
        if (std::ranges::any_of(reasons_.list, is_seen_freed)) drop_pointers_to_owners();
        const Bits contested = contested_blocks();
        if (contested.count() == 0) return;
        const std::vector<Rank> best = best_ranks(contested);
        std::map<Reasons::Id, Reasons::Id> outranked;
        for (Edge edge = 0; edge < all_.targets.size(); edge++) {
            if (!can_yield(rank(edge)) || rank(edge) >= best[all_.targets[edge]]) continue;
            const auto [entry, is_new] = outranked.try_emplace(reasons_.of_edge[edge]);
            if (is_new) {
                entry->second = reasons_.add(EdgeRule::outranked, std::string(reasons_[edge].function));
                ranks_.resize(reasons_.list.size());
            }
            reasons_.of_edge[edge] = entry->second;
        }
    }

private:
    Rank rank(Edge edge) const { return ranks_[reasons_.of_edge[edge]]; }

    bool is_counted(Node node) const { return node < is_counted_.size() && is_counted_[node]; }

    // By path: whether two freed references with that path point at the same block, which has no reference
    // count.
    Bits paths_that_share() const {
        Bits shares(typing_.paths.names().size());
        std::vector<PathId> last_path(all_.size());
        for (Edge edge = 0; edge < typing_.labels.size(); edge++) {
            const Node target = all_.targets[edge];
            const PathId path = typing_.labels[edge].path;
            if (path == 0 || !is_release(reasons_[edge].rule) || is_counted(target)) continue;
            if (std::exchange(last_path[target], path) == path) shares[path] = true;
        }
        return shares;
    }

    // Turns a possible back pointer into a borrow if it points at the top of its own ownership tree. Owners
    // further down need no check, since that tree keeps them anyway.
    void drop_pointers_to_owners() {
        const Bits shares = paths_that_share();
        const auto may_lead_back = [&](Edge edge) {
            return rank(edge) == Rank::guarded ||
                   (reasons_[edge].rule == EdgeRule::released && shares[typing_.label(edge).path]);
        };
        std::vector<Node> above(all_.size());
        std::iota(above.begin(), above.end(), 0);
        const auto top_of = [&above](Node node) {
            while (above[node] != node) node = above[node] = above[above[node]];
            return node;
        };
        for (Node source = 0; source < all_.size(); source++) {
            all_.for_edges_from(source, [&](Edge edge, Node target) {
                if (rank(edge) > Rank::guarded && !may_lead_back(edge) && above[target] == target)
                    above[target] = top_of(source);
            });
        }
        for (Node source = 0; source < all_.size(); source++) {
            all_.for_edges_from(source, [&](Edge edge, Node target) {
                if (may_lead_back(edge) && top_of(source) == target)
                    reasons_.of_edge[edge] = Reasons::plain(EdgeRule::back_to_owner);
            });
        }
    }

    // Those with two owners or more, of which one may yield.
    Bits contested_blocks() const {
        Bits has_doubtful_owner(all_.size()), has_owner(all_.size()), contested(all_.size());
        for (Edge edge = 0; edge < all_.targets.size(); edge++) {
            const Node target = all_.targets[edge];
            if (can_yield(rank(edge)) && !is_counted(target)) has_doubtful_owner[target] = true;
        }
        if (has_doubtful_owner.count() == 0) return contested;
        for (Edge edge = 0; edge < all_.targets.size(); edge++) {
            const Node target = all_.targets[edge];
            if (rank(edge) == Rank::no_rival || !has_doubtful_owner[target]) continue;
            contested[target] = has_owner[target];
            has_owner[target] = true;
        }
        return contested;
    }

    // The best rank among each contested block's owners. References from what the block itself surely owns
    // are left out, such as the last link of a circular list.
    std::vector<Rank> best_ranks(const Bits& contested) const {
        Bits is_unsure(all_.targets.size());
        for (Edge edge = 0; edge < is_unsure.size(); edge++) is_unsure[edge] = rank(edge) != Rank::sure;
        const Graph sure = all_.ignoring(is_unsure);
        const Components cycles = strong_components(sure, reachable(sure, members_of(contested)));
        std::vector<Rank> best(all_.size());
        for (Node source = 0; source < all_.size(); source++) {
            all_.for_edges_from(source, [&](Edge edge, Node target) {
                if (contested[target] && cycles.of[source] != cycles.of[target])
                    best[target] = std::max(best[target], rank(edge));
            });
        }
        return best;
    }

    const Graph& all_;
    const Typing& typing_;
    const Bits& is_counted_;
    Reasons& reasons_;
    std::vector<Rank> ranks_;  // by reason
};

}  // namespace

void rank_rival_owners(const Graph& all, const Typing& typing, const Bits& is_counted, Reasons& reasons) {
    Rivals(all, typing, is_counted, reasons).run();
}

}  // namespace mi
