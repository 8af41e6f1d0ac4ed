// The newest snapshot is read first and kept, to give examples. Each older one is matched against the census
// of the one after it, and then dropped.
#include "questions/diff/diff.h"

#include "questions/common/holding_path.h"
#include "questions/common/ranking.h"
#include "questions/diff/growth_sentences.h"
#include "questions/diff/growth_tree.h"
#include "support/error.h"
#include "support/text.h"

namespace mi {
namespace {

Compared describe(const Heap& heap, const Census& census, Caveats& all) {
    const Snapshot& snapshot = heap.snapshot();
    const Caveats caveats = find_caveats(heap);
    if (!caveats.heap_visible) throw Error("{}: {}", snapshot.path, joined(caveats.notes, " "));
    all.has_stacks = all.has_stacks && caveats.has_stacks;
    all.heap_whole = all.heap_whole && caveats.heap_whole;
    all.leaks_complete = all.leaks_complete && caveats.leaks_complete;
    all.leaks_certain = all.leaks_certain && caveats.leaks_certain;
    if (!caveats.privacy.empty()) all.privacy = caveats.privacy;
    for (const std::string& note : caveats.notes) {
        const auto tells_it = [&](const std::string& known) { return known.ends_with(note); };
        if (std::ranges::none_of(all.notes, tells_it)) all.notes.push_back(snapshot.path + ": " + note);
    }
    const Bits everything(heap.node_count(), true);
    return {snapshot.path, snapshot.process, heap.amount(everything), census.leaked,
            heap.mapped_bytes(everything)};
}

// `history` is by snapshot.
DiffRow row_from(const std::vector<Census::Row>& history, const Diff& answer) {
    const Amount first = history.front().all, last = history.back().all;
    const uint64_t kept = answer.one_run ? history.front().lasting.count : std::min(first.count, last.count);
    DiffRow row;
    row.added = last.count - kept;
    row.freed = first.count - kept;
    row.delta = difference(last.size, first.size);
    uint64_t freed_bytes = 0;
    for (const Census::Row& state : history) {
        row.sizes.push_back(state.all.size);
        freed_bytes += state.freed_next.size;
    }
    if (history.size() > 2) row.trend = trend_of(row.sizes, freed_bytes);
    const uint64_t begin = answer.snapshots.front().process.time_ms,
                   end = answer.snapshots.back().process.time_ms;
    if (answer.one_run && end > begin)
        row.rate = 1000 * static_cast<double>(row.delta) / static_cast<double>(end - begin);
    return row;
}

void add_rows(const std::vector<std::string>& names, std::vector<std::vector<Census::Row>>& tallies,
              size_t limit, Diff& answer) {
    std::vector<DiffRow> rows;
    std::vector<Census::Row> total(tallies.size()), history(tallies.size());
    for (std::vector<Census::Row>& tally : tallies) tally.resize(names.size());
    for (size_t id = 0; id < names.size(); id++) {
        for (size_t snapshot = 0; snapshot < tallies.size(); snapshot++) {
            const Census::Row& state = history[snapshot] = tallies[snapshot][id];
            total[snapshot].all += state.all;
            total[snapshot].lasting += state.lasting;
            total[snapshot].freed_next += state.freed_next;
        }
        DiffRow row = row_from(history, answer);
        row.name = names[id];
        if (row.added + row.freed > 0 || row.delta != 0 || row.trend != Trend::unknown)
            rows.push_back(std::move(row));
    }
    answer.total = row_from(total, answer);
    answer.total.added = answer.total.freed = 0;
    for (const DiffRow& row : rows) {
        answer.total.added += row.added;
        answer.total.freed += row.freed;
        if (row.delta < (answer.largest_loss ? answer.largest_loss->delta : 0)) answer.largest_loss = row;
    }
    answer.row_count = rows.size();
    for (const uint32_t id :
         best_of(rows.size(), limit, [&](uint32_t i) { return std::pair(rows[i].delta, rows[i].added); }))
        answer.rows.push_back(std::move(rows[id]));
}

std::vector<Copies> copies_among(const Bits& is_added, const Heap& heap, Names& names) {
    constexpr size_t most_rows = 3;
    std::map<KindId, std::pair<Amount, Node>> by_kind;
    for (Node block = 0; block < heap.block_count() && heap.has_declarations(); block++) {
        if (!is_added[block] || heap.declaration(block) == nullptr || !heap.declaration(block)->is_copy)
            continue;
        auto& [amount, largest] = by_kind.try_emplace(names.kind_of(block), Amount{}, block).first->second;
        amount += heap.amount(block);
        if (heap.amount(block).size > heap.amount(largest).size) largest = block;
    }
    const std::vector<std::pair<KindId, std::pair<Amount, Node>>> kinds(by_kind.begin(), by_kind.end());
    std::vector<Copies> rows;
    for (const uint32_t i :
         best_of(kinds.size(), most_rows, [&](uint32_t k) { return kinds[k].second.first.size; })) {
        const auto is_largest = [&](Node node) { return node == kinds[i].second.second; };
        rows.push_back({names.kind_name(kinds[i].first), kinds[i].second.first,
                        holding_path(heap, names, is_largest).text});
    }
    return rows;
}

}  // namespace

Trend trend_of(const std::vector<uint64_t>& sizes, uint64_t freed) {
    const auto intervals = static_cast<int64_t>(sizes.size() - 1);
    const int64_t delta = difference(sizes.back(), sizes.front());
    // An interval grew if it did a tenth of an even share. Less than that is noise beside a jump.
    const auto grew = [&](size_t from, size_t to) {
        const int64_t step = difference(sizes[to], sizes[from]);
        return step > 0 && step >= delta / intervals / 10 * static_cast<int64_t>(to - from);
    };
    int64_t growing = 0;
    for (size_t i = 1; i < sizes.size(); i++) growing += grew(i - 1, i) ? 1 : 0;
    const size_t last = sizes.size() - 1;
    const bool still_grows = grew(last - std::max<size_t>(1, last / 4), last);
    // Among many replaced bytes, a chance rise must not pass for a trend.
    const bool is_slight = static_cast<uint64_t>(std::abs(delta)) <= freed / 10;
    if (delta > 0 && still_grows && growing * 4 >= intervals * 3 && (!is_slight || growing >= 4))
        return Trend::steady;
    if (freed > 0 && is_slight) return Trend::churn;
    if (delta < 0) return Trend::shrinking;
    if (delta == 0) return growing > 0 ? Trend::uneven : Trend::unknown;
    const uint64_t peak = *std::ranges::max_element(sizes);
    return !still_grows && difference(peak, sizes.back()) <= delta / 10 ? Trend::levelled : Trend::uneven;
}

Diff diff(size_t count, const std::function<std::unique_ptr<Heap>(size_t)>& open,
          const DiffOptions& options) {
    Diff answer;
    answer.grouping = options.grouping;
    answer.one_run = options.one_run;
    answer.snapshots.resize(count);
    std::vector<std::vector<Census::Row>> tallies(count);
    CensusTaker taker(options.grouping, options.one_run);

    const std::unique_ptr<Heap> kept = open(count - 1);
    Heap& newest = *kept;
    Names newest_names(newest);
    std::vector allocators{newest.snapshot().allocator};
    Census census = taker.take(newest, newest_names, nullptr);
    answer.snapshots.back() = describe(newest, census, answer.caveats);
    tallies.back() = census.rows;
    Growth growth{{}, census.branches, {}};
    growth.branch_of_added.reserve(census.blocks.size());
    for (const Census::Block& block : census.blocks) growth.branch_of_added.push_back(block.branch);

    for (size_t index = count - 1; index-- > 0;) {
        const std::unique_ptr<Heap> heap = open(index);
        Names names(*heap);
        allocators.push_back(heap->snapshot().allocator);
        census = taker.take(*heap, names, &census);
        answer.snapshots[index] = describe(*heap, census, answer.caveats);
        tallies[index] = census.rows;
    }
    growth.before = census.branches;
    Bits is_added(newest.block_count(), true);
    for (const Census::Block& block : census.blocks) {
        if (block.newest == none) continue;
        is_added[block.newest] = false;
        if (block.size == static_cast<uint32_t>(newest.amount(block.newest).size))
            growth.branch_of_added[block.newest] = none;
    }

    if (std::ranges::adjacent_find(allocators, std::not_equal_to()) != allocators.end())
        answer.caveats.notes.emplace_back(
            "Only some of these were taken with libmi.so. The others have sizes that glibc has rounded up, "
            "and other names for untyped blocks.");
    add_rows(taker.row_names(), tallies, options.rows, answer);
    if (options.one_run) answer.copies = copies_among(is_added, newest, newest_names);
    const GrowthTree tree(taker, std::move(growth));
    answer.tree = tree.largest_branches(options.branches);
    answer.spots = tree.spots(newest, newest_names);
    answer.suspects = growth_sentences(answer);
    return answer;
}

}  // namespace mi
