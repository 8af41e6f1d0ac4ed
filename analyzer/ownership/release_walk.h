// Simulates a destructor or other freeing function on the snapshot's references, and records which of them it
// would free.
//
// The walk continues only through what the object owns. If a destructor calls `parent->remove(this)`, which
// frees a node of the parent's list, the object therefore owns neither that node nor its parent.
#pragma once

#include <array>
#include <unordered_set>

#include "ownership/evidence.h"

namespace mi {

// Where one of the function's pointers points in the snapshot.
struct Position {
    Node block = none;  // none for a variable
    Pointers pointers;
    uint64_t offset = 0;
    // The type and offset of the first typed object in the block or variable. In an array, more follow it.
    TypeId type = no_type;
    uint64_t type_offset = 0;
};

class ReleaseWalk {
public:
    ReleaseWalk(const LinkedSnapshot& snapshot, const Typing& typing, Types& types, Evidence& evidence)
        : snapshot_(snapshot), typing_(typing), types_(types), evidence_(evidence) {}

    Position position_in(Node block, uint64_t offset) const;

    // `object` is the function's argument. If it may be absent, as in an optional, its words may be stale, so
    // every free counts as conditional.
    void run(const Releases& function, const Position& object, bool may_be_absent);

private:
    // The blocks that the walk has last come through, the nearest first.
    using Trail = std::array<Node, 4>;
    struct Visit {
        Position position;
        const Releases* function;
        uint32_t value;
        Trail trail{none, none, none, none};
        bool is_in_own_storage = true;  // no other object lies on the way from the argument
    };
    enum class Fate : uint8_t { kept, may_be_freed, given_to_callback, freed_if_guard_allows, freed };

    void visit(const Visit& visit);
    void follow_load(const Visit& visit, const Releases::Load& load);
    void follow(const Visit& visit, uint32_t index, const Releases::Load& load);
    Fate fate_of(Edge edge, const Releases& function, const Releases::Value& value);
    bool is_start_of_aligned_block(Edge edge, const Releases::Load& load) const;
    EdgeRule rule_for(Fate fate, const Visit& visit, const Releases::Load& load);
    const Releases* method_called(Node block, uint64_t offset, const Releases::VirtualCall& call);
    bool is_holders_own(const Visit& visit) const { return visit.function == outermost_ && visit.value == 0; }
    bool is_likely_old(Node source, Edge edge, const Releases::Value& value) const;
    bool leads_back(const Visit& visit, Edge edge) const;
    template <class IsWanted>
    Edge neighbour(const Pointers& pointers, uint32_t index, IsWanted is_wanted) const;
    bool has_owning_neighbour(const Pointers& pointers, uint32_t index) const;
    Edge start_beside(const Pointers& pointers, uint32_t index) const;
    void doubt_all_in(const Visit& visit, bool only_untyped);
    ByteRange array_around(const Position& position, uint64_t offset, uint64_t stride);
    void enter(const Visit& from, Node block, uint64_t offset, const Releases& function, uint32_t value);

    const LinkedSnapshot& snapshot_;
    const Typing& typing_;
    Types& types_;
    Evidence& evidence_;
    const Releases* outermost_ = nullptr;  // the function that the reasons name
    Node object_ = none;                   // its argument
    bool may_be_absent_ = false;
    std::vector<Visit> pending_;

    // A block is visited once as each value of each function, however many objects lead to it. Otherwise a
    // list whose nodes each free the next would take quadratic time. Most blocks are only ever one value.
    std::unordered_map<const Releases*, uint32_t> first_state_;
    uint32_t state_count_ = 1;
    std::vector<uint32_t> state_of_block_;
    std::unordered_set<uint64_t> further_visits_;
    // The blocks that doubt_all_in() has handled. Otherwise each element of a long array would repeat the
    // work.
    std::set<std::tuple<Edge, uint32_t, bool>> doubted_;
};

}  // namespace mi
