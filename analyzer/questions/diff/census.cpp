#include "questions/diff/census.h"

#include "questions/common/leading_fields.h"
#include "questions/top/holders.h"
#include "support/text.h"

namespace mi {
namespace {

constexpr size_t most_roots = 8;

uint64_t mixed(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

// Each snapshot numbers its stacks and modules anew, and may have found other files to name them from.
std::vector<uint64_t> stack_hashes(const Snapshot& snapshot) {
    std::vector<uint64_t> modules;
    modules.reserve(snapshot.modules.size());
    for (const Module& module : snapshot.modules)
        modules.push_back(std::hash<std::string>()(module.build_id.empty() ? module.path : module.build_id));
    std::vector<uint64_t> hashes(snapshot.frames.size());
    for (size_t id = 1; id < hashes.size(); id++) {
        const StackFrame& frame = snapshot.frames[id];
        const uint64_t module = frame.kind == StackFrame::Kind::code ? modules[frame.place.module] : 1;
        hashes[id] = mixed(mixed(hashes[frame.caller], module), frame.place.address);
    }
    return hashes;
}

void identify(const Heap& heap, Census& census) {
    constexpr uint64_t serial_mark = uint64_t{1} << (process_shift - 1);
    const Objects& objects = heap.snapshot().objects;
    const std::vector<uint64_t> stacks = stack_hashes(heap.snapshot());
    census.blocks.resize(heap.block_count());
    for (Node node = 0; node < heap.block_count(); node++) {
        const uint64_t address = objects.address[node];
        const Declaration* declaration = heap.declaration(node);
        const bool may_move = declaration != nullptr && declaration->serial != 0;
        Census::Block& block = census.blocks[node];
        block.identity =
            may_move ? (address - own_address(address)) | serial_mark | declaration->serial : address;
        block.stamp = may_move ? 0
                               : mixed(mixed(stacks[objects.stack[node]], objects.birth[node]),
                                       heap.snapshot().extent(node));
        block.size = objects.size[node];
    }
    if (!heap.has_declarations()) return;
    census.order.resize(heap.block_count());
    std::iota(census.order.begin(), census.order.end(), 0);
    std::ranges::stable_sort(census.order, {}, [&](Node node) { return census.blocks[node].identity; });
}

// Grows `items` as needed.
template <class Item>
Item& slot(std::vector<Item>& items, size_t index, Item empty = {}) {
    if (index >= items.size()) items.resize(index + 1, empty);
    return items[index];
}

}  // namespace

std::string name_across_runs(std::string_view name) {
    std::string kept;
    for (size_t at = 0; at < name.size();) {
        const auto end_of = [&](std::string_view prefix, const char* digits) {
            if (!name.substr(at).starts_with(prefix)) return at;
            const size_t end = std::min(name.find_first_not_of(digits, at + prefix.size()), name.size());
            return end > at + prefix.size() ? end : at;
        };
        if (const size_t line = end_of(":", "0123456789"); line > at && name.substr(line).starts_with(')')) {
            at = line;
        } else if (const size_t tid = end_of(" ", "0123456789"); tid > at && kept.ends_with("thread")) {
            at = tid;
        } else if (const size_t address = end_of(" 0x", "0123456789abcdef"); address > at) {
            at = address;
        } else if (const size_t namesake = end_of(" (0x", "0123456789abcdef"); namesake > at) {
            at = namesake + 1;
        } else {
            kept += name[at++];
        }
    }
    return kept;
}

std::string CensusTaker::comparable(const Heap& heap, std::string name) const {
    if (one_run_) return name;
    // A joined process without a name goes by its pid.
    for (const JoinedProcess& each : heap.snapshot().processes) {
        if (each.process.name.empty()) replace_all(name, each.title() + "/", each.process.program + "/");
    }
    return name_across_runs(name);
}

const std::string& CensusTaker::name_of(KindPaths::Id branch) const {
    static const std::string too_deep = KindPaths::too_deep;
    if (branches_[branch].depth == 0) return holder_names_.at(branch);
    return branches_[branch].kind != none ? kinds_.names()[branches_[branch].kind] : too_deep;
}

KindPaths::Id CensusTaker::branch_of_holder(const Heap& heap, const std::string& name) {
    const auto [entry, is_new] = holder_branches_.try_emplace(comparable(heap, name));
    if (is_new) holder_names_[entry->second = branches_.start()] = entry->first;
    holder_roots_.try_emplace(entry->second);
    return entry->second;
}

// Without births, only its place tells a block from another that has taken its address. But a stray word can
// add a root to its holder or take one away, and an untyped block's name depends on what else the heap has.
bool CensusTaker::may_be_one_object(KindPaths::Id branch, KindPaths::Id later) const {
    const KindPaths::Id holder = holder_of_branch_[branch], later_holder = holder_of_branch_[later];
    const std::vector<std::string>& roots = holder_roots_.at(holder);
    const std::vector<std::string>& later_roots = holder_roots_.at(later_holder);
    if (holder == later_holder)
        return roots.size() > 1 || Anchors::may_be_one_group(name_of(branch), name_of(later));
    const auto is_among = [](const std::vector<std::string>& few, const std::vector<std::string>& many) {
        return !few.empty() && std::ranges::all_of(few, [&](const std::string& root) {
            return std::ranges::count(many, root) != 0;
        });
    };
    // Two long lists may differ only in which roots were left out.
    if (std::min(roots.size(), later_roots.size()) == most_roots)
        return std::ranges::find_first_of(roots, later_roots) != roots.end();
    return is_among(roots, later_roots) || is_among(later_roots, roots);
}

// Both lists rise by identity, so one pass finds the blocks that survive into `next`. A block at a reused
// address has a later birth; the size and stack tell it apart even when births have wrapped around.
Bits CensusTaker::match(const Heap& heap, const Census* next, Census& census) const {
    Bits survives(heap.node_count());
    size_t other = 0;
    for (size_t position = 0; position < census.blocks.size(); position++) {
        const Node node = census.node_at(position);
        Census::Block& block = census.blocks[node];
        if (next == nullptr) block.newest = node;
        if (next == nullptr || !one_run_) continue;
        const auto later = [&](size_t at) -> const Census::Block& { return next->blocks[next->node_at(at)]; };
        while (other < next->blocks.size() && later(other).identity < block.identity) other++;
        // A pool and its first piece may have one address.
        for (size_t at = other; at < next->blocks.size() && later(at).identity == block.identity; at++) {
            const bool has_same_place =
                block.branch == none || block.branch == later(at).branch ||
                (heap.snapshot().is_from_outside() && may_be_one_object(block.branch, later(at).branch));
            if (later(at).stamp != block.stamp || !has_same_place) continue;
            survives[node] = true;
            block.row = later(at).row;
            block.branch = later(at).branch;
            block.newest = later(at).newest;
        }
    }
    return survives;
}

void CensusTaker::sort_into_branches(Heap& heap, Names& names, const Bits& survives, Census& census) {
    const DominatorTree& tree = heap.dominators();
    const Holders& holders = heap.holders();
    std::vector<KindPaths::Id> of_holder, of_other_nodes(heap.node_count() - heap.block_count(), none);
    const LeadingFields leading(heap);
    std::vector<uint32_t> kinds, fields;
    for (const std::string& field : leading.names()) fields.push_back(fields_.id_of(field));
    const auto branch_of = [&](Node node) -> KindPaths::Id& {
        return heap.is_block(node) ? census.blocks[node].branch : of_other_nodes[node - heap.block_count()];
    };
    const KindPaths::Id leaked = branch_of_holder(heap, leaked_holder);
    const auto holder_branch = [&](uint32_t holder) {
        if (holder == none) return leaked;
        KindPaths::Id& branch = slot(of_holder, holder, none);
        if (branch != none) return branch;
        branch = branch_of_holder(heap, holder_name(heap, names, holder));
        if (std::vector<std::string>& roots = holder_roots_[branch];
            roots.empty() && heap.snapshot().is_from_outside()) {
            for (const Node root : roots_of(heap, holder, most_roots)) roots.push_back(names.root_name(root));
        }
        return branch;
    };
    std::vector<uint32_t> row_of_branch;

    for (const Node node : tree.order) {
        if (survives[node] || (heap.is_root(node) && !heap.is_field(node))) continue;
        const Node parent = tree.parent[node];
        const uint32_t holder = holders.of[node];
        // Which member heads a leaked cycle is chance, so leaks are listed flat.
        const bool has_branch_above = holder != none && parent != none && branch_of(parent) != none;
        const KindId own_kind = names.kind_of(node);
        uint32_t& kind = slot(kinds, own_kind, none);
        if (kind == none) kind = kinds_.id_of(comparable(heap, names.kind_name(own_kind)));
        branch_of(node) = has_branch_above ? branches_.step(branch_of(parent), kind, fields[leading.of(node)])
                                           : branches_.step(holder_branch(holder), kind);
        if (heap.is_field(node)) {
            is_field_.resize(branches_.size());
            is_field_[branch_of(node)] = true;
        }
        if (grouping_ != DiffGrouping::root || !heap.is_block(node)) continue;

        // One stray pointer renames a joint holder. What was freed under it must offset what is added under
        // the new name.
        if (parent != none && heap.is_block(parent) && holder != none && holders.of[parent] == holder &&
            holders.sets.size(holders.roots[holder]) > 1) {
            census.blocks[node].row = census.blocks[parent].row;
            continue;
        }
        const KindPaths::Id top = holder_branch(holder);
        uint32_t& row = slot(row_of_branch, top, none);
        census.blocks[node].row = row != none ? row : row = rows_.id_of(name_of(top));
    }
}

void CensusTaker::sort_into_rows(Heap& heap, Names& names, Census& census) {
    const bool by_type = grouping_ == DiffGrouping::type;
    std::vector<uint32_t> rows;
    for (Node node = 0; node < heap.block_count(); node++) {
        if (census.blocks[node].row != none) continue;
        const uint32_t key = by_type ? names.kind_of(node) : names.site_of(node);
        uint32_t& row = slot(rows, key, none);
        if (row == none)
            row = rows_.id_of(
                comparable(heap, by_type ? names.kind_name(key) : names.sites().site(key).function));
        census.blocks[node].row = row;
    }
}

Census CensusTaker::take(Heap& heap, Names& names, const Census* next) {
    Census census;
    if (grouping_ == DiffGrouping::site) heap.snapshot().require_stacks("--by site");
    identify(heap, census);
    const bool has_births = !heap.snapshot().is_from_outside();
    if (!has_births) sort_into_branches(heap, names, Bits(heap.node_count()), census);
    for (KindPaths::Id id = holder_of_branch_.size(); !has_births && id < branches_.size(); id++)
        holder_of_branch_.push_back(branches_[id].depth == 0 ? id : holder_of_branch_[branches_[id].parent]);
    const Bits survives = match(heap, next, census);
    if (has_births) sort_into_branches(heap, names, survives, census);
    if (grouping_ != DiffGrouping::root) sort_into_rows(heap, names, census);
    census.rows.resize(rows_.names().size());
    census.branches.resize(branches_.size());
    for (Node node = 0; node < heap.block_count(); node++) {
        const Census::Block& block = census.blocks[node];
        const Amount amount = heap.amount(node);
        Census::Row& row = census.rows[block.row];
        row.all += amount;
        if (block.newest != none) row.lasting += amount;
        if (next != nullptr && one_run_ && !survives[node]) row.freed_next += amount;
        census.branches[block.branch] += amount;
        if (!heap.is_live(node)) census.leaked += amount;
    }
    return census;
}

}  // namespace mi
