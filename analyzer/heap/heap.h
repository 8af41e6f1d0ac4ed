#pragma once

#include <future>
#include <optional>

#include "graph/holders.h"
#include "heap/declared.h"
#include "heap/roots.h"
#include "heap/weak_holds.h"
#include "inference/typing.h"
#include "ownership/reasons.h"

namespace mi {

struct Description;
struct TypedGraph;

// How a snapshot's contents are used. With `analysed` they make lengths and variants exact, but never appear
// in the output.
enum class ContentsUse : uint8_t { ignored, analysed, shown };

struct HeapOptions {
    SymbolPaths symbol_paths;
    bool every_edge = false;                              // borrows count like other references
    std::shared_ptr<const Description> description = {};  // of --types
    ContentsUse contents = ContentsUse::analysed;
};

// A count of heap blocks, and the sum of their sizes.
struct Amount {
    uint64_t count = 0;
    uint64_t size = 0;

    Amount& operator+=(const Amount& other) {
        count += other.count;
        size += other.size;
        return *this;
    }
    bool operator==(const Amount&) const = default;
};

// What the analysis adds to a snapshot.
struct Classified {
    // The file's references, and those that containers, roots, their fields and the hooks add.
    References references;
    std::vector<std::string> class_names;  // mangled, by ClassId; empty for what is no class after all
    std::vector<uint64_t> class_sizes;     // by ClassId, for the classes without a type; 0 if unknown
    Roots roots;
    Typing typing;
    std::vector<TypeRequest> type_requests;
    EdgesApart edges_apart;
    std::vector<WeakHold> weak_holds;
    std::vector<Node> entries;
    size_t root_count = 0;
    Bits live;
    Bits doubted;  // the live nodes that only doubtful references reach
    Reasons reasons;
    Bits ignored;
    uint64_t shared_with_words = 0;                // see unsure_sharing.h
    std::vector<std::string> unused_descriptions;  // as sentences
};

// What is computed from Classified on first use.
struct Derived {
    std::optional<DominatorTree> dominators;
    std::vector<uint64_t> retained_sizes;
    std::optional<Holders> holders;
};

// A snapshot as a graph whose references are classified. Its nodes are the blocks, then the mappings, then
// the roots and their fields; its edges are the indexes of references().
class Heap {
public:
    // The heap is ready after one call of analyse(), or of restore() with the results of an earlier analysis.
    Heap(Snapshot snapshot, const HeapOptions& options);
    Heap(const Heap&) = delete;
    Heap& operator=(const Heap&) = delete;

    // Must be called before the analysis, if the snapshot has contents.
    void add_contents(StoredBytes contents);
    void analyse(FileReferences file);
    // Returns false if the symbol files found now differ from `sources`.
    bool restore(const SymbolSources& sources, Classified classified, Derived derived);
    const Classified& classified() const { return classified_; }
    const Derived& derived() const { return derived_; }
    // For a task that reads the heap on another thread, once dominators and retained sizes have been derived.
    // The heap waits for it before it changes or is destroyed.
    void share_with(std::future<void> reader) { reader_ = std::move(reader); }

    const Snapshot& snapshot() const { return snapshot_; }
    const References& references() const { return classified_.references; }
    LinkedSnapshot linked() const { return {snapshot_, references(), classified_.class_names, image()}; }
    ClassId class_of(Node object) const { return linked().class_of(object); }
    // False if the object has no class, or is known to be too large for it: then it only starts with a member
    // of that class.
    bool is_of_its_class(Node object) const;
    // Null without contents.
    const MemoryImage* image() const { return image_.get(); }
    bool shows_values() const { return image_ && contents_use_ == ContentsUse::shown; }
    const Description* description() const { return description_.get(); }
    Symbolizer& symbolizer() { return symbolizer_; }
    Types& types();
    const Typing& typing() const { return classified_.typing; }
    const Reasons& reasons() const { return classified_.reasons; }

    // Every reference, and those that count.
    Graph all_references() const { return {references().first.span(), references().target.span()}; }
    Graph graph() const { return all_references().ignoring(classified_.ignored); }

