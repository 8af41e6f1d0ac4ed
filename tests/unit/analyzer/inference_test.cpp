// The catalog and type inference, on types and heaps that exist only in memory.
#include <gtest/gtest.h>

#include "inference/propagation.h"
#include "symbols/elf/source_names.h"

namespace mi {
namespace {

using Kind = Type::Kind;

class Inference : public testing::Test {
protected:
    struct Word {
        uint64_t offset;
        Node target;
        uint64_t into = 0;
    };

    TypeId add(Kind kind, const std::string& name, uint64_t size, TypeId target = no_type) {
        Type& type = facts_.types.emplace_back();
        type.kind = kind;
        type.name = name;
        type.size = size;
        type.target = target;
        return facts_.types.size() - 1;
    }
    Type& type(TypeId id) { return facts_.types[id]; }
    TypeId pointer_to(TypeId id) { return add(Kind::pointer, type(id).name + "*", 8, id); }
    TypeId bytes(uint64_t count) { return add(Kind::array, "char[]", count, add(Kind::scalar, "char", 1)); }
    TypeId record(const std::string& name, uint64_t size, std::vector<Field> fields) {
        const TypeId id = add(Kind::record, name, size);
        type(id).fields = std::move(fields);
        return id;
    }
    TypeId instance(const std::string& name, uint64_t size, std::vector<Field> fields,
                    std::vector<TypeId> arguments) {
        const TypeId id = record(name, size, std::move(fields));
        type(id).library = true;
        type(id).arguments = std::move(arguments);
        return id;
    }

    TypeId unique_ptr_to(TypeId id) {
        return instance("std::unique_ptr<" + type(id).name + ">", 8, {{"_M_head_impl", pointer_to(id), 0}},
                        {id});
    }
    TypeId vector_of(TypeId id) {
        const TypeId pointer = pointer_to(id);
        return instance(
            "std::vector<" + type(id).name + ">", 24,
            {{"_M_start", pointer, 0}, {"_M_finish", pointer, 8}, {"_M_end_of_storage", pointer, 16}}, {id});
    }
    TypeId flat_set_of(TypeId id) {
        return instance("absl::flat_hash_set<" + type(id).name + ">", 8, {{"slots_", pointer_to(id), 0}},
                        {id});
    }

    TypeId one_of(uint64_t size, std::vector<Field> alternatives) {
        const TypeId id = record("Value", size, std::move(alternatives));
        type(id).kind = Kind::alternatives;
        return id;
    }

    // The blocks that follow come from a new call.
    void allocate_by(Allocation allocation) {
        stack_ = snapshot_.frames.size();
        snapshot_.frames.push_back({{0, stack_}});
        facts_.allocations[{0, stack_}] = allocation;
    }
    Node block(uint64_t size, const std::vector<Word>& words = {}) {
        Objects& objects = snapshot_.objects;
        objects.address.push_back(uint64_t{0x10000} * (objects.count() + 1));
        objects.size.push_back(size);
        objects.stack.push_back(stack_);
        for (PackedNumbers* column : {&objects.class_id, &objects.birth, &objects.equal_group})
            column->push_back(0);
        add_source(words);
        return snapshot_.heap_block_count++;
    }
    // After all blocks.
    Node global(TypeId id, const std::vector<Word>& words) {
        Variable& variable = variables_.emplace_back(Variable{id, "", {}});
        Edge edge = snapshot_.references.target.size();
        for (const Word& word : words) variable.words.push_back({word.offset, edge++});
        add_source(words);
        return snapshot_.heap_block_count + variables_.size() - 1;
    }
    Node local(TypeId id, const std::vector<Word>& words) {
        const Node root = global(id, words);
        variables_.back().name = "main::local";
        return root;
    }

    void infer() {
        Types types(facts_);
        Slots slots(types, typing.paths);
        find_types(snapshot_, types, slots, variables_, typing);
    }
    Slot::Kind slot_at(TypeId id, uint64_t offset) {
        Types types(facts_);
        return Slots(types, typing.paths).at(id, offset).kind;
    }

    Edge edge(Node source, uint32_t index = 0) const { return snapshot_.references.first[source] + index; }
    Hold hold(Node source, uint32_t index = 0) const { return typing.label(edge(source, index)).hold; }

private:
    void add_source(const std::vector<Word>& words) {
        snapshot_.references.begin_source();
        for (const Word& word : words) snapshot_.references.add(word.offset, word.target, word.into);
    }

