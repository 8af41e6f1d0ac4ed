// One pass of type propagation; propagation.cpp explains the method. Each walk_*.cpp implements one group of
// TypeWalk's functions.
#pragma once

#include <set>
#include <unordered_set>

#include "inference/shared_pointers.h"
#include "inference/views.h"

namespace mi {

// Evidence that earlier passes have found to be unreliable, and that later passes ignore.
struct Doubts {
    std::unordered_set<Node> disputed;  // blocks on whose type raw pointers disagree
    std::set<TypeId> headers;  // types that are also the start of larger objects, so they suggest no array
};

// The references in a block or a variable, by rising offset.
class Words {
public:
    Words(const References& references, Node block)
        : references_(&references),
          first_(references.first[block]),
          size_(references.first[block + 1] - first_) {}
    explicit Words(const Variable& variable) : listed_(variable.words.data()), size_(variable.words.size()) {}

    uint32_t size() const { return size_; }
    void keep_first(uint32_t count) { size_ = count; }
    Edge edge(uint32_t index) const { return listed_ != nullptr ? listed_[index].edge : first_ + index; }
    uint64_t offset(uint32_t index) const {
        return listed_ != nullptr ? listed_[index].offset : references_->from[first_ + index];
    }

    // The reference that lies `distance` bytes from the one at `index`, or none.
    Edge beside(uint32_t index, int64_t distance) const;

private:
    const References* references_ = nullptr;
    const Variable::Word* listed_ = nullptr;
    Edge first_ = 0;
    uint32_t size_ = 0;
};

class TypeWalk {
public:
    TypeWalk(const LinkedSnapshot& snapshot, Types& types, Slots& slots, Views& views, Doubts& doubts,
             Typing& typing);

    // Returns false if it has used evidence that later proved unreliable, so that another pass is needed.
    bool run(std::span<const Variable> variables);

private:
    enum class Certainty : uint8_t { untyped, guessed_from_pointer, certain };

    // An owning pointer's claim to be a block's only owner. Its kind decides between competing claims.
    struct Claim {
        enum class Kind : uint8_t {
            sure,
            contending,  // it may be stale; two such claims from different containers hold the block jointly
            yielding,    // counts only if alone: it may be a local's stale copy, or have a no-op deleter
        };
        Kind kind;
        Node container;
        Edge edge;  // set for a contending claim, and for a local's
        bool is_moved_by_copy;
    };
    static constexpr Claim sure{Claim::Kind::sure, none, none, false},
        yielding{Claim::Kind::yielding, none, none, false};

    // A word whose slot is known.
    struct Place {
        Words words;
        uint32_t index;
        Slot slot;
        bool is_local = false;
        Node container = none;    // the block that it lies in, or the first block of that block's container
        bool is_guessed = false;  // the enclosing type was only inferred from a raw pointer
        uint64_t address = 0;     // the word's own address; 0 if the snapshot lacks the bytes around it

        Edge edge() const { return words.edge(index); }
    };
    struct Pending {
        Node block;
        bool doubtful;
        Node container;
    };
    struct Pointer {
        Node block;
        TypeId type;
        bool is_single = false;  // it points at one object, never at an array
    };
    // Where the links from a bucket lead: back to its container, to a null pointer, or to something else.
    enum class Chain : uint8_t { joins, ends, strays };
    // A word at the end of a table with no other nodes, which is either a bucket or an old pointer in glibc's
    // rounding.
    struct UnsureBucket {
        Edge edge;
        Edge beside;  // see ContainedNode
        const Handle* handle;
    };
    // The slots of a container's block, and which are in use: `count` of them starting at index `first`, or,
    // if there is a `table`, those that its control bytes mark.
    struct Row {
        uint64_t begin = 0;
        uint64_t stride = 0;
        uint64_t room = 0;  // the capacity, in slots
        uint64_t first = 0;
        uint64_t count = 0;
        bool is_backwards = false;  // the first control byte is that of the last slot
        const FlatSlots* table = nullptr;
        ByteRange unused_keys = {};  // for a B-tree node with a separate array of keys

        uint64_t end() const { return begin + room * stride; }
    };

