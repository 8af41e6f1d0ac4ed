// Finds which slots of a container's block are in use. The others still have the bytes of removed elements.
#include "inference/walk.h"
#include "snapshot/memory_image.h"

namespace mi {

// An optimised frame may keep a newer length in a register than the number on its stack.
Trust TypeWalk::trust_in(const Place& place) {
    const Handle& handle = *place.slot.handle;
    if (place.is_local)
        return handle.numbers.length != 0 && !handle.numbers.is_in_block ? Trust::shaky : Trust::firm;
    if (place.slot.doubtful) return Trust::shaky;
    return handle.is_moved_by_copy ? Trust::unless_pointed_at : Trust::firm;
}

// Returns whether the caller should record the block's length: it is the first container to claim the block,
// and the block is not full. If the first may be a stale copy and a later one has more elements, the length
// is discarded as unknown.
bool TypeWalk::is_first_to_tell(const Place& place, Node block, uint64_t used_bytes) {
    if (!typing_.has_sole_owner[block] && !typing_.has_sharers[block]) {
        if (used_bytes >= size_of(block)) return false;
        if (place.slot.doubtful) unsure_uses_[block] = used_bytes;
        if (trust_in(place) != Trust::firm && Words(snapshot_.references, block).size() > 0)
            typing_.trust[block] = trust_in(place);
        return true;
    }
    if (const auto known = unsure_uses_.find(block);
        known != unsure_uses_.end() && known->second < used_bytes) {
        unsure_uses_.erase(known);
        typing_.in_use.erase(block);
        typing_.lengths.erase(block);
        rows_.erase(block);
        pending_.push_back({block, true, block});
    }
    return false;
}

void TypeWalk::note_use(const Place& place, Node block, ByteRange used) {
    const Handle& handle = *place.slot.handle;
    if (handle.numbers.length != 0 && handle.part != Reach::chunks) return note_length(place);
    if (is_first_to_tell(place, block, used.end - used.begin)) typing_.in_use[block] = used;
}

std::optional<uint64_t> TypeWalk::number_of(const Place& place, int64_t distance) const {
    const Edge edge = place.edge();
    const Node block = target_of(edge);
    const Numbers& numbers = place.slot.handle->numbers;
    if (const uint64_t origin = numbers.is_in_block ? snapshot_.objects.address[block] : place.address;
        snapshot_.image != nullptr && origin != 0) {
        if (const auto number = snapshot_.image->number_at(origin + distance, numbers.width)) return number;
    }
    if (numbers.is_in_block)
        return snapshot_.occupancy.number_beside(block, block, NumberBeside::inside, distance);
    const Node source = Graph{snapshot_.references.first.span(), {}}.source_of(edge);
    return snapshot_.occupancy.number_beside(block, source < snapshot_.objects.count() ? source : no_object,
                                             snapshot_.references.from[edge], distance);
}

void TypeWalk::note_length(const Place& place) {
    using Meaning = Numbers::Meaning;
    const Handle& handle = *place.slot.handle;
    const Numbers& numbers = handle.numbers;
    const Node block = target_of(place.edge());
    Row row{.begin = handle.element_offset,
            .stride = numbers.stride != 0 ? numbers.stride : types_[handle.element].size};
    if (numbers.length == 0 || row.stride == 0 || size_of(block) < row.begin + row.stride) return;
    row.room = (size_of(block) - row.begin) / row.stride;
    // Where a ring buffer wraps depends on its exact capacity, which glibc's rounding hides.
    if (numbers.start != 0 && handle.is_moved_by_copy && rounding_of(block) >= row.stride) return;

    // The collector records a number only if it is below the capacity, so a missing one means "full".
    const auto number_at = [&](int64_t distance) { return number_of(place, distance).value_or(UINT64_MAX); };
    row.count = number_at(numbers.length) >> (numbers.meaning == Meaning::above_flag ? 1 : 0);
    if (numbers.meaning == Meaning::after_pointer) {
        const Edge first = place.words.beside(place.index, numbers.start);
        row.first =
            first != none && target_of(first) == block ? (into(first) - row.begin) / row.stride : UINT64_MAX;
    } else if (numbers.start != 0) {
        row.first = number_at(numbers.start);
    }
    if (numbers.meaning == Meaning::end && row.count <= row.room) row.count -= row.first;
    const bool is_full = row.count >= row.room || row.first > row.room;
    if (!is_full && numbers.meaning == Meaning::end_of_ring)
        row.count = (row.count + row.room - row.first) % row.room;
    const uint64_t unused_bytes = is_full ? 0 : (row.room - row.count) * row.stride;
    // Without contents, a full container cannot be told from one whose length was not recognised.
    if (place.address != 0 && row.count == row.room && row.first <= row.room &&
        !typing_.has_sole_owner[block])
        typing_.lengths.try_emplace(block, Length{row.count, 0, row.first});
    if (!is_first_to_tell(place, block, size_of(block) - unused_bytes)) return;

    typing_.lengths[block] = {row.count, unused_bytes, row.first};
    if (numbers.meaning == Meaning::before_kept || Words(snapshot_.references, block).size() == 0) return;
    rows_[block] = row;
    // While a Rust ring buffer is drained, its length is 0 and nothing points into it.
    if (numbers.start != 0 && handle.is_moved_by_copy) typing_.trust[block] = Trust::shaky;
}

// Reads the length of a B-tree node, which only a snapshot with contents has.
void TypeWalk::note_length_of_node(Node block) {
    const Handle& handle = *views_.handle_of(typing_.view_of[block]);
    const uint64_t stride = types_[handle.element].size, key_size = types_[handle.key].size;
    if (snapshot_.image == nullptr || stride == 0) return;
    const auto count = snapshot_.image->number_at(
        snapshot_.objects.address[block] + handle.node_length.offset, handle.node_length.width);
    const ByteRange slots = used_part_of(block);
    const uint64_t room = (std::max(slots.begin, slots.end) - slots.begin) / stride;
    if (!count || room == 0 || *count > room) return;
    typing_.lengths[block] = {*count, (room - *count) * (stride + key_size)};
    rows_[block] = {
        .begin = slots.begin,
        .stride = stride,
        .room = room,
        .count = *count,
        .unused_keys = {handle.key_offset + *count * key_size, handle.key_offset + room * key_size}};
    if (handle.is_moved_by_copy) typing_.trust[block] = Trust::unless_pointed_at;
}

// The control bytes lie in the block itself, so even an old copy of the table reads them right.
void TypeWalk::note_slots(Node block, Row row) {
    row.table = snapshot_.occupancy.table_in(block);
    if (row.table == nullptr || row.stride == 0) return;
    // Abseil has one more control byte than slots, which marks the end.
    if (!row.is_backwards && has_size(block, row.begin + (row.table->count - 1) * row.stride))
        row.room = row.table->count - 1;
    const bool fits = row.is_backwards ? row.table->count == row.room && row.table->offset == row.end()
                                       : row.table->count == row.room + 1 && row.table->offset < row.begin;
    if (!fits) return;
    row.count = std::min(snapshot_.occupancy.used_slots(*row.table), row.room);
    typing_.lengths[block] = {row.count, (row.room - row.count) * row.stride};
    rows_[block] = row;
}

void TypeWalk::note_chunks(const Place& place, ByteRange used) {
    const Node map = target_of(place.edge());
    if (used.begin > used.end || used.end > size_of(map) || size_of(map) < word_size) return;
    rows_[map] = {.stride = word_size,
                  .room = size_of(map) / word_size,
                  .first = used.begin / word_size,
                  .count = (used.end - used.begin) / word_size};
    if (trust_in(place) != Trust::firm) typing_.trust[map] = trust_in(place);
}

// libc++ counts a deque's elements from the start of its first chunk.
ByteRange TypeWalk::used_part_of_chunk(const Place& place, uint64_t position, Node chunk) {
    const Handle& handle = *place.slot.handle;
    const auto first = number_of(place, handle.numbers.start),
               length = number_of(place, handle.numbers.length);
    const uint64_t size = chunk_size(chunk, handle), stride = types_[handle.element].size;
    if (!first || !length || stride == 0) return {0, size};
    const uint64_t room = size / stride, before = position * room;
    const auto in_chunk = [&](uint64_t index) { return std::min(index - std::min(index, before), room); };
    const uint64_t begin = in_chunk(*first), end = std::max(begin, in_chunk(*first + *length));
    typing_.lengths[chunk] = {end - begin, size - (end - begin) * stride, begin};
    return {begin * stride, end * stride};
}

const TypeWalk::Row* TypeWalk::row_in(Node block) const {
    const auto found = rows_.empty() ? rows_.end() : rows_.find(block);
    return found != rows_.end() ? &found->second : nullptr;
}

bool TypeWalk::is_unused(const Row* row, uint64_t offset) const {
    if (row == nullptr) return false;
    if (offset < row->begin || offset >= row->end())
        return row->table != nullptr || row->unused_keys.contains(offset);
    const uint64_t index = (offset - row->begin) / row->stride;
    if (row->table == nullptr) return (index + row->room - row->first) % row->room >= row->count;
    return !snapshot_.occupancy.is_used(*row->table, row->is_backwards ? row->room - 1 - index : index);
}

}  // namespace mi
