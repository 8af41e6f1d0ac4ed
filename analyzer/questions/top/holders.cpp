#include "questions/top/holders.h"

#include "questions/common/ranking.h"
#include "support/text.h"
#include "symbols/elf/plumbing.h"

namespace mi {

bool is_run_times_own(Heap& heap, uint32_t holder) {
    return std::ranges::all_of(roots_of(heap, holder, SIZE_MAX), [&](Node node) {
        const Root& root = heap.root(node);
        const bool is_variable =
            root.kind == Root::Kind::global || root.kind == Root::Kind::thread_local_variable;
        return is_variable ? is_runtime_module(heap.snapshot().modules[root.owner].path)
                           : root.kind == Root::Kind::loader || root.kind == Root::Kind::emergency_pool;
    });
}

TopHolders top_holders(Heap& heap, Names& names, const Bits& objects, size_t limit, size_t most_roots) {
    const Holders& holders = heap.holders();
    const auto holder_of = [&](Node object) { return objects[object] ? holders.of[object] : none; };
    std::vector<Amount> held(holders.roots.size());
    std::vector<uint64_t> mapped(held.size());
    TopHolders top;
    for (Node object = 0; object < heap.first_root(); object++) {
        const uint32_t holder = holder_of(object);
        if (holder == none) continue;
        if (heap.is_block(object)) {
            held[holder] += heap.amount(object);
        } else {
            mapped[holder] += heap.mapped_bytes(object);
        }
    }
    for (const Amount& amount : held) top.total += amount;
    const auto holds_any = [&](uint32_t holder) { return held[holder].count + mapped[holder] > 0; };
    for (uint32_t holder = 0; holder < held.size(); holder++) top.row_count += holds_any(holder) ? 1 : 0;

    const std::vector<uint32_t> best = best_of(held.size(), limit, holds_any, [&](uint32_t holder) {
        return std::pair(held[holder].size, mapped[holder]);
    });
    std::vector<std::vector<Part>> contents = composition_of(heap, names, best, holder_of);
    for (const uint32_t holder : best) {
        HolderRow row{holder,
                      holder_name(heap, names, holder),
                      {},
                      root_count_of(heap, holder),
                      held[holder],
                      mapped[holder],
                      std::move(contents[top.rows.size()])};
        for (const Node root : roots_of(heap, holder, most_roots)) row.roots.push_back(names.root_name(root));
        top.rows.push_back(std::move(row));
    }
    top.mapped = heap.mapped_bytes(objects);
    if (top.mapped > 0) {
        const auto most = std::ranges::max_element(mapped);
        top.most_mapped = *most;
        top.most_mapped_holder = holder_name(heap, names, most - mapped.begin());
        top.most_mapped_id = most - mapped.begin();
    }
    return top;
}

}  // namespace mi
