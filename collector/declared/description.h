// What a runtime says about its heap for one snapshot. A heap of millions is described while the program
// stands still, so this is a plain log for each kind of entry: a few bytes for each, and no lookup.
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
    // Safe in a signal handler: it does not wait for the regions' lock, whose holder may be in fork and
    // waiting for a lock of the interrupted code.
    void clear();

    uint64_t entry_count() const { return entry_count_.load(std::memory_order_relaxed); }

    // Calls `visit(entry)` for each entry of that kind, in order.
    template <class Visit>
    void for_each(Kind kind, Visit visit) const {
        const Log& log = logs_[static_cast<size_t>(kind)];
        Entry entry{kind, 0};
        for (uint64_t position = 0; position < log.end; visit(entry)) position = read(log, position, entry);
    }

private:
    using Chunk = std::array<uint8_t, 1 << 20>;
    struct Log {
        system::ChunkedTable<Chunk, 1 << 15, 16> chunks;
        uint64_t end = 0;
        Entry last{};
    };

    static uint64_t entry_start(uint64_t position);
    // Turns the entry before `position` into the one there, and returns the position after it.
    static uint64_t read(const Log& log, uint64_t position, Entry& entry);

    std::array<Log, static_cast<size_t>(Kind::field) + 1> logs_;
    std::atomic<uint64_t> entry_count_{0};
};

}  // namespace mi::declared
