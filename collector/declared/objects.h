// The objects and skipped ranges that the program has declared. Everything here runs inside the program's
// call of a hook.
#pragma once

#include "declared/keys.h"
#include "declared/names.h"
#include "declared/table.h"
#include "system/range.h"
#include "unwind/stack_table.h"

namespace mi::declared {

// `plain` is for an undeclared heap block that an edge leads to. It gets a record so that the edge ends when
// the block is freed.
enum class Form : uint8_t { scanned, managed, skipped, plain };

struct Object {
    std::atomic<Key> key;  // 0 while the record is free
    uint64_t size, used;
    uint32_t tag;
    unwind::StackId stack;
    NameId tier;
    uint32_t next;
    uint32_t first_edge;  // guarded by the lock of its edges
    std::atomic<uint32_t> generation;
    std::atomic<uint32_t> value_holders;  // edges and roots that hold it as a value
    Form form;
    std::atomic<bool> is_copy;

    uint64_t hash() const;
};

inline constinit Table<Object> object_table;

// Null once the object is released.
inline Object* object_of(Life life) {
    Object& object = object_table[life.record];
    return object.generation.load(std::memory_order_relaxed) == life.generation ? &object : nullptr;
}

struct Declaration {
    Form form;
    uint32_t tag;
    uint64_t size, used;
    unwind::StackId stack;
};

// These count a misuse if they need an object and there is none.
void declare(Key key, const Declaration& declaration);
void release(Key key);
void move(Key from, Key to);
void set_tier(Key key, NameId tier);
void stop_skipping(Key key);

// Gives a heap block a record, unless it has one.
void note_block(Key key);
// If a declaration covers the whole block, moves and resizes it to follow a realloc.
void follow_realloc(system::Range before, system::Range after);

// Looks up an object and locks its shard, so that it cannot be released or moved. A thread may pin only one
// object at a time.
class Pinned {
public:
    explicit Pinned(Key key);
    ~Pinned() { shard_.unlock(); }
    Pinned(const Pinned&) = delete;
    Pinned& operator=(const Pinned&) = delete;

    explicit operator bool() const { return has_record() && (*this)->form != Form::plain; }
    bool has_record() const { return record_ != 0; }
    Object* operator->() const { return &object_table[record_]; }
    Life life() const { return {record_, (*this)->generation.load(std::memory_order_relaxed)}; }

private:
    Table<Object>::Shard& shard_;
    uint32_t record_;
};

// Set by the first declaration of an address. Until then, free need not call release_within.
inline constinit std::atomic<bool> has_addresses{false};

// Releases every object and skipped range that starts in `range`, which is about to be freed or unmapped.
void release_within(system::Range range);

}  // namespace mi::declared
