// Inference and ownership on types and destructors that exist only in memory.
#include <gtest/gtest.h>

#include "graph/reachability.h"
#include "inference/propagation.h"
#include "ownership/resolver.h"

namespace mi {
namespace {

using Released = Releases::Value;

// Blocks of whole words, and variables that each have one pointer.
class Program {
public:
    TypeId structure(const std::string& name, size_t words) {
        Type& type = facts_.types.emplace_back();
        type.kind = Type::Kind::record;
        type.name = name;
        type.size = 8 * words;
        return facts_.types.size() - 1;
    }

    // Adds a field after the others. With a `count`, it is an array of pointers.
    void add_pointer(TypeId holder, const std::string& name, TypeId target, size_t count = 0) {
        TypeId type = pointer_to(target);
        if (count != 0) {
            Type& array = facts_.types.emplace_back();
            array.kind = Type::Kind::array;
            array.size = 8 * count;
            array.target = std::exchange(type, facts_.types.size() - 1);
        }
        std::vector<Field>& fields = facts_.types[holder].fields;
        const uint64_t offset =
            fields.empty() ? 0 : fields.back().offset + facts_.types[fields.back().type].size;
        fields.push_back({name, type, offset});
    }

    // The first value is the object itself.
    void destructor(TypeId type, std::vector<Released> values) {
        facts_.releases[type] = {Releases::Source::code, "~" + facts_.types[type].name, std::move(values)};
    }
    void implicit_destructor(TypeId type) { facts_.releases[type].source = Releases::Source::implicit; }

    // `targets` are what its words point at, or none.
    Node block(TypeId type, std::vector<Node> targets = {}) {
        blocks_.push_back({facts_.types[type].size, std::move(targets)});
        return blocks_.size() - 1;
    }
    void global(TypeId type, Node target) {
        roots_.push_back({pointer_to(type), target, RootKind::variable});
    }
    void stack_word(Node target) { roots_.push_back({no_type, target, RootKind::thread}); }

    void analyse() {
        for (const Block& block : blocks_) add_object(block);
        snapshot_.heap_block_count = blocks_.size();
        std::vector<Variable> variables;
        std::vector<Node> roots;
        TypedGraph graph{snapshot_, typing_, {}};
        for (const Root& root : roots_) {
            if (root.type != no_type)
                variables.push_back(
                    {root.type, "", {{0, static_cast<Edge>(snapshot_.references.target.size())}}});
            roots.push_back(blocks_.size() + roots.size());
            graph.root_kinds.push_back(root.kind);
            snapshot_.references.begin_source();
            snapshot_.references.add(0, root.target, 0);
        }
        Types types(std::move(facts_));
        Slots slots(types, typing_.paths);
        find_types(snapshot_, types, slots, variables, typing_);
        reasons_ = find_reasons(graph, types, variables);
        const Bits live = reachable(graph.all(), roots);
        ignored_ =
            find_ignored(graph, reasons_, roots, live, find_doubted(graph, reasons_, roots, live), false);
        EXPECT_TRUE(reachable(graph.all().ignoring(ignored_), roots) == live) << "a reason has made a leak";
    }

    std::string reason(Node source, Node target) const { return reasons_[edge(source, target)].text(); }
    Strength strength(Node source, Node target) const { return reasons_.strength(edge(source, target)); }
    bool counts(Node source, Node target) const { return !ignored_[edge(source, target)]; }
    Node root(size_t index) const { return blocks_.size() + index; }

private:
    struct Block {
        uint64_t size;
        std::vector<Node> targets;
    };
    struct Root {
        TypeId type;
        Node target;
        RootKind kind;
    };

    TypeId pointer_to(TypeId target) {
        Type& type = facts_.types.emplace_back();
        type.kind = Type::Kind::pointer;
        type.name = facts_.types[target].name + "*";
        type.size = 8;
        type.target = target;
        return facts_.types.size() - 1;
    }

    void add_object(const Block& block) {
        Objects& objects = snapshot_.objects;
        objects.address.push_back(0x1000 * (objects.count() + 1));
        objects.size.push_back(block.size);
        for (PackedNumbers* column :
             {&objects.stack, &objects.class_id, &objects.birth, &objects.equal_group})
            column->push_back(0);
        snapshot_.references.begin_source();
        for (size_t word = 0; word < block.targets.size(); word++) {
            if (block.targets[word] != none) snapshot_.references.add(8 * word, block.targets[word], 0);
        }
    }

