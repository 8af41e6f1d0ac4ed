// An entry is one byte with its kind and which of its four numbers differ from the last entry of that kind,
// and then those differences, zigzagged, at seven bits to a byte.
#include "declared/description.h"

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
    const uint64_t position = entry_start(bytes());
    Chunk* chunk = chunks_.provide(position / sizeof(Chunk));
    if (chunk == nullptr) return false;
    uint8_t *const head = chunk->data() + position % sizeof(Chunk), *next = head + 1;
    Entry& last = last_[static_cast<size_t>(entry.kind)];
    *head = static_cast<uint8_t>(entry.kind) << 4;
    for (unsigned index = 0; index < 4; index++) {
        const uint64_t step = number_of(entry, index) - number_of(last, index);
        if (step == 0) continue;
        *head |= 1 << index;
        uint64_t rest = step << 1 ^ -(step >> 63);
        for (; rest >= 128; rest >>= 7) *next++ = rest | 128;
        *next++ = rest;
    }
    last = entry;
    end_.store(position + (next - head), std::memory_order_relaxed);
    return true;
}

const Description::Entry& Description::read(uint64_t& position, Latest& latest) const {
    position = entry_start(position);
    const uint8_t *const head = chunks_[position / sizeof(Chunk)].data() + position % sizeof(Chunk),
                         *next = head + 1;
    Entry& entry = latest[*head >> 4];
    entry.kind = static_cast<Kind>(*head >> 4);
    for (unsigned index = 0; index < 4; index++) {
        if ((*head >> index & 1) == 0) continue;
        uint64_t zigzag = 0;
        for (int shift = 0; shift == 0 || next[-1] >= 128; shift += 7)
            zigzag |= uint64_t{*next++ & 127U} << shift;
        number_of(entry, index) += zigzag >> 1 ^ -(zigzag & 1);
    }
    position += next - head;
    return entry;
}

void Description::clear() {
    end_ = 0;
    last_ = {};
    chunks_.clear();
}

}  // namespace mi::declared