    Node node_count() const { return all_references().size(); }
    Node block_count() const { return block_count_; }
    Node first_root() const { return snapshot_.objects.count(); }
    bool is_block(Node node) const { return node < block_count_; }
    bool is_root(Node node) const { return node >= first_root(); }  // or a field of one
    bool is_field(Node node) const { return is_root(node) && root(node).whole != none; }
    Node whole_of(Node node) const { return is_field(node) ? root(node).whole : node; }
    bool is_mapping(Node node) const { return !is_block(node) && !is_root(node); }
    bool is_live(Node node) const { return classified_.live[node]; }
    bool is_doubted(Node node) const { return classified_.doubted[node]; }
    Bits leaked() const;
    Bits reached_without_declared_borrows() const;

    const Root& root(Node node) const { return classified_.roots.list[node - first_root()]; }
    // Where a reference of a root lies. Null for one that leads to a field, or from a mapping's root to the
    // mapping.
    const RootSource* source_of(Edge edge) const;

    // Null unless the hooks have declared it.
    const Declaration* declaration(Node node) const { return snapshot_.hooked.declaration(node); }
    bool has_declarations() const { return snapshot_.hooked.declarations.size() > 0; }
    const EdgesApart& edges_apart() const { return classified_.edges_apart; }
    // The joined process that the node belongs to. none for a root that stands for several processes, or for
    // a process without a snapshot.
    uint32_t process_of(Node node) const;

    // Only blocks count in sums.
    Amount amount(Node node) const {
        return is_block(node) ? Amount{1, snapshot_.objects.size[node]} : Amount{};
    }
    Amount amount(const Bits& nodes) const;
    // The part of a block that holds data, and how many elements of its view's type that is.
    uint64_t used_bytes(Node block) const;
    uint64_t element_count(Node block) const;
    // Whether element_count() is the container's length, and not only its capacity.
    bool has_length(Node block) const;
    uint64_t mapped_bytes(Node node) const { return is_mapping(node) ? snapshot_.mapping(node).resident : 0; }
    uint64_t mapped_bytes(const Bits& nodes) const;  // the resident bytes of the mappings among them

    // Every node is reachable from the entries: the roots, most prominent first, and then the heads of the
    // islands (groups of leaked blocks). A head is a leaked block that no other points at, or one block of a
    // leaked cycle that nothing points into.
    std::span<const Node> entries() const { return classified_.entries; }
    std::span<const Node> roots() const { return entries().first(classified_.root_count); }
    std::span<const Node> island_heads() const { return entries().subspan(classified_.root_count); }

    const DominatorTree& dominators();
    const std::vector<uint64_t>& retained_sizes();  // by node
    const Holders& holders();
    std::span<const WeakHold> weak_holds() const { return classified_.weak_holds; }

    // The edges that do not count, and those that can never own, such as the links between a container's
    // parts.
    Bits ignored_in_cycles() const;

private:
    // In classification.cpp:
    bool has_debug_info();
    void apply_types(Slots& slots, std::span<const PresumedLocal> presumed);
    void apply_hooks(std::span<const DeclaredEdge> edges);
    TypedGraph typed_graph(Bits dead) const;
    void add_unreached_mappings_as_roots(Bits& dead);
    void apply_ownership(Bits dead, bool has_types, std::span<const PresumedLocal> presumed,
                         Described* described);
    void find_class_sizes();
    void find_island_heads();
    void find_weak_holds();

    const Snapshot snapshot_;
    Symbolizer symbolizer_;
    const bool every_edge_;
    const std::shared_ptr<const Description> description_;
    const ContentsUse contents_use_;
    const Node block_count_;
    std::shared_ptr<const MemoryImage> image_;
    std::optional<Types> types_;
    Classified classified_;
    Derived derived_;
    std::future<void> reader_;
};

// `prepare` may give the heap what is known beforehand.
std::unique_ptr<Heap> analysed(SnapshotFile file, const HeapOptions& options,
                               const std::function<void(Heap&)>& prepare = {});

}  // namespace mi