    StackId stack_ = 0;
    TypeFacts facts_;
    SnapshotFile snapshot_;
    std::vector<Variable> variables_;

protected:
    Typing typing;
    const TypeId number = add(Kind::scalar, "long", 8);
    const TypeId item = record("Item", 16, {{"id", number, 0}, {"weight", number, 8}});
};

TEST_F(Inference, AVectorOwnsItsElementsUpToItsLength) {
    const Node kept = block(16), popped = block(16), buffer = block(32, {{0, kept}, {8, popped}});
    const Node root = global(vector_of(unique_ptr_to(item)), {{0, buffer}, {8, buffer, 8}, {16, buffer, 32}});
    infer();
    EXPECT_EQ(typing.view(buffer).name, "std::vector<std::unique_ptr<Item>>");
    EXPECT_EQ(typing.path(edge(root)), "[…]");
    EXPECT_EQ(typing.view(kept).name, "Item");
    EXPECT_EQ(hold(buffer, 0), Hold::owner);
    EXPECT_EQ(hold(buffer, 1), Hold::stale);
    EXPECT_FALSE(typing.view(popped).is_typed());
}

TEST_F(Inference, AVectorDoesNotOwnTheArenaThatItStarts) {
    const Node other = block(16), arena = block(4096, {{800, other}});
    const Node root = global(vector_of(number), {{0, arena}, {8, arena, 16}, {16, arena, 32}});
    infer();
    EXPECT_EQ(hold(root), Hold::pointer);
    EXPECT_FALSE(typing.has_sole_owner[arena]);
}

TEST_F(Inference, AProgramsClassIsNotTakenForALibrarysOfTheSameShortName) {
    const Node ours = block(16), rusts = block(16);
    const Node our_root = global(record("Box<Item>", 8, {{"pointer", pointer_to(item), 0}}), {{0, ours}});
    const Node rusts_root =
        global(instance("Box<Item>", 8, {{"pointer", pointer_to(item), 0}}, {item}), {{0, rusts}});
    infer();
    EXPECT_EQ(hold(our_root), Hold::pointer);
    EXPECT_EQ(hold(rusts_root), Hold::owner);
}

TEST_F(Inference, AnUnknownLayoutOfAKnownTemplateIsAPlainStructure) {
    const Node target = block(16);
    const Node root =
        global(instance("std::vector<Item>", 8, {{"_M_start", pointer_to(item), 0}}, {item}), {{0, target}});
    infer();
    EXPECT_EQ(hold(root), Hold::pointer);
    EXPECT_EQ(typing.view(target).name, "Item");
}

// A flat table's erased slot keeps its pointer, and the block behind that may be used again.
class ErasedSlot : public Inference {
protected:
    Node table(Node target) { return block(32, {{24, target}}); }
    void hold_table(Node table) { global(set, {{0, table, 24}}); }

