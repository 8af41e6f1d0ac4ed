#include "heap/rewiring.h"

#include "support/parallel.h"

namespace mi {
namespace {

void append(PackedNumbers& to, const PackedNumbers& from, Edge begin, Edge end) {
    to.append(from, begin, end);
}

template <class Array>
void append(Array& to, const Array& from, Edge begin, Edge end) {
    if (begin == end) return;
    to.resize(to.size() + end - begin);
    std::copy_n(&from[begin], end - begin, to.data() + to.size() - (end - begin));
}

class Rewiring {
public:
    Rewiring(References scanned, Node first_root, Roots& roots, Typing& typing)
        : old_(std::move(scanned)),
          first_root_(first_root),
          roots_(roots),
          old_sources_(std::exchange(roots.source_of_reference, {})),
          typing_(typing),
          old_labels_(std::exchange(typing.labels, {})) {}

    References run() {
        typing_.labels.reserve(old_labels_.size() + typing_.contained_nodes.size());
        set_roots_aside();
        copy_objects();
        const size_t root_count = roots_.list.size();
        contents_.resize(root_count);
        for (uint32_t root = 0; root < root_count; root++) {
            for (Edge edge = old_.first[first_root_ + root]; edge < old_.first[first_root_ + root + 1];
                 edge++) {
                const Label label = root_labels_[edge - old_.first[first_root_]];
                const uint32_t holder = label.hold == Hold::bytes || label.hold == Hold::stale
                                            ? root
                                            : field(root, typing_.paths.names()[label.path]);
                contents_[holder].edges.push_back(edge);
            }
        }
        for (const Contents& contents : contents_) write_root(contents);
        typing_.contained_nodes = {};
        return std::move(references_);
    }

private:
    struct Contents {
        std::vector<Edge> edges;
        std::vector<uint32_t> fields;
    };

    void add(uint64_t from, Node target, uint64_t into, Label label) {
        references_.add(from, target, into);
        typing_.labels.push_back(label);
    }

    void copy_first_edges() {
        auto contained = typing_.contained_nodes.cbegin();
        for (Node next = 1; next <= first_root_; next++) {
            while (contained != typing_.contained_nodes.end() && contained->beside < old_.first[next])
                ++contained;
            references_.first.push_back(old_.first[next] + (contained - typing_.contained_nodes.begin()));
        }
    }

    void set_roots_aside() {
        for (Edge edge = old_.first[first_root_]; edge < old_.target.size(); edge++) {
            root_references_.add(old_.from[edge], old_.target[edge], old_.into[edge]);
            root_labels_.push_back(old_labels_[edge]);
        }
    }

    // Returns a task that rebuilds one column, in which a new reference gets value_of(its neighbour's, its
    // target). It works on local variables, since threads that write to neighbouring members would slow each
    // other down. The old column is freed at once, since this is the peak of memory use.
    template <class Column, class ValueOf>
    std::function<void()> copier(Column& old_column, Column& column, ValueOf value_of) {
        return [this, &old_column, &column, value_of] {
            const Column old = std::move(old_column);
            Column built = std::move(column);
            const Edge end = old_.first[first_root_];
            Edge next = 0;
            for (const auto [beside, node] : typing_.contained_nodes) {
                if (beside >= end) break;
                if (next <= beside) append(built, old, std::exchange(next, beside + 1), beside + 1);
                built.push_back(value_of(old[beside], node));
            }
            append(built, old, next, end);
            column = std::move(built);
        };
    }

    void copy_objects() {
        const auto same = [](auto old, Node) { return old; };
        run_together({copier(old_.from, references_.from, same),
                      copier(old_.into, references_.into, [](uint64_t, Node) { return 0; }),
                      copier(old_.target, references_.target, [](Node, Node added) { return added; }),
                      copier(old_labels_, typing_.labels, same), [this] { copy_first_edges(); }});
    }

    void copy_of_root(Edge edge) {
        const Edge index = edge - old_.first[first_root_];
        const uint64_t from = root_references_.from[index];
        add(from, root_references_.target[index], root_references_.into[index], root_labels_[index]);
        for (auto contained =
                 std::ranges::lower_bound(typing_.contained_nodes, edge, {}, &ContainedNode::beside);
             contained != typing_.contained_nodes.end() && contained->beside == edge; ++contained)
            add(from, contained->node, 0, root_labels_[index]);
    }

    // "orders[…]" lies in the field "orders", and "[…]" in the variable itself.
    uint32_t field(uint32_t root, std::string_view path) {
        path = without_elements(path);
        if (path.empty()) return root;
        if (const auto known = fields_.find({root, path}); known != fields_.end()) return known->second;
        const size_t dot = path.rfind('.');
        const uint32_t parent = dot == std::string_view::npos ? root : field(root, path.substr(0, dot));
        const auto index = static_cast<uint32_t>(roots_.list.size());
        roots_.list.push_back(roots_.list[root]);
        roots_.list.back().whole = first_root_ + root;
        roots_.list.back().field = path;
        contents_.emplace_back();
        contents_[parent].fields.push_back(index);
        return fields_[{root, path}] = index;
    }

    void write_root(const Contents& contents) {
        references_.begin_source();
        for (const uint32_t field : contents.fields) {
            add(0, first_root_ + field, 0, Label(0, Hold::owner));
            roots_.source_of_reference.push_back(none);
        }
        for (const Edge edge : contents.edges) {
            copy_of_root(edge);
            roots_.source_of_reference.resize(references_.target.size() - references_.first[first_root_],
                                              old_sources_[edge - old_.first[first_root_]]);
        }
    }

    References old_;
    References root_references_;
    std::vector<Label> root_labels_;
    References references_;
    Node first_root_;
    Roots& roots_;
    const std::vector<uint32_t> old_sources_;
    Typing& typing_;
    std::vector<Label> old_labels_;
    std::vector<Contents> contents_;  // by root or field
    std::map<std::pair<uint32_t, std::string_view>, uint32_t> fields_;
};

}  // namespace

References rewired(References scanned, Node first_root, Roots& roots, Typing& typing) {
    return Rewiring(std::move(scanned), first_root, roots, typing).run();
}

}  // namespace mi
