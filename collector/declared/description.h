// What a runtime reports about its heap for one snapshot. Millions of objects are described while the program
// is paused, so each kind of entry goes into an append-only log: an entry takes a few bytes and needs no
// lookup.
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
    // Safe in a signal handler, because it does not take regions_lock(). The holder of that lock may be
    // inside fork, waiting for a lock that the interrupted code holds.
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
    // Decodes the entry at `position` into `entry`, which must hold the previous one. Returns the next
    // position.
    static uint64_t read(const Log& log, uint64_t position, Entry& entry);

    std::array<Log, static_cast<size_t>(Kind::field) + 1> logs_;
    std::atomic<uint64_t> entry_count_{0};
};

}  // namespace mi::declared