    Edge edge(Node source, Node target) const {
        const References& references = snapshot_.references;
        for (Edge edge = references.first[source]; edge < references.first[source + 1]; edge++) {
            if (references.target[edge] == target) return edge;
        }
        throw std::logic_error("no such reference");
    }

    TypeFacts facts_;
    std::vector<Block> blocks_;
    std::vector<Root> roots_;
    SnapshotFile snapshot_;
    Typing typing_;
    Reasons reasons_;
    Bits ignored_;
};

Released loading(std::vector<Releases::Load> loads, bool is_freed = false) {
    Released value;
    value.loads = std::move(loads);
    value.is_freed = is_freed;
    return value;
}

Released freed() { return loading({}, true); }

// struct Storage { Table* table; Server* server; }, and a global for each of the three.
class StorageProgram : public testing::Test, protected Program {
protected:
    StorageProgram() {
        add_pointer(storage_type, "table", table_type);
        add_pointer(storage_type, "server", server_type);
        add_pointer(server_type, "spare", table_type);
        global(storage_type, storage);
        global(table_type, table);
        global(server_type, server);
    }

    const TypeId table_type = structure("Table", 3), server_type = structure("Server", 4),
                 storage_type = structure("Storage", 2);
    const Node table = block(table_type), server = block(server_type),
               storage = block(storage_type, {table, server});
};

TEST_F(StorageProgram, WhatTheDestructorFreesIsOwnedAndTheRestIsBorrowed) {
    destructor(storage_type, {loading({{0, 0, 1}}), freed()});
    analyse();
    EXPECT_EQ(reason(storage, table), "freed in ~Storage");
    EXPECT_EQ(reason(storage, server), "not freed in ~Storage");
    EXPECT_TRUE(counts(storage, table) && !counts(root(1), table));
    EXPECT_TRUE(!counts(storage, server) && counts(root(2), server));
}

TEST(Ownership, AnArraysElementsHaveTheReasonOfTheArraysOwner) {
    Program program;
    const TypeId page = program.structure("Page", 3), row = program.structure("Row", 1),
                 book = program.structure("Book", 1), handle = program.structure("Handle", 1),
                 two_rows = program.structure("", 2);
    program.add_pointer(row, "page", page);
    program.add_pointer(book, "rows", row);
    program.add_pointer(handle, "book", book);
    program.destructor(book, {loading({{0, 0, 1}}), loading({{0, 8, 2}}, true), freed()});
    program.destructor(
        handle, {loading({{0, 0, 1}}), loading({{0, 0, 2}}, true), loading({{0, 8, 3}}, true), freed()});
    const Node outermost = program.block(handle, {1});
    program.block(book, {2});
    const Node rows = program.block(two_rows, {3}), first_page = program.block(page);
    program.global(handle, outermost);
    program.analyse();
    EXPECT_EQ(program.reason(rows, first_page), "freed by a loop in ~Book");
}

TEST_F(StorageProgram, WithoutADestructorsCodeAllStaysUnknown) {
    analyse();
    EXPECT_EQ(strength(storage, table), Strength::unknown);
    EXPECT_TRUE(counts(storage, table) && counts(root(1), table) && counts(storage, server));
}

TEST_F(StorageProgram, AnImplicitDestructorFreesNothing) {
    implicit_destructor(storage_type);
    analyse();
    EXPECT_EQ(strength(storage, table), Strength::borrow);
    EXPECT_FALSE(counts(storage, table));
}

TEST_F(StorageProgram, AFieldThatTheAnalysisLosesStaysUnknown) {
    Released lost;
    lost.is_lost = true;
    destructor(storage_type, {loading({{0, 0, 1}}), lost});
    analyse();
    EXPECT_EQ(strength(storage, table), Strength::unknown);
    EXPECT_EQ(strength(storage, server), Strength::borrow);
}

TEST_F(StorageProgram, AnObjectThatTheAnalysisLosesBorrowsNothing) {
    Released lost = loading({{0, 0, 1}});
    lost.is_lost = true;
    destructor(storage_type, {lost, freed()});
    analyse();
    EXPECT_EQ(strength(storage, table), Strength::owning);
    EXPECT_EQ(strength(storage, server), Strength::unknown);
}

// Two holders of one item, whose destructors free it on these conditions, and a raw pointer to it.
struct Rivalry : Program {
    Rivalry(code::Condition first_condition, code::Condition second_condition)
        : first(holder("First", first_condition)), second(holder("Second", second_condition)) {
        global(item_type, item);
        analyse();
    }