    const TypeId set = flat_set_of(unique_ptr_to(item));
    const Node reused = block(16);
};

TEST_F(ErasedSlot, GivesWayToASureOwner) {
    const Node slots = table(reused);
    hold_table(slots);
    const Node owner = global(unique_ptr_to(item), {{0, reused}});
    infer();
    EXPECT_EQ(hold(owner), Hold::owner);
    EXPECT_EQ(hold(slots), Hold::leftover);
}

TEST_F(ErasedSlot, DoesNotOwnABlockOfAnotherType) {
    const Node slots = table(reused);
    hold_table(slots);
    global(pointer_to(record("Other", 16, {{"text", bytes(16), 0}})), {{0, reused}});
    infer();
    EXPECT_EQ(hold(slots), Hold::leftover);
    EXPECT_EQ(typing.view(reused).name, "Other");
}

TEST_F(ErasedSlot, CannotBeToldFromAFullOneInAnotherTable) {
    const Node first = table(reused), second = table(reused);
    hold_table(first);
    hold_table(second);
    infer();
    EXPECT_EQ(hold(first), Hold::owner);
    EXPECT_EQ(hold(second), Hold::owner);
}

TEST_F(ErasedSlot, LosesToTheTableWhoseOtherElementsComeFromTheSameStack) {
    constexpr uint64_t count = 20, control_bytes = 32;
    std::vector<Word> slots[2];
    for (std::vector<Word>& each : slots) {
        allocate_by({});
        for (uint64_t index = 0; index < count; index++)
            each.push_back({control_bytes + 8 * index, block(16)});
    }
    slots[0].push_back({control_bytes + 8 * count, slots[1][0].target});
    slots[1].push_back({control_bytes + 8 * count, slots[0][0].target});
    const Node tables[] = {block(200, slots[0]), block(200, slots[1])};
    for (const Node each : tables) global(set, {{0, each, control_bytes}});
    infer();
    for (const Node each : tables) {
        EXPECT_EQ(hold(each, 0), Hold::owner);
        EXPECT_EQ(hold(each, count), Hold::pointer);
    }
}

TEST_F(Inference, ALeftoverDoesNotOwnTheOwnerOfItsBlock) {
    const TypeId tree = one_of(8, {});
    const TypeId box = unique_ptr_to(tree);
    type(tree).fields = {{"child", box}, {"leaf", number}};
    constexpr Node parent = 0, child = 1;
    block(8, {{0, child}});
    block(8, {{0, parent}});
    global(tree, {{0, parent}});
    infer();
    EXPECT_EQ(hold(parent), Hold::owner);
    EXPECT_EQ(hold(child), Hold::pointer);
}

TEST_F(Inference, ALocalThatHasBeenMovedFromGivesWayToTheHeap) {
    const Node moved = block(16), buffer = block(8, {{0, moved}});
    local(vector_of(unique_ptr_to(item)), {{0, buffer}, {8, buffer, 8}});
    const Node copy = local(unique_ptr_to(item), {{0, moved}});
    infer();
    EXPECT_EQ(hold(buffer), Hold::owner);
    EXPECT_EQ(hold(copy), Hold::pointer);
}

TEST_F(Inference, TheTargetTellsWhichAlternativeIsInUse) {
    const TypeId twin = record("Twin", 16, {{"text", bytes(16), 0}}),
                 large = record("Large", 64, {{"text", bytes(64), 0}});
    const TypeId value = one_of(
        8, {{"item", unique_ptr_to(item)}, {"twin", unique_ptr_to(twin)}, {"large", pointer_to(large)}});
    const Node either = block(16), any = block(64);
    allocate_by({Allocation::Kind::object, twin});
    const Node made = block(16);
    const Node to_either = global(value, {{0, either}}), to_any = global(value, {{0, any}}),
               to_made = global(value, {{0, made}});
    infer();
    EXPECT_EQ(typing.path(edge(to_made)), "twin");
    EXPECT_EQ(hold(to_made), Hold::owner);
    EXPECT_FALSE(typing.view(either).is_typed());
    EXPECT_EQ(hold(to_either), Hold::owner);
    EXPECT_FALSE(typing.view(any).is_typed()) << "it may be derived from an Item";
    EXPECT_EQ(hold(to_any), Hold::unknown);
}

class ConstantSize : public Inference {
protected:
    ConstantSize() { allocate_by({.constant_size = 32}); }

