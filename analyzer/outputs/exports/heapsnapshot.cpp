// V8's heap snapshot, for Chrome DevTools. It computes dominators itself, and gets ours under these rules:
//
// - a reference that does not count is a weak edge;
// - the root's children are synthetic, or DevTools moves sizes between nodes;
// - the islands' heads hang from one "(Leaked)" node, or it attaches them piece by piece;
// - sizes have 32 bits, so a larger block gets children that carry the rest.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "outputs/exports/formats.h"

namespace mi {
namespace {

enum NodeType { object = 3, synthetic = 9 };
enum EdgeType { element = 1, property = 2, weak = 6 };
constexpr uint64_t fields_per_node = 5, largest_piece = uint64_t{1} << 31;

constexpr std::string_view meta =
    R"({"node_fields":["type","name","id","self_size","edge_count"],)"
    R"("node_types":[["hidden","array","string","object","code","closure","regexp","number","native","synthetic"]],)"
    R"("edge_fields":["type","name_or_index","to_node"],)"
    R"("edge_types":[["context","element","property","internal","hidden","shortcut","weak"]]})";

// V8's nodes are the root, "(GC roots)" and "(Leaked)", then ours, then the extra pieces of large blocks.
class HeapSnapshotWriter {
public:
    HeapSnapshotWriter(Heap& heap, Names& names, const Bits& nodes, std::FILE* out)
        : heap_(heap),
          names_(names),
          out_(out),
          members_(members_of(nodes)),
          ordinal_(heap.node_count(), none) {
        for (uint32_t index = 0; index < members_.size(); index++)
            ordinal_[members_[index]] = first_member + index;
        std::ranges::copy_if(heap.island_heads(), std::back_inserter(heads_),
                             [&](Node head) { return nodes[head]; });
    }

    void write() {
        uint64_t pieces = 0, edges = 2 + heap_.roots().size() + heads_.size();
        for (const Node node : members_) {
            pieces += extra_pieces(node);
            edges += edge_count(node);
        }
        fmt::print(out_,
                   R"({{"snapshot":{{"meta":{},"node_count":{},"edge_count":{}}},)"
                   "\n"
                   R"("nodes":[)",
                   meta, first_member + members_.size() + pieces, edges);
        write_nodes();
        fmt::print(out_, "],\n\"edges\":[");
        write_edges();
        fmt::print(
            out_, "],\n\"strings\":{}}}\n",
            nlohmann::json(strings_.names()).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
    }

private:
    static constexpr uint32_t first_member = 3;

    uint64_t extra_pieces(Node node) const {
        return (std::max<uint64_t>(heap_.amount(node).size, 1) - 1) / largest_piece;
    }

    uint64_t edge_count(Node node) const {
        uint64_t count = extra_pieces(node);
        heap_.all_references().for_edges_from(
            node, [&](Edge, Node target) { count += ordinal_[target] != none ? 1 : 0; });
        return count;
    }

    void write_node(NodeType type, const std::string& name, uint64_t size, uint64_t edges) {
        // JavaScript's objects have odd ids.
        fmt::print(out_, "{}{},{},{},{},{}\n", written_ == 0 ? "" : ",", static_cast<int>(type),
                   strings_.id_of(name), 2 * written_ + 1, size, edges);
        written_++;
    }

    void write_nodes() {
        write_node(synthetic, "", 0, 2);
        write_node(synthetic, "(GC roots)", 0, heap_.roots().size());
        write_node(synthetic, "(Leaked)", 0, heads_.size());
        for (const Node node : members_) {
            write_node(heap_.is_root(node) ? synthetic : object, names_.name_of(node),
                       heap_.amount(node).size - extra_pieces(node) * largest_piece, edge_count(node));
        }
        for (const Node node : members_) {
            for (uint64_t piece = 0; piece < extra_pieces(node); piece++)
                write_node(object, "(part of a large block)", largest_piece, 0);
        }
    }

    void write_edge(EdgeType type, uint64_t name, uint64_t target) {
        fmt::print(out_, "{}{},{},{}\n", std::exchange(separator_, ","), static_cast<int>(type), name,
                   target * fields_per_node);
    }

    void write_edges() {
        write_edge(element, 1, 1);
        write_edge(element, 2, 2);
        for (const std::span<const Node> entries : {heap_.roots(), std::span<const Node>(heads_)}) {
            for (size_t index = 0; index < entries.size(); index++)
                write_edge(element, index + 1, ordinal_[entries[index]]);
        }
        uint64_t next_piece = first_member + members_.size();
        for (const Node node : members_) {
            heap_.all_references().for_edges_from(node, [&](Edge edge, Node target) {
                if (ordinal_[target] != none)
                    write_edge(heap_.graph().counts(edge) ? property : weak, edge_name(node, edge, target),
                               ordinal_[target]);
            });
            for (uint64_t piece = 0; piece < extra_pieces(node); piece++)
                write_edge(element, piece + 1, next_piece++);
        }
    }

    // All strings must fit in one of JavaScript's, so a large untyped array's offsets are not spelled out.
    uint32_t edge_name(Node source, Edge edge, Node target) {
        constexpr uint64_t most_offsets = 1 << 16;
        if (heap_.is_field(target)) return strings_.id_of(std::string(heap_.root(target).field));
        const bool is_far = !heap_.is_root(source) && heap_.typing().label(edge).named == 0 &&
                            heap_.references().from[edge] > most_offsets;
        const std::string via = is_far ? "" : names_.via(source, edge);
        return strings_.id_of(via.empty() ? std::string(any_element) : via);
    }

    Heap& heap_;
    Names& names_;
    std::FILE* out_;
    std::vector<Node> members_, heads_;
    std::vector<uint32_t> ordinal_;
    NameTable strings_;
    uint64_t written_ = 0;
    const char* separator_ = "";
};

}  // namespace

void write_heapsnapshot(Heap& heap, Names& names, const Bits& nodes, std::FILE* out) {
    HeapSnapshotWriter(heap, names, nodes, out).write();
}

}  // namespace mi
