#pragma once

#include "heap/values/value.h"
#include "questions/common/answer.h"
#include "questions/history/ages.h"
#include "questions/size/size.h"

namespace mi {

// The other end of a reference.
struct Link {
    std::string name;
    std::optional<uint64_t> address;  // absent for a root
    std::string via;                  // the reference's place in its source
    bool via_is_field = false;
    uint64_t into = 0;
    uint64_t retained = 0;
    std::optional<uint64_t> length;  // of the container that this reference belongs to
    std::string ignored_as;          // "borrow", "weak" or "from a leak"; empty if the reference counts
    std::optional<Reason> reason = {};
    Node node = none;  // none if it is in a process without a snapshot
};

struct Links {
    std::vector<Link> listed;
    uint64_t count = 0;
};

// What the hooks say of an object.
struct DeclaredFacts {
    std::string category;
    std::string tier;
    std::optional<uint64_t> host;  // its address
    uint64_t references = 0;       // declared edges and roots that own it
    uint64_t as_value = 0;         // how many of those hold it as a value
};

struct Shown {
    enum class Kind : uint8_t { block, mapping, root, value };
    Kind kind = Kind::block;
    std::string name;
    uint64_t matches = 0;  // how many the selector matches; this is the one that retains most
    std::optional<uint64_t> address;
    uint64_t length = 0;  // of a block or mapping
    Mapping mapping;
    std::optional<uint64_t> elements;  // of an array or a container's buffer
    std::string element_type;
    uint64_t sharers = 0;  // shared pointers to it
    uint64_t weak_sharers = 0;
    std::optional<DeclaredFacts> declared;
    uint64_t piece_bytes = 0;  // of a pool, beyond its length
    Size size;
    std::optional<Age> age;
    bool leaked = false;
    std::string holder;
    std::vector<CallFrame> stack;
    Links incoming;
    Links outgoing;
    std::vector<ValueLine> values;
};

Shown show(Heap& heap, Names& names, const Bits& selection, size_t limit, const HeapIndex* index = nullptr);
// With contents, a selector may also name a value that is no object and no root.
Shown show(Heap& heap, Names& names, const std::vector<std::string>& selectors, size_t limit);

void write_text(const Shown& shown, const Context& context, Screen& screen);
Json json_of(const Shown& shown);

}  // namespace mi