    Node holder(const std::string& name, code::Condition condition) {
        const TypeId type = structure(name, 1);
        add_pointer(type, "item", item_type);
        Released value = freed();
        value.condition = condition;
        destructor(type, {loading({{0, 0, 1}}), value});
        const Node node = block(type, {item});
        global(type, node);
        return node;
    }

    const TypeId item_type = structure("Item", 2);
    const Node item = block(item_type), first, second;
};

constexpr code::Condition guarded{.is_guarded = true}, counted{.is_counted = true};

TEST(Ownership, AGuardedFreeYieldsToASureOne) {
    const Rivalry program(guarded, {});
    EXPECT_EQ(program.reason(program.first, program.item),
              "its target has a surer owner than a conditional free in ~First");
    EXPECT_TRUE(!program.counts(program.first, program.item) && program.counts(program.second, program.item));
}

TEST(Ownership, GuardedFreesShareAndStillOutweighARawPointer) {
    const Rivalry program(guarded, guarded);
    EXPECT_EQ(program.reason(program.first, program.item), "freed under a condition in ~First");
    EXPECT_TRUE(program.counts(program.first, program.item) && program.counts(program.second, program.item));
    EXPECT_FALSE(program.counts(program.root(2), program.item));
}

TEST(Ownership, ACountedBlockMayHaveAnyNumberOfOwners) {
    const Rivalry program(guarded, counted);
    EXPECT_TRUE(program.counts(program.first, program.item) && program.counts(program.second, program.item));
}

TEST(Ownership, AGuardedParentPointerDoesNotOwnItsOwner) {
    Program program;
    const TypeId node = program.structure("Node", 2);
    program.add_pointer(node, "child", node);
    program.add_pointer(node, "parent", node);
    Released parent = freed();
    parent.condition = guarded;
    program.destructor(node, {loading({{0, 0, 1}, {8, 0, 2}}), freed(), parent});
    const Node top = 1, leaf = program.block(node, {none, top});
    program.global(node, program.block(node, {leaf}));
    program.global(node, leaf);
    program.analyse();
    EXPECT_EQ(program.reason(leaf, top), "its target owns its holder");
    EXPECT_TRUE(program.counts(program.root(0), top) && !program.counts(program.root(1), leaf));
}

TEST(Ownership, NorDoesOneThatSeveralChildrenShare) {
    Program program;
    const TypeId node = program.structure("Node", 3);
    for (const char* field : {"left", "right", "parent"}) program.add_pointer(node, field, node);
    program.destructor(node, {loading({{0, 0, 1}, {8, 0, 1}, {16, 0, 1}}), freed()});
    const Node top = 2, left = program.block(node, {none, none, top}),
               right = program.block(node, {none, none, top});
    program.global(node, program.block(node, {left, right}));
    program.global(node, left);
    program.analyse();
    EXPECT_EQ(program.reason(left, top), "its target owns its holder");
    EXPECT_TRUE(program.counts(program.root(0), top) && !program.counts(program.root(1), left));
}

TEST(Ownership, UnregisteringGivesAnObjectNothingOfItsParents) {
    Program program;
    const TypeId entry_type = program.structure("Entry", 3), parent_type = program.structure("Parent", 2),
                 child_type = program.structure("Child", 1);
    program.add_pointer(parent_type, "first", entry_type);
    program.add_pointer(child_type, "parent", parent_type);
    program.destructor(child_type, {loading({{0, 0, 1}}), loading({{0, 0, 2}}), freed()});
    const Node entry = program.block(entry_type), parent = program.block(parent_type, {entry}),
               child = program.block(child_type, {parent});
    program.global(child_type, child);
    program.analyse();
    EXPECT_EQ(program.strength(child, parent), Strength::borrow);
    EXPECT_EQ(program.strength(parent, entry), Strength::unknown);
    EXPECT_TRUE(program.counts(child, parent));
}

TEST(Ownership, ALoopOverAnArrayStaysWithinThatArray) {
    Program program;
    const TypeId item = program.structure("Item", 2), holder_type = program.structure("Holder", 4);
    program.add_pointer(holder_type, "before", item);
    program.add_pointer(holder_type, "items", item, 2);
    program.add_pointer(holder_type, "after", item);
    program.destructor(holder_type, {loading({{8, 8, 1}}), freed()});
    const std::vector<Node> items{program.block(item), program.block(item), program.block(item),
                                  program.block(item)};
    const Node holder = program.block(holder_type, items);
    program.global(holder_type, holder);
    program.analyse();
    for (size_t index = 0; index < items.size(); index++)
        EXPECT_EQ(program.strength(holder, items[index]),
                  index == 1 || index == 2 ? Strength::owning : Strength::borrow);
}

TEST(Ownership, ALongListWhoseNodesEachFreeTheNextIsWalkedOnce) {
    Program program;
    const TypeId link = program.structure("Link", 1);
    program.add_pointer(link, "next", link);
    program.destructor(link, {loading({{0, 0, 1}}), loading({{0, 0, 1}}, true)});
    Node head = program.block(link);
    for (int count = 0; count < 200'000; count++) head = program.block(link, {head});
    program.global(link, head);
    program.global(link, 5);
    program.analyse();
    EXPECT_EQ(program.strength(6, 5), Strength::owning);
    EXPECT_FALSE(program.counts(program.root(1), 5));
}

TEST(Ownership, TheLastNodeOfACircularListDoesNotOwnItsHead) {
    Program program;
    const TypeId link = program.structure("Link", 1), list_type = program.structure("List", 2);
    program.add_pointer(link, "next", link);
    program.add_pointer(list_type, "first", link);
    program.destructor(list_type, {loading({{0, 0, 1}}), loading({{0, 0, 1}}, true)});
    const Node list = 1, last = program.block(link, {list});
    program.global(list_type, program.block(list_type, {last}));
    program.analyse();
    EXPECT_EQ(program.strength(list, last), Strength::owning);
    EXPECT_NE(program.strength(last, list), Strength::owning);
}

TEST(Ownership, APartDoesNotOwnTheObjectThatItIsReleasedThrough) {
    Program program;
    const TypeId part_type = program.structure("Part", 3), whole_type = program.structure("Whole", 2),
                 store_type = program.structure("Store", 1);
    program.add_pointer(part_type, "whole", whole_type);
    program.add_pointer(whole_type, "part", part_type);
    program.add_pointer(store_type, "whole", whole_type);
    program.destructor(
        store_type, {loading({{0, 0, 1}}), loading({{0, 0, 2}}, true), loading({{0, 0, 3}}, true), freed()});
    const Node whole = 1, part = program.block(part_type, {whole});
    program.block(whole_type, {part});
    program.global(store_type, program.block(store_type, {whole}));
    program.analyse();
    EXPECT_EQ(program.strength(whole, part), Strength::owning);
    EXPECT_NE(program.strength(part, whole), Strength::owning);
}

TEST(Ownership, LinksBetweenLikeNodesAreNoBorrows) {
    Program program;
    const TypeId link = program.structure("Link", 1);
    program.add_pointer(link, "next", link);
    program.implicit_destructor(link);
    const Node last = program.block(link), first = program.block(link, {last});
    program.global(link, first);
    program.global(link, last);
    program.analyse();
    EXPECT_TRUE(program.counts(first, last));
}

TEST(Ownership, AStackWordYieldsToAFieldThatBorrows) {
    Program program;
    const TypeId item_type = program.structure("Item", 2), view_type = program.structure("View", 1);
    program.add_pointer(view_type, "item", item_type);
    program.implicit_destructor(view_type);
    const Node item = program.block(item_type), view = program.block(view_type, {item});
    program.global(view_type, view);
    program.stack_word(item);
    program.analyse();
    EXPECT_TRUE(program.counts(view, item));
    EXPECT_FALSE(program.counts(program.root(1), item));
}

}  // namespace
}  // namespace mi
