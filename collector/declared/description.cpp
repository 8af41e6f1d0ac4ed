// Entries are delta-encoded. One byte says which of the four numbers differ from the previous entry's, and
// those differences follow as zigzag varints.
#include "declared/description.h"

#include <utility>

namespace mi::declared {
namespace {

constexpr uint64_t longest_entry = 1 + 4 * 10;

template <class Entry>
auto& number_of(Entry& entry, unsigned index) {
    return index == 0 ? entry.at : entry.values[index - 1];
}

}  // namespace

uint64_t Description::entry_start(uint64_t position) {
    const uint64_t room = sizeof(Chunk) - position % sizeof(Chunk);
    return room < longest_entry ? position + room : position;
}

bool Description::append(const Entry& entry) {
    Log& log = logs_[static_cast<size_t>(entry.kind)];
    const uint64_t position = entry_start(log.end);
    Chunk* chunk = log.chunks.provide(position / sizeof(Chunk));
    if (chunk == nullptr) return false;
    uint8_t *const head = chunk->data() + position % sizeof(Chunk), *next = head + 1;
    *head = 0;
    for (unsigned index = 0; index < 4; index++) {
        const uint64_t step = number_of(entry, index) - number_of(log.last, index);
        if (step == 0) continue;
        *head |= 1 << index;
        uint64_t rest = step << 1 ^ -(step >> 63);
        for (; rest >= 128; rest >>= 7) *next++ = rest | 128;
        *next++ = rest;
    }
    log.last = entry;
    log.end = position + (next - head);
    entry_count_.store(entry_count() + 1, std::memory_order_relaxed);
    return true;
}

uint64_t Description::read(const Log& log, uint64_t position, Entry& entry) {
    position = entry_start(position);
    const uint8_t *const head = log.chunks[position / sizeof(Chunk)].data() + position % sizeof(Chunk),
                         *next = head + 1;
    for (unsigned index = 0; index < 4; index++) {
        if ((*head >> index & 1) == 0) continue;
        uint64_t zigzag = 0;
        for (int shift = 0; shift == 0 || next[-1] >= 128; shift += 7)
            zigzag |= uint64_t{*next++ & 127U} << shift;
        number_of(entry, index) += zigzag >> 1 ^ -(zigzag & 1);
    }
    return position + (next - head);
}

void Description::clear() {
    entry_count_ = 0;
    for (Log& log : logs_) {
        if (std::exchange(log.end, 0) != 0) log.chunks.discard();
        log.last = {};
    }
}

}  // namespace mi::declared
