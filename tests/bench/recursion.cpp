// recursion DEPTH: a small compiler's passes over random expressions, each nested about DEPTH deep.
//
// It builds a tree, renames its variables into a copy, and evaluates that with boxed values. Every pass
// recurses through one of several call sites at each level, so nearly every node is reached by a stack never
// seen before.
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <random>
#include <string>
#include <unordered_map>

namespace {

constexpr long total_nodes = 400'000;

struct Node {
    enum Kind { variable, sum, product, choice } kind;
    std::string name;
    std::unique_ptr<Node> left, right;
};
using Tree = std::unique_ptr<Node>;
using Value = std::unique_ptr<unsigned>;

std::minstd_rand random_bits;
long nodes_built = 0;
std::unordered_map<std::string, unsigned> variables;

// One operand carries the nesting on, and the other is small.
[[gnu::noinline]] Tree build(int depth) {
    nodes_built++;
    auto node = std::make_unique<Node>();
    if (depth == 0) {
        node->name = "variable_number_" + std::to_string(random_bits() % 1000);
        return node;
    }
    node->kind = static_cast<Node::Kind>(Node::sum + random_bits() % 3);
    const int small = static_cast<int>(random_bits() % std::min(depth, 4));
    const bool leans_left = random_bits() % 2 == 0;
    node->left = build(leans_left ? depth - 1 : small);
    node->right = build(leans_left ? small : depth - 1);
    return node;
}

[[gnu::noinline]] Tree renamed(const Node& node) {
    auto copy = std::make_unique<Node>();
    copy->kind = node.kind;
    if (node.kind == Node::variable) {
        copy->name = "scope::" + node.name;
    } else {
        copy->left = renamed(*node.left);
        copy->right = renamed(*node.right);
    }
    return copy;
}

[[gnu::noinline]] Value evaluate(const Node& node) {
    if (node.kind == Node::variable) return std::make_unique<unsigned>(++variables[node.name]);
    const Value left = evaluate(*node.left), right = evaluate(*node.right);
    return std::make_unique<unsigned>(node.kind == Node::sum       ? *left + *right
                                      : node.kind == Node::product ? *left * *right
                                                                   : std::max(*left, *right));
}

}  // namespace

int main(int count, char** arguments) {
    const int depth = count == 2 ? atoi(arguments[1]) : 0;
    if (depth <= 0) {
        fputs("usage: recursion DEPTH\n", stderr);
        return 2;
    }
    unsigned checksum = 0;
    while (nodes_built < total_nodes) checksum += *evaluate(*renamed(*build(depth)));
    printf("%u\n", checksum);
}
