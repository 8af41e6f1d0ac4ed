// A hundred thousand roots that each point into one list give as many sets, with five billion members in
// all. So a set is a binary trie over 64-bit bitmaps whose nodes are interned: adding a member makes one
// node per level, and a union stops wherever both sides share a node. Recursion is as deep as the trie.
#include "graph/number_sets.h"

#include <bit>
#include <unordered_map>
#include <utility>

namespace mi {
namespace {

constexpr uint32_t leaf_bits = 64;

NumberSets::Id low_half(uint64_t content) { return static_cast<NumberSets::Id>(content); }
NumberSets::Id high_half(uint64_t content) { return static_cast<NumberSets::Id>(content >> 32); }

size_t scatter(uint64_t key) {
    constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    key = (key ^ key >> 32) * golden_ratio;
    return key ^ key >> 32;
}

}  // namespace

NumberSets::NumberSets(size_t bound) : slots_(64), recent_unions_(size_t{1} << 14) {
    while (size_t{leaf_bits} << height_ < bound) height_++;
}

NumberSets::Id& NumberSets::slot_for(uint32_t height, uint64_t content) {
    for (size_t probe = scatter(content) + height;; probe++) {
        Id& slot = slots_[probe & (slots_.size() - 1)];
        if (slot == empty || (nodes_[slot].content == content && nodes_[slot].height == height)) return slot;
    }
}

NumberSets::Id NumberSets::intern(uint32_t height, uint64_t content) {
    if (nodes_.size() * 2 > slots_.size()) {
        slots_.assign(slots_.size() * 2, empty);
        for (Id id = 1; id < nodes_.size(); id++) slot_for(nodes_[id].height, nodes_[id].content) = id;
    }
    Id& slot = slot_for(height, content);
    if (slot == empty) {
        slot = static_cast<Id>(nodes_.size());
        const uint32_t count =
            height == 0 ? std::popcount(content) : size(low_half(content)) + size(high_half(content));
        nodes_.push_back({content, count, height});
    }
    return slot;
}

NumberSets::Id NumberSets::single(uint32_t number) {
    Id set = intern(0, uint64_t{1} << number % leaf_bits);
    for (uint32_t height = 1, path = number / leaf_bits; height <= height_; height++, path /= 2) {
        set = path % 2 == 0 ? branch(height, set, empty) : branch(height, empty, set);
    }
    return set;
}

NumberSets::Id NumberSets::united(Id a, Id b) {
    if (a > b) std::swap(a, b);
    if (a == empty || a == b) return b;
    Union& recent = recent_unions_[scatter(uint64_t{a} << 32 | b) & (recent_unions_.size() - 1)];
    if (recent.a == a && recent.b == b) return recent.result;

    const uint64_t left = nodes_[a].content, right = nodes_[b].content;
    const uint32_t height = nodes_[a].height;
    const Id result = height == 0 ? intern(0, left | right)
                                  : branch(height, united(low_half(left), low_half(right)),
                                           united(high_half(left), high_half(right)));
    recent = {a, b, result};
    return result;
}

void NumberSets::collect(Id set, uint32_t base, size_t most, std::vector<uint32_t>& members) const {
    if (set == empty || members.size() == most) return;
    const TrieNode& node = nodes_[set];
    if (node.height > 0) {
        collect(low_half(node.content), base, most, members);
        collect(high_half(node.content), base + (leaf_bits << (node.height - 1)), most, members);
        return;
    }
    for (uint64_t bits = node.content; bits != 0 && members.size() < most; bits &= bits - 1) {
        members.push_back(base + std::countr_zero(bits));
    }
}

std::vector<uint64_t> NumberSets::sums(const std::vector<Id>& sets,
                                       const std::vector<uint64_t>& weights) const {
    std::unordered_map<uint64_t, uint64_t> known;  // by node, and where it stands
    const auto sum = [&](auto& self, Id set, uint32_t base) -> uint64_t {
        if (set == empty) return 0;
        const auto [entry, is_new] = known.try_emplace(uint64_t{base} << 32 | set);
        uint64_t& total = entry->second;
        const TrieNode& node = nodes_[set];
        if (is_new && node.height > 0)
            total = self(self, low_half(node.content), base) +
                    self(self, high_half(node.content), base + (leaf_bits << (node.height - 1)));
        for (uint64_t bits = is_new && node.height == 0 ? node.content : 0; bits != 0; bits &= bits - 1)
            total += weights[base + std::countr_zero(bits)];
        return total;
    };
    std::vector<uint64_t> totals;
    totals.reserve(sets.size());
    for (const Id set : sets) totals.push_back(sum(sum, set, 0));
    return totals;
}

std::vector<uint32_t> NumberSets::members(Id set, size_t most) const {
    std::vector<uint32_t> members;
    collect(set, 0, most, members);
    return members;
}

}  // namespace mi
