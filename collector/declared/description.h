// What a runtime says about its heap for one snapshot. A heap of millions is described while the program
// stands still, so this is a plain log: a few bytes for each entry, and no lookup.
#pragma once

#include <array>

#include "declared/keys.h"
#include "system/chunked_table.h"

namespace mi::declared {

class Description {
public:
    enum class Kind : uint8_t { object, edge, root, heap, contents, layout, field };

    //              at                     values
    //   object     its key                tag, size, unused bytes
    //   edge       its source             field and hold, target, index
    //   root       its name               field and hold, target
    //   heap       its start              size
    //   contents   the object's key       two halves of a hash
    //   layout     the type's name        header and reference, alignment, whether it is an array
    //   field      that, and whether it   name and type name, offset and size, level
    //              is a reference
    struct Entry {
        Kind kind;
        Key at;
        std::array<uint64_t, 3> values = {};
    };

    // One thread at a time. False without memory.
    bool append(const Entry& entry);
    void clear();

    uint64_t bytes() const { return end_.load(std::memory_order_relaxed); }

    // Calls `visit(entry)` for each entry of that kind, in order.
    template <class Visit>
    void for_each(Kind kind, Visit visit) const {
        if (last_[static_cast<size_t>(kind)].kind != kind || bytes() == 0) return;
        Latest latest{};
        for (uint64_t position = 0; position < bytes();) {
            if (const Entry& entry = read(position, latest); entry.kind == kind) visit(entry);
        }
    }

private:
    using Latest = std::array<Entry, 7>;  // by kind
    using Chunk = std::array<uint8_t, 1 << 20>;

    static uint64_t entry_start(uint64_t position);
    const Entry& read(uint64_t& position, Latest& latest) const;

    system::ChunkedTable<Chunk, 1 << 16, 16> chunks_;
    std::atomic<uint64_t> end_{0};
    Latest last_{};
};

}  // namespace mi::declared
