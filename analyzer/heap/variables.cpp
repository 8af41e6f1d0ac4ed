#include "heap/variables.h"

#include "snapshot/memory_image.h"

namespace mi {
namespace {

using Word = Variable::Word;

class VariableFinder {
public:
    VariableFinder(const Snapshot& snapshot, const References& graph, const Roots& roots, Types& types,
                   const MemoryImage* image)
        : references_(graph),
          first_root_(snapshot.objects.count()),
          sources_(snapshot.root_sources),
          roots_(roots),
          types_(types),
          image_(image) {}

    std::vector<Variable> find(std::span<const PresumedLocal> presumed) {
        add_presumed(presumed);
        // A root's fields may have taken its references over.
        std::map<uint32_t, std::vector<Edge>> edges_of_root;
        for (uint32_t index = 0; index < roots_.list.size(); index++) {
            const Root& root = roots_.list[index];
            if (root.symbol == nullptr && root.kind != Root::Kind::thread) continue;
            std::vector<Edge>& edges = edges_of_root[root.whole != none ? root.whole - first_root_ : index];
            const Node node = first_root_ + index;
            for (Edge edge = references_.first[node]; edge < references_.first[node + 1]; edge++) {
                if (roots_.source_of_reference[edge - references_.first[first_root_]] != none)
                    edges.push_back(edge);
            }
        }
        for (const auto& [index, edges] : edges_of_root) {
            const Root& root = roots_.list[index];
            root.symbol != nullptr ? add_global(root, edges) : add_locals(root.owner, edges);
        }
        return std::move(variables_);
    }

private:
    const RootSource& source_of(Edge edge) const {
        return sources_[roots_.source_of_reference[edge - references_.first[first_root_]]];
    }

    void add(Variable variable) {
        std::ranges::stable_sort(variable.words, {}, &Word::offset);
        if (!variable.words.empty()) variables_.push_back(std::move(variable));
    }

    void add_presumed(std::span<const PresumedLocal> presumed) {
        std::map<size_t, std::vector<Word>> words_of;
        for (const Edge edge : presumed_edges(references_, roots_, first_root_)) {
            const uint64_t from = references_.from[edge];
            words_of[from / PresumedLocal::largest].push_back({from % PresumedLocal::largest, edge});
        }
        for (auto& [index, words] : words_of)
            add({presumed[index].type, presumed[index].name, std::move(words)});
    }

    // A thread-local variable is one for each thread.
    void add_global(const Root& root, std::span<const Edge> edges) {
        const TypeId type =
            types_.of_variable({root.owner, root.address}, root.kind == Root::Kind::thread_local_variable);
        if (type == no_type) return;
        std::map<ThreadId, Variable> by_thread;
        for (const Edge edge : edges)
            by_thread[source_of(edge).thread].words.push_back({references_.from[edge] - root.address, edge});
        for (auto& [thread, variable] : by_thread) {
            const auto origin =
                image_ != nullptr ? image_->origin_of(source_of(variable.words[0].edge)) : std::nullopt;
            add({type, "", std::move(variable.words), origin ? *origin + root.address : 0});
        }
    }

    void add_locals(ThreadId thread, std::span<const Edge> edges) {
        std::vector<Word> stack, registers;
        for (const Edge edge : edges) {
            (source_of(edge).kind == RootSource::Kind::stack ? stack : registers)
                .push_back({references_.from[edge], edge});
        }
        std::ranges::stable_sort(stack, {}, &Word::offset);
        std::ranges::stable_sort(registers, {}, &Word::offset);
        for (const Local& local : types_.locals_of(thread)) {
            Variable variable{local.type, local.name, {}};
            const uint64_t size = types_[local.type].size;
            for (const Local::Piece& piece : local.pieces) {
                const std::vector<Word>& words = piece.in_register ? registers : stack;
                const uint64_t length = std::min(piece.size, size - std::min(size, piece.offset));
                auto word = std::ranges::lower_bound(words, piece.from, {}, &Word::offset);
                for (; word != words.end() && word->offset - piece.from + sizeof(void*) <= length; ++word) {
                    variable.words.push_back({piece.offset + word->offset - piece.from, word->edge});
                }
            }
            add(std::move(variable));
        }
    }

    const References& references_;
    Node first_root_;
    const std::vector<RootSource>& sources_;
    const Roots& roots_;
    Types& types_;
    const MemoryImage* image_;
    std::vector<Variable> variables_;
};

}  // namespace

std::vector<Edge> presumed_edges(const References& graph, const Roots& roots, Node first_root) {
    std::vector<Edge> edges;
    for (uint32_t index = 0; index < roots.source_of_reference.size(); index++) {
        const Edge edge = graph.first[first_root] + index;
        if (roots.source_of_reference[index] == none && graph.target[edge] < first_root)
            edges.push_back(edge);
    }
    return edges;
}

std::vector<Variable> find_variables(const Snapshot& snapshot, const References& graph, const Roots& roots,
                                     std::span<const PresumedLocal> presumed, Types& types,
                                     const MemoryImage* image) {
    return VariableFinder(snapshot, graph, roots, types, image).find(presumed);
}

}  // namespace mi
