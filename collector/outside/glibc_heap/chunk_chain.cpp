#include "outside/glibc_heap/chunk_chain.h"

namespace mi::glibc_heap {

// The main arena closes a run with small headers. Another ends its heap with a header of size 0, and may have
// one of 16 or 32 bytes before that.
bool ChunkChain::is_last(uintptr_t chunk, SizeField field) const {
    if (chunk == top_) return true;
    if (is_main_arena_)
        return field.is_fencepost() && chunk + 2 * header_size <= bounds_.end &&
               SizeField{image_.word(chunk + header_size + word)}.is_fencepost();
    return top_ == 0 && field.size() <= smallest_chunk && !field.is_outside_main_arena() &&
           chunk + field.size() + header_size == bounds_.end;
}

bool ChunkChain::is_sound(uintptr_t chunk, SizeField field) const {
    const uintptr_t last_header = chunk < top_ ? top_ : bounds_.end - header_size;
    return field.size() >= smallest_chunk && field.size() % chunk_alignment == 0 && !field.is_mapped() &&
           field.size() <= last_header - chunk && !(is_main_arena_ && field.is_outside_main_arena());
}

bool ChunkChain::is_sound_successor(uintptr_t chunk, SizeField field, SizeField next, Reader read) const {
    const uintptr_t after = chunk + field.size();
    if (!is_last(after, next) && !is_sound(after, next)) return false;
    // A free chunk is merged with its neighbours, so the one before the top is in use, whatever has
    // overwritten the top's header.
    if (after == top_) return true;
    return next.is_previous_in_use() ? field.is_outside_main_arena() != is_main_arena_
                                     : (image_.*read)(after) == field.size();
}

ChunkChain::End ChunkChain::follow(uintptr_t first, system::ScratchVector<Range>& blocks) const {
    if (!bounds_.covers({first, first + header_size})) return {Ending::damage, first};
    uintptr_t chunk = first;
    for (SizeField field{image_.word(chunk + word)}; !is_last(chunk, field);) {
        if (!is_sound(chunk, field)) return {Ending::damage, chunk};
        const uintptr_t after = chunk + field.size();
        const SizeField next{image_.word(after + word)};
        if (!is_sound_successor(chunk, field, next, &HeapImage::word)) return {Ending::damage, chunk};
        if (next.is_previous_in_use() || after == top_) blocks.push_back({chunk + header_size, after + word});
        chunk = after;
        field = next;
    }
    return {chunk == top_ ? Ending::top : Ending::fenceposts, chunk};
}

bool ChunkChain::is_convincing(uintptr_t chunk) const {
    constexpr int enough_steps = 8;
    if (!bounds_.covers({chunk, chunk + header_size})) return false;
    SizeField field{image_.word(chunk + word)};
    if (chunk != top_ && !is_sound(chunk, field)) return false;
    for (int step = 0; step < enough_steps && !is_last(chunk, field); step++) {
        const SizeField next{image_.distant_word(chunk + field.size() + word)};
        if (!is_sound_successor(chunk, field, next, &HeapImage::distant_word)) return false;
        chunk += field.size();
        field = next;
    }
    return true;
}

uintptr_t ChunkChain::find_start(uintptr_t address) const {
    // In pieces, since the next chunk is usually near.
    constexpr uintptr_t piece = 64 * system::page_size;
    for (address = aligned_for_chunk(address); address < bounds_.end; address += piece) {
        uintptr_t found = 0;
        image_.for_each_run(bounds_.within({address, address + piece}), Pages::written, [&](Range run) {
            for (uintptr_t chunk = run.begin; found == 0 && chunk < run.end; chunk += chunk_alignment) {
                if (is_convincing(chunk)) found = chunk;
            }
        });
        if (found != 0) return found;
    }
    return bounds_.end;
}

uintptr_t ChunkChain::end_of_fenceposts(uintptr_t first) const {
    if (!is_main_arena_) return bounds_.end;
    while (first + header_size <= bounds_.end && SizeField{image_.word(first + word)}.is_fencepost())
        first += header_size;
    return first;
}

}  // namespace mi::glibc_heap
