#include "heap/heap.h"

#include "libraries/described.h"
#include "ownership/declared_borrows.h"
#include "snapshot/memory_image.h"
#include "support/messages.h"

namespace mi {

Heap::Heap(Snapshot snapshot, const HeapOptions& options)
    : snapshot_(std::move(snapshot)),
      symbolizer_(snapshot_, options.symbol_paths),
      every_edge_(options.every_edge),
      description_(options.description),
      contents_use_(options.contents),
      block_count_(snapshot_.block_count()) {}

void Heap::add_contents(StoredBytes contents) {
    if (contents_use_ != ContentsUse::ignored)
        image_ = std::make_shared<MemoryImage>(snapshot_, std::move(contents));
}

std::unique_ptr<Heap> analysed(SnapshotFile file, const HeapOptions& options,
                               const std::function<void(Heap&)>& prepare) {
    auto heap = std::make_unique<Heap>(std::move(static_cast<Snapshot&>(file)), options);
    if (file.contents) heap->add_contents(std::move(*file.contents));
    if (prepare) prepare(*heap);
    heap->analyse(std::move(static_cast<FileReferences&>(file)));
    return heap;
}

bool Heap::restore(const SymbolSources& sources, Classified classified, Derived derived) {
    if (!symbolizer_.finds(sources)) return false;
    classified_ = std::move(classified);
    derived_ = std::move(derived);
    find_symbols_again(classified_.roots, symbolizer_);
    return true;
}

Types& Heap::types() {
    if (!types_) {
        types_.emplace(snapshot_, symbolizer_);
        if (description_) read_stated_targets(*description_, *types_);
        types_->repeat(classified_.type_requests);
    }
    return *types_;
}

bool Heap::is_of_its_class(Node object) const {
    const ClassId id = class_of(object);
    const uint64_t size = id != 0 ? classified_.class_sizes[id] : 0;
    return id != 0 && (size == 0 || snapshot_.objects.size[object] <= size + snapshot_.most_rounding(object));
}

Bits Heap::ignored_in_cycles() const { return mi::ignored_in_cycles(typing(), classified_.ignored); }

uint64_t Heap::used_bytes(Node block) const {
    const View& view = classified_.typing.view(block);
    const uint64_t size = snapshot_.objects.size[block];
    if (const Declaration* declared = declaration(block); declared != nullptr && declared->unused != 0)
        return size - std::min(size, declared->unused);
    if (const auto length = typing().lengths.find(block); length != typing().lengths.end())
        return size - length->second.unused_bytes;
    if (view.role != View::Role::buffer) return size;
    if (view.part == Reach::string || (view.part == Reach::text && view.offset == 0))
        return snapshot_.string_bytes(block).value_or(size);
    const auto part = classified_.typing.in_use.find(block);
    return part != classified_.typing.in_use.end() ? part->second.end - part->second.begin : size;
}

uint64_t Heap::element_count(Node block) const {
    const View& view = classified_.typing.view(block);
    if (const auto length = typing().lengths.find(block); length != typing().lengths.end())
        return length->second.elements;
    if (!view.is_typed() || view.role == View::Role::support) return 0;
    if (view.role == View::Role::object || view.role == View::Role::node) return 1;
    const uint64_t terminator = view.part == Reach::string ? view.stride : 0;
    // Each element of a flat table has a control byte, and 16 more follow.
    const bool is_table = view.part == Reach::control_bytes;
    const uint64_t bytes = used_bytes(block) - std::min(view.offset + terminator, used_bytes(block));
    return view.stride == 0 ? 0 : is_table ? (bytes - 16) / (view.stride + 1) : bytes / view.stride;
}

bool Heap::has_length(Node block) const {
    const std::optional<Reach>& part = typing().view(block).part;
    return part &&
           ((mi::has_length(*part) && part != Reach::control_bytes) || typing().lengths.contains(block));
}

uint32_t Heap::process_of(Node node) const {
    if (!is_root(node)) return mi::process_of(snapshot_.objects.address[node]);
    const Root& entry = root(node);
    switch (entry.kind) {
        case Root::Kind::global:
        case Root::Kind::thread_local_variable:
        case Root::Kind::runtime:
        case Root::Kind::emergency_pool:
            return snapshot_.process_with_module(entry.owner);
        case Root::Kind::thread:
            return snapshot_.process_with_thread(entry.owner);
        case Root::Kind::mapping:
            return process_of(entry.owner);
        case Root::Kind::declared:
            return entry.address;
        default:
            return none;
    }
}

Bits Heap::reached_without_declared_borrows() const {
    return mi::reached_without_declared_borrows(all_references(), typing(), roots());
}

Bits Heap::leaked() const {
    Bits nodes = classified_.live;
    nodes.flip();
    return nodes;
}

const RootSource* Heap::source_of(Edge edge) const {
    const size_t index = edge - references().first[first_root()];
    const std::vector<uint32_t>& sources = classified_.roots.source_of_reference;
    return index < sources.size() && sources[index] != none ? &snapshot_.root_sources[sources[index]]
                                                            : nullptr;
}

Amount Heap::amount(const Bits& nodes) const {
    Amount total;
    nodes.for_each(block_count_, [&](Node block) { total += amount(block); });
    return total;
}

uint64_t Heap::mapped_bytes(const Bits& nodes) const {
    uint64_t total = 0;
    for (Node node = block_count_; node < first_root(); node++) {
        if (nodes[node]) total += snapshot_.mapping(node).resident;
    }
    return total;
}

const DominatorTree& Heap::dominators() {
    if (!derived_.dominators) {
        show_progress("Finding what retains what");
        derived_.dominators = dominator_tree(graph(), classified_.entries);
    }
    return *derived_.dominators;
}

const std::vector<uint64_t>& Heap::retained_sizes() {
    if (derived_.retained_sizes.empty()) {
        const DominatorTree& tree = dominators();
        derived_.retained_sizes.resize(node_count());
        for (Node node = 0; node < block_count_; node++) derived_.retained_sizes[node] = amount(node).size;
        share_weights(classified_.weak_holds, tree, derived_.retained_sizes);
        tree.accumulate(derived_.retained_sizes);
    }
    return derived_.retained_sizes;
}

const Holders& Heap::holders() {
    if (!derived_.holders) {
        reader_ = {};
        derived_.holders = find_holders(graph(), dominators(), roots());
        share_holders(classified_.weak_holds, *derived_.holders);
    }
    return *derived_.holders;
}

}  // namespace mi
