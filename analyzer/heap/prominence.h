#pragma once

#include <compare>

#include "heap/heap.h"

namespace mi {

// Orders roots by how much they tell the user. The greater is listed first.
struct Prominence {
    enum class Tier : uint8_t { unnamed_word, no_variable, library_variable, program_variable };
    Tier tier = Tier::no_variable;
    uint64_t size = 0;  // a large variable is more likely to be the owner than a lone pointer
    std::string_view symbol;

    bool operator==(const Prominence&) const = default;
    std::strong_ordering operator<=>(const Prominence& other) const {
        return std::tie(tier, size, other.symbol) <=> std::tie(other.tier, other.size, symbol);
    }
};

inline Prominence prominence_of(const Heap& heap, Node root) {
    using Tier = Prominence::Tier;
    const Root& entry = heap.root(root);
    if (entry.symbol != nullptr) {
        const bool in_program = heap.snapshot().modules[entry.owner].main;
        return {in_program ? Tier::program_variable : Tier::library_variable, entry.symbol->size,
                entry.symbol->name};
    }
    if (entry.kind == Root::Kind::declared)
        return {Tier::program_variable, 0, heap.snapshot().hooked.names[entry.owner]};
    const bool is_word = entry.kind == Root::Kind::global || entry.kind == Root::Kind::thread_local_variable;
    return {is_word ? Tier::unnamed_word : Tier::no_variable, 0, ""};
}

}  // namespace mi