    void visit(const Variable& variable);
    void visit(Pending pending);
    void visit(const Place& place);
    Hold hold_outside_elements(Node block, uint64_t offset, Edge edge, ByteRange used);
    static Hold hold_of_other_word(const Place& place);
    ByteRange used_part_of(Node block) const;
    std::optional<Slot> slot_of_key(const Handle* container, uint64_t offset);
    void finish_pending();
    void seed(bool with_counts);
    Bits find_expired() const;
    void drop_dangling_weak_pointers();

    void set_label(Edge edge, PathId path, Hold hold);
    void set_view(Node block, ViewId view, Certainty certainty, bool doubtful = false, Node container = none);
    bool take_evident_view(Node block);
    void note_pointer(Edge edge, TypeId type);
    void note_pointer(Pointer pointer);
    void note_single(Edge edge, TypeId type);
    void note_shared(const Place& place);
    void note_control_block(const Place& place, Hold hold);
    void weigh(Pointer pointer, bool only_exact);
    ViewId view_for_larger_block(Pointer pointer);
    bool is_one_with_rounding(Pointer pointer);
    bool fits_as_array(Pointer pointer);
    bool has_room_for_references(Node block, TypeId element, uint64_t start);
    void note_header(TypeId type);
    void find_storage_in(Node block);
    const View& known_view(Node block);

    bool type_by_sites();

    Claim claim_of(const Place& place) const;
    bool claim(Node block, ViewId view, Claim strength);
    bool take_from_local(Node block, Claim strength);
    bool share(Node block, ViewId view, Claim strength);
    bool may_have_leftovers(ViewId view) const;
    void drop_circular_claims();
    void settle_contests();
    void drop_losing_claims(const std::unordered_map<Node, Node>& winners);

    void choose(const Place& place, bool may_wait);
    bool could_be(const Place& option);
    bool is_leftover(const Place& place);
    bool could_be_row(const Place& option);
    bool is_confirmed(const Place& option);
    void follow_common(const Place& place, const std::vector<Place>& options);

    static Trust trust_in(const Place& place);
    bool is_first_to_tell(const Place& place, Node block, uint64_t used_bytes);
    void note_use(const Place& place, Node block, ByteRange used);
    std::optional<uint64_t> number_of(const Place& place, int64_t distance) const;
    void note_length(const Place& place);
    void note_length_of_node(Node block);
    void note_slots(Node block, Row row);
    void note_chunks(const Place& place, ByteRange used);
    ByteRange used_part_of_chunk(const Place& place, uint64_t position, Node chunk);
    const Row* row_in(Node block) const;
    bool is_unused(const Row* row, uint64_t offset) const;

    void follow_handle(const Place& place);
    Hold follow_owner(const Place& place);
    bool claim_buffer(const Place& place, Node block, ByteRange used, Claim strength);
    bool could_hold(Edge edge, TypeId element);
    bool could_hold_row(Edge edge, const Handle& handle);
    bool ends_its_block(Edge end, Node block) const;
    bool follow_vector(const Place& place);
    bool follow_after_header(const Place& place);
    bool follow_boxes(const Place& place);
    bool could_be_text(Edge edge, TypeId character);
    bool follow_text(const Place& place);
    void follow_small_buffer(const Place& place);
    uint64_t chunk_size(Node chunk, const Handle& handle) const;
    bool follow_deque(const Place& place);
    bool follow_chunks(const Place& place);
    std::optional<uint64_t> table_start(Edge edge, const Handle& handle);
    bool follow_table(const Place& place);
    bool follow_slots(const Place& place);
    bool follow_unique(const Place& place);
    Hold follow_functor(const Place& place);

    bool is_free_node(Edge edge, const Handle& handle);
    void add_linked_nodes(const Handle& handle, std::vector<Node>& nodes);
    bool follow_nodes(const Place& place);
    std::vector<Node> nodes_in_arrays(const Place& place);
    std::optional<uint64_t> exact_size_of_part(Node block, const Handle& handle) const;
    Chain chain_from(Edge edge, const Handle& handle, Node header, const std::vector<Node>& known);
    void follow_unsure_bucket(const UnsureBucket& bucket);
    bool follow_indexed_nodes(const Place& place);
    bool follow_boxed_slots(const Place& place);
    bool is_tree_node(Node block, const Handle& handle);
    bool follow_tree(const Place& place);
    bool follow_arenas(const Place& place);
    bool follow_rope(const Place& place);
    void add_contained_nodes(Edge beside, std::vector<Node> nodes, ViewId view, bool doubtful);
    // The reference at `offset` in a block, if it leads to a block.
    Edge link_at(Node block, uint64_t offset) const;