    const TypeId job =
        record("Job", 32, {{"base", item, 0}, {"data", pointer_to(no_type), 16}, {"tries", number, 24}});
};

TEST_F(ConstantSize, MakesBlocksWhatTheOthersOfTheirCallAre) {
    const Node known = block(32), behind_void = block(32);
    allocate_by({});
    const Node foreign = block(32);
    global(pointer_to(job), {{0, known}});
    global(pointer_to(no_type), {{0, behind_void}});
    infer();
    EXPECT_EQ(typing.view(behind_void).name, "Job");
    EXPECT_FALSE(typing.view(foreign).is_typed());
}

TEST_F(ConstantSize, SaysNothingIfTheKnownBlocksDisagree) {
    const Node first = block(32), second = block(32), third = block(32);
    global(pointer_to(job), {{0, first}});
    global(pointer_to(record("Other", 32, {{"text", bytes(32), 0}})), {{0, second}});
    infer();
    EXPECT_FALSE(typing.view(third).is_typed());
}

TEST_F(ConstantSize, SaysNothingIfOneBlockHasAPointerInThePlaceOfANumber) {
    const Node first = block(32), second = block(32);
    block(32, {{24, first}});
    global(pointer_to(job), {{0, first}});
    infer();
    EXPECT_FALSE(typing.view(second).is_typed());
}

TEST_F(ConstantSize, IsNotNamedByOneDanglingPointer) {
    const Node reused = block(32), next = block(32);
    for (int count = 0; count < 100; count++) block(32);
    global(pointer_to(job), {{0, reused}});
    infer();
    EXPECT_FALSE(typing.view(next).is_typed());
}

TEST_F(Inference, AVirtualBaseIsPlacedOnlyIfTheSizesAddUp) {
    const TypeId stored = record("Stored", 8, {{"item", pointer_to(item), 0}});
    const std::vector<Field> fields{{.name = "", .type = stored, .kind = Field::Kind::virtual_base},
                                    {"_vptr.Crate", pointer_to(no_type), 0},
                                    {"weight", number, 8}};
    EXPECT_EQ(slot_at(record("Crate", 24, fields), 16), Slot::Kind::pointer);
    EXPECT_EQ(slot_at(record("Crate", 32, fields), 16), Slot::Kind::unknown);
}

TEST_F(Inference, ABTreeHasOnlyTheChildrenThatPointBack) {
    // Room for 4 elements of 8 bytes after a header of 16, and in an inner node for 5 children.
    constexpr Node root = 0, child = 1, moved = 2, other = 3;
    block(88, {{0, child}, {48, child}, {56, moved}});
    block(48, {{0, root}});
    block(48, {{0, other}});
    block(88);
    global(instance("absl::btree_set<long>", 8, {{"root_", pointer_to(no_type), 0}}, {number}), {{0, root}});
    infer();
    EXPECT_EQ(typing.view(child).name, "absl::btree_set<long>");
    EXPECT_EQ(hold(root, 1), Hold::link);
    EXPECT_FALSE(typing.view(moved).is_typed());
    ASSERT_EQ(typing.contained_nodes.size(), 1);
    EXPECT_EQ(typing.contained_nodes[0].node, child);
}

TEST_F(Inference, AnArenaOwnsItsChainsOfBlocksButNotWhatTheyPointAt) {
    // Each thread's header lies at 24 in its oldest block.
    constexpr Node oldest = 0, middle = 1, newest = 2, of_other_thread = 3, outside = 4;
    block(256, {{24, newest}, {32, of_other_thread, 24}});
    block(512, {{0, oldest}, {64, outside}});
    block(1024, {{0, middle}});
    block(256);
    block(256);
    const TypeId link = pointer_to(no_type),
                 header = record("SerialArena", 16, {{"head_", link, 0}, {"next_", link, 8}});
    const Node root = global(record("google::protobuf::Arena", 8, {{"threads_", pointer_to(header), 0}}),
                             {{0, oldest, 24}});
    infer();
    EXPECT_EQ(hold(root), Hold::owner);
    for (const Node owned : {oldest, middle, newest, of_other_thread})
        EXPECT_EQ(typing.view(owned).name, "google::protobuf::Arena") << owned;
    EXPECT_EQ(hold(middle, 1), Hold::unknown);
    EXPECT_FALSE(typing.has_sole_owner[outside]);
}

TEST_F(Inference, RawStorageMayHoldPointersButTextMayNot) {
    const TypeId unit = record("AlignedType<8>", 8, {});
    const TypeId aligned =
        record("Aligned", 32, {{.name = "room", .type = bytes(32), .stated_alignment = 8}});
    const TypeId overlaid = record("Overlaid", 32, {{"room", bytes(32), 0}, {"aligner", number, 0}});
    type(overlaid).kind = Kind::alternatives;
    for (const TypeId storage : {add(Kind::array, "AlignedType<8>[4]", 32, unit), aligned, overlaid}) {
        for (const uint64_t offset : {0, 24})
            EXPECT_EQ(slot_at(storage, offset), Slot::Kind::unknown) << type(storage).name;
    }
    EXPECT_EQ(slot_at(record("Named", 32, {{"id", number, 0}, {"name", bytes(24), 8}}), 8),
              Slot::Kind::bytes);
}

TEST(LibraryNames, LoseTheirInlineNamespacesAndUsualArguments) {
    EXPECT_EQ(
        tidy_name("absl::lts_20230125::flat_hash_set<int, absl::lts_20230125::hash_internal::Hash<int>, "
                  "std::equal_to<int>, std::allocator<int> >"),
        "absl::flat_hash_set<int>");
    EXPECT_EQ(tidy_name("std::__debug::vector<alloc::vec::Vec<u8>>"), "std::vector<Vec<u8>>");
    EXPECT_EQ(tidy_name("alloc::vec::Vector"), "alloc::vec::Vector");
    EXPECT_EQ(unabbreviated("Vec"), "alloc::vec::Vec");
}

}  // namespace
}  // namespace mi
