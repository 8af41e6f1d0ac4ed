#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace mi {

// Immutable sets of the numbers below a bound. Equal sets have equal ids, and similar sets share storage.
class NumberSets {
public:
    using Id = uint32_t;
    static constexpr Id empty = 0;

    explicit NumberSets(size_t bound = 0);

    Id single(uint32_t number);
    Id united(Id a, Id b);

    uint32_t size(Id set) const { return nodes_[set].size; }
    // Up to `most` of the lowest members, rising.
    std::vector<uint32_t> members(Id set, size_t most = SIZE_MAX) const;
    // For each of `sets`, the sum of its members' weights.
    std::vector<uint64_t> sums(const std::vector<Id>& sets, const std::vector<uint64_t>& weights) const;
    // All ids so far are below this.
    size_t id_bound() const { return nodes_.size(); }

    template <class Archive>
    void archive(Archive& each) {
        each(height_, nodes_, slots_);
    }

private:
    struct TrieNode {
        uint64_t content = 0;  // a bitmap at height 0, and the ids of two halves above
        uint32_t size = 0;
        uint32_t height = 0;
    };
    struct Union {
        Id a = empty, b = empty, result = empty;
    };

    Id intern(uint32_t height, uint64_t content);
    Id branch(uint32_t height, Id low, Id high) { return intern(height, uint64_t{high} << 32 | low); }
    Id& slot_for(uint32_t height, uint64_t content);
    void collect(Id set, uint32_t base, size_t most, std::vector<uint32_t>& members) const;

    uint32_t height_ = 0;
    std::vector<TrieNode> nodes_{1};
    std::vector<Id> slots_;  // a hash table of the nodes, at most half full
    std::vector<Union> recent_unions_;
};

}  // namespace mi