    uint64_t size_of(Node block) const { return snapshot_.objects.size[block]; }
    // These allow for glibc's rounding.
    uint64_t rounding_of(Node block) const { return snapshot_.most_rounding(block); }
    bool has_size(Node block, uint64_t size) const { return snapshot_.could_have_size(block, size); }
    bool is_row_of(Node block, uint64_t stride, uint64_t start = 0) const {
        return size_of(block) >= start && (size_of(block) - start) % stride <= rounding_of(block);
    }
    // Like rounding_of(), but leaves out the larger rounding that glibc rarely applies. For weak evidence.
    uint64_t usual_rounding_of(Node block) const {
        return snapshot_.is_from_outside() ? format::usual_rounding(size_of(block)) : 0;
    }
    bool may_be_rounding(Node block, uint64_t offset) const {
        return offset + rounding_of(block) >= size_of(block);
    }
    // Whether a word may be left over from an earlier use of the block, which glibc does not clear.
    bool may_be_left_over(Node block, uint64_t offset, Edge edge) const {
        return snapshot_.is_from_outside() && (into(edge) != 0 || may_be_rounding(block, offset));
    }
    bool has_references(Node block) const;
    Node target_of(Edge edge) const { return snapshot_.references.target[edge]; }
    uint64_t into(Edge edge) const { return snapshot_.references.into[edge]; }
    // Whether the reference points into its own block, as from a container to its inline storage.
    bool stays_in_its_block(Edge edge) const {
        const Node block = target_of(edge);
        return edge >= snapshot_.references.first[block] && edge < snapshot_.references.first[block + 1];
    }
    // False for a pool with declared pieces, which has no single type.
    [[gnu::always_inline]] bool leads_to_block(Edge edge) const {
        return edge != none && target_of(edge) < block_count_ && !(has_pools_ && is_pool(target_of(edge)));
    }
    [[gnu::noinline]] bool is_pool(Node block) const { return snapshot_.extent(block) != size_of(block); }

    const LinkedSnapshot& snapshot_;
    Types& types_;
    Slots& slots_;
    Views& views_;
    Doubts& doubts_;
    Typing& typing_;
    const Node block_count_;
    const bool has_pools_ = !snapshot_.hooked.pools.empty();
    const PathId any_element_;
    std::vector<Certainty> certainty_;
    Bits has_sure_sharer_;  // by block: a shared pointer that cannot be stale points at it
    UseCounts use_counts_;
    // By block: the container that has a contending claim on it, or none. Empty until the first such claim.
    std::vector<Node> contenders_;
    std::vector<std::pair<Node, Claim>> rivals_;  // the later claims on such blocks
    std::unordered_map<Node, Edge> claims_of_locals_;
    // By allocation stack: the union alternative that its blocks have proved to be, or null if they differ.
    std::unordered_map<StackId, const Handle*> choices_by_stack_;
    std::unordered_map<Node, Row> rows_;
    std::unordered_map<Node, uint64_t> unsure_uses_;  // bytes in use, according to a possibly stale container
    // by inner B-tree node: where its child pointers start
    std::unordered_map<Node, uint64_t> first_children_;

    // Work lists, from the strongest evidence to the weakest.
    std::vector<Pending> pending_;
    std::vector<Pointer> exact_pointers_;
    std::vector<Place> doubtful_handles_;
    std::vector<Place> open_choices_;
    std::vector<Pointer> other_pointers_;
    std::vector<UnsureBucket> unsure_buckets_;
    std::vector<Pointer> byte_pointers_;

    std::vector<Node> with_words_in_text_;
    std::vector<Pending> visiting_;
    std::set<TypeId> taken_for_arrays_;
    // By type: how many exactly sized blocks its pointers lead to, minus a charge for each slightly larger
    // block that was accepted. See is_one_with_rounding().
    std::unordered_map<TypeId, int64_t> credit_for_larger_;
    bool has_weak_pointers_ = false;
    bool is_sound_ = true;
};

}  // namespace mi
