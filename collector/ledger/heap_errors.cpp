#include "ledger/heap_errors.h"

#include <cstdlib>

#include "ledger/blocks.h"
#include "ledger/stack_text.h"
#include "system/message.h"

namespace mi::ledger {
namespace {

using system::Message;

// jemalloc writes nothing into a free slot, so its trailer lasts until the pages are used again or purged.
std::optional<Record> record_at(uintptr_t address) {
    const Leaf* leaf = live_map.find(address);
    const size_t slot = leaf != nullptr && address % granule == 0 ? leaf->slot_size(address) : 0;
    if (slot == 0 || !system::is_readable(system::address_of(trailer::word(address, slot))))
        return std::nullopt;
    return trailer::read(address, slot);
}

void add_block(Message& line, const std::optional<Record>& record) {
    line.add("a block");
    if (!record) return;
    line.add(" of ", record->size, record->size == 1 ? " byte" : " bytes");
    if (!unwind::stack_table.has(record->stack)) return;
    line.add(", allocated in ");
    add_stack(line, record->stack);
}

}  // namespace

void abort_for_bad_pointer(std::string_view function, const void* pointer) {
    const uintptr_t address = system::address_of(pointer);
    Message line(function, "(", Hexadecimal(address).view(), "): ");
    if (const Block block = find_around(address)) {
        const size_t offset = address - block.address;
        line.add("invalid pointer, ", offset, offset == 1 ? " byte" : " bytes", " into ");
        add_block(line, record_at(block.address));
    } else if (auto record = record_at(address)) {
        // The id may stand for another stack by now.
        if (unwind::is_counted(record->stack)) record->stack = unwind::no_stack;
        line.add(function == "free" ? "double free of " : "use after free of ");
        add_block(line, record);
    } else {
        line.add(is_in_heap(pointer) ? "double free or invalid pointer" : "invalid pointer",
                 ": no block is there");
    }
    system::report(line.view());
    abort();
}

void note_overrun(uintptr_t block, size_t slot) {
    if (past_overruns++ != 0) return;
    system::report(Message("the program wrote past the end of the block at ", Hexadecimal(block).view(),
                           ", which had at most ", slot - format::trailer_size,
                           " bytes; further overruns are only counted")
                       .view());
}

}  // namespace mi::ledger
