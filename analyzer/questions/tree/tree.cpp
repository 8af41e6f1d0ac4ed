// Of the folded dominator tree, the heaviest branches are shown, and the others are added up beside them, so
// that each row is its own objects plus the rows one level below.
#include "questions/tree/tree.h"

#include "questions/common/folding.h"
#include "questions/common/ranking.h"
#include "questions/top/holders.h"
#include "questions/top/top.h"
#include "support/text.h"

namespace mi {
namespace {

struct Branch {
    uint32_t objects = 0;
    Node last_object = none;
    Amount own;
    Amount total;
    uint64_t mapped = 0;
};

class TreeBuilder {
public:
    TreeBuilder(Heap& heap, Names& names) : heap_(heap), names_(names) {}

    void fold(const std::optional<Bits>& selection) {
        std::optional<Bits> selected_roots = selection;
        if (selection)
            selection->for_each(heap_.first_root(), [&](Node object) { (*selected_roots)[object] = false; });
        const Bits held = objects_to_rank(heap_, selected_roots);
        folding_ = fold_dominators(heap_, names_, [&](Node node) -> std::optional<uint32_t> {
            if (held[node]) return heap_.holders().of[node];
            return selection && (*selection)[node] ? std::optional(selected) : std::nullopt;
        });
        // The selected objects start at the top, beside the holders.
        top_ = paths_.size();
        branches_.resize(top_ + 1);
        for (Node object = 0; object < heap_.first_root(); object++) {
            if (folding_.path_of[object] != none) add(object, branches_[folding_.path_of[object]]);
        }
        for (KindPaths::Id id = top_; id-- > 0;) {
            branches_[parent_of(id)].total += branches_[id].total;
            branches_[parent_of(id)].mapped += branches_[id].mapped;
        }
    }

    Tree lay_out(size_t limit) {
        children_ = build_graph(branches_.size(), [&](auto add_edge) {
            for (KindPaths::Id id = 0; id < top_; id++) {
                if (is_row(id)) add_edge(parent_of(id), id);
            }
        });
        weighs_mappings_ = mappings_matter(branches_[top_].mapped, branches_[top_].total);
        choose_shown(limit);
        Tree tree{{}, weighs_mappings_};
        add_rows_below(top_, 0, tree.rows);
        return tree;
    }

private:
    static constexpr uint32_t selected = none - 1;

    bool is_row(KindPaths::Id id) const { return folding_.group[id] != selected; }
    KindPaths::Id parent_of(KindPaths::Id id) const {
        return folding_.is_start(id) || !is_row(paths_[id].parent) ? top_ : paths_[id].parent;
    }
    uint64_t weight_of(KindPaths::Id id) const {
        return branches_[id].total.size + (weighs_mappings_ ? branches_[id].mapped : 0);
    }

    void add(Node object, Branch& branch) {
        branch.objects++;
        branch.last_object = object;
        branch.own += heap_.amount(object);
        branch.total += heap_.amount(object);
        branch.mapped += heap_.mapped_bytes(object);
    }

    // A parent weighs at least as much as its child and has a lower number, so it is chosen first.
    void choose_shown(size_t limit) {
        shown_children_.resize(branches_.size());
        size_t rows = 0;
        for (const KindPaths::Id id : best_of(
                 paths_.size(), limit, [this](auto b) { return is_row(b); },
                 [this](auto b) { return weight_of(b); })) {
            const KindPaths::Id parent = parent_of(id);
            std::vector<KindPaths::Id>& siblings = shown_children_[parent];
            const bool had_rest = !siblings.empty(), has_rest = siblings.size() + 1 < child_count(parent);
            rows += 1 + (has_rest ? 1 : 0) - (had_rest ? 1 : 0);
            if (rows > limit && !shown_children_[top_].empty()) break;
            siblings.push_back(id);
        }
    }

    size_t child_count(KindPaths::Id id) const { return children_.first[id + 1] - children_.first[id]; }

    TreeRow row_of(KindPaths::Id id, uint32_t depth) {
        const Branch& branch = branches_[id];
        TreeRow row{TreeRow::Kind::objects,
                    depth,
                    folding_.name_of(id, names_),
                    branch.own,
                    branch.total,
                    branch.mapped,
                    branch.objects,
                    {}};
        row.via = folding_.via(id);
        if (folding_.is_field[id]) row.kind = TreeRow::Kind::field;
        if (folding_.is_start(id)) {
            row.kind = TreeRow::Kind::holder;
            row.name = holder_name(heap_, names_, folding_.group[id]);
            row.is_name_cut = root_count_of(heap_, folding_.group[id]) > most_named_roots;
        }
        if (branch.objects > 0) {
            const std::optional<Reach>& part = heap_.typing().view(branch.last_object).part;
            row.are_pieces = part && has_many_blocks(*part);
        }
        if (branch.objects == 1) row.address = heap_.snapshot().objects.address[branch.last_object];
        return row;
    }

    // As deep as KindPaths allows, whatever the heap's depth.
    void add_rows_below(KindPaths::Id parent, uint32_t depth, std::vector<TreeRow>& rows) {
        const std::vector<KindPaths::Id>& shown = shown_children_[parent];
        for (const KindPaths::Id id : shown) {
            rows.push_back(row_of(id, depth));
            add_rows_below(id, depth + 1, rows);
        }
        if (shown.empty() || shown.size() == child_count(parent)) return;
        TreeRow rest;
        rest.kind = TreeRow::Kind::rest;
        rest.depth = depth;
        rest.name = with_commas(child_count(parent) - shown.size()) + " more";
        std::vector<KindPaths::Id> sorted = shown;
        std::ranges::sort(sorted);
        children_.view().for_edges_from(parent, [&](Edge, KindPaths::Id id) {
            if (std::ranges::binary_search(sorted, id)) return;
            rest.total += branches_[id].total;
            rest.mapped += branches_[id].mapped;
            if (shown.size() + 1 == child_count(parent)) rest = row_of(id, depth);  // no longer than "1 more"
        });
        rows.push_back(rest);
    }

    Heap& heap_;
    Names& names_;
    Folding folding_;
    const KindPaths& paths_ = folding_.paths;
    KindPaths::Id top_ = 0;         // stands above all starts
    std::vector<Branch> branches_;  // by path
    bool weighs_mappings_ = false;
    OwnedGraph children_;
    std::vector<std::vector<KindPaths::Id>> shown_children_;
};

}  // namespace

Tree folded_tree(Heap& heap, Names& names, const std::optional<Bits>& selection, size_t limit) {
    TreeBuilder builder(heap, names);
    builder.fold(selection);
    return builder.lay_out(limit);
}

}  // namespace mi
