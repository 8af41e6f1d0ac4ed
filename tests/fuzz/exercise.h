#pragma once

#include <stdexcept>

#include "heap/selectors.h"
#include "questions/common/json.h"
#include "questions/common/phrases.h"
#include "questions/questions.h"
#include "snapshot/reader.h"
#include "support/error.h"

namespace mi {

inline void require(bool holds, const char* what) {
    if (!holds) throw std::logic_error(what);
}

// Asks every question of a file. False if the reader refuses it; throws if the answers disagree.
inline bool exercise(const std::string& path) {
    std::unique_ptr<Heap> opened;
    try {
        // The paths in the file must not lead to real ones.
        opened = analysed(read_snapshot(path, 1), {{{}, "/dev/null/"}, false, {}, ContentsUse::shown});
    } catch (const Error&) {
        return false;
    }
    Heap& heap = *opened;
    Names names(heap);
    const Context context{path, {}, find_caveats(heap)};
    const auto render = [&context](const auto& answer) {
        Screen screen({.width = 40, .colour = true});
        write_text(answer, context, screen);
        json_text(with_caveats(json_of(answer), context.caveats));
        return answer;
    };

    constexpr size_t limit = 5;
    const Summary summary = render(summarize(heap, names, limit));
    require(summary.holders.total == summary.live, "the holders add up to the live heap");
    const Leaks leaks = render(find_leaks(heap, names, limit));
    require(leaks.total.size + leaks.possible.total.size == summary.unreachable.size + summary.doubted.size,
            "the islands add up");
    render(find_cycles(heap, names, limit));
    render(find_tiers(heap, names, std::nullopt, limit));
    render(find_waste(heap, names, limit));
    render(review_history(heap, names, limit));
    Amount in_tree;
    for (const TreeRow& row : render(folded_tree(heap, names, std::nullopt, limit)).rows) {
        if (row.depth == 0) in_tree += row.total;
    }
    require(in_tree == summary.live, "the tree adds up to the live heap");
    for (const Grouping grouping : {Grouping::object, Grouping::type, Grouping::site, Grouping::module,
                                    Grouping::kind, Grouping::tier}) {
        render(top(heap, names, Bits(heap.node_count(), true), grouping, limit));
    }
    for (Node node = 0; node < heap.node_count(); node += heap.node_count() / 4 + 1) {
        Bits selection(heap.node_count());
        selection[node] = true;
        const Size size = render(size_of(heap, names, selection));
        require(size.retained.size == heap.retained_sizes()[node], "dropping a node frees what it dominates");
        const Why reasons = render(why(heap, names, selection, limit));
        require(reasons.paths.empty() != heap.is_live(node), "exactly the live nodes have a path");
        render(find_tiers(heap, names, selection, limit));
        render(show(heap, names, selection, limit));
        render(folded_tree(heap, names, selection, limit));
    }
    for (const View& view : heap.typing().views) {
        try {
            render(layout_of(heap, names, view.name));
        } catch (const Error&) {
            continue;  // it has no layout
        }
    }
    for (const char* selector :
         {"root:*a*", "type:*c*", "site:*+0x1*", "module:lib*", "root:g_orders[1].item"}) {
        try {
            select_nodes(heap, names, {selector});
        } catch (const Error&) {
            continue;  // it matches nothing
        }
    }
    return true;
}

}  // namespace mi
