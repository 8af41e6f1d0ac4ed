#include "declared/names.h"

#include <cstring>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "declared/keys.h"
#include "declared/misuse.h"
#include "system/chunked_table.h"

namespace mi::declared {
namespace {

constexpr uint32_t bucket_count = 1 << 16, text_chunk = 1 << 20, most_text = 1 << 28;

struct Name {
    std::atomic<const char*> text;
    uint32_t length;
    NameId next;
    std::atomic<uint32_t> process;
};

constinit system::ChunkedTable<Name, format::most_names, 1 << 14> names;
constinit std::atomic<NameId> name_count{0};
constinit system::ChunkedTable<char, most_text, text_chunk> texts;
constinit std::atomic<uint32_t> text_end{0};
constinit std::atomic<std::atomic<NameId>*> buckets{nullptr};
constinit std::atomic<NameId> process_names[Remote::most_processes + 1] = {};
constinit std::atomic<uint32_t> process_count{0};

const char* copy_of(std::string_view text) {
    uint32_t end = text_end.load(), begin = 0;
    do {
        const uint32_t room = text_chunk - end % text_chunk;
        begin = text.size() <= room ? end : end + room;
        if (begin >= most_text) return nullptr;
    } while (!text_end.compare_exchange_weak(end, begin + text.size()));
    char* copy = texts.provide(begin);
    return copy != nullptr ? static_cast<char*>(memcpy(copy, text.data(), text.size())) : nullptr;
}

NameId find_from(NameId id, std::string_view text) {
    while (id != 0 &&
           std::string_view(names[id].text.load(std::memory_order_relaxed), names[id].length) != text)
        id = names[id].next;
    return id;
}

// If two threads add the same name at once, the loser's entry stays behind unused.
[[gnu::noinline]] NameId add(std::atomic<NameId>& bucket, std::string_view text) {
    const char* copy = names_end() < format::most_names ? copy_of(text) : nullptr;
    const NameId id = copy != nullptr ? name_count.fetch_add(1) + 1 : 0;
    Name* name = id != 0 ? names.provide(id) : nullptr;
    if (name == nullptr) {
        count(Misuse::no_room);
        return 0;
    }
    name->length = text.size();
    name->text = copy;
    name->next = bucket;
    do {
        if (const NameId earlier = find_from(name->next, text)) return earlier;
    } while (!bucket.compare_exchange_weak(name->next, id));
    return id;
}

}  // namespace

NameId name_id(const char* text) {
    if (text == nullptr || *text == '\0') return 0;
    const std::string_view name(text, strnlen(text, format::longest_name));
    std::atomic<NameId>* table = system::map_table_once(buckets, bucket_count * sizeof(NameId));
    if (table == nullptr) return 0;
    std::atomic<NameId>& bucket = table[XXH3_64bits(name.data(), name.size()) % bucket_count];
    const NameId known = find_from(bucket.load(std::memory_order_acquire), name);
    return known != 0 ? known : add(bucket, name);
}

std::string_view name_text(NameId id) {
    const char* text = names.has(id) ? names[id].text.load(std::memory_order_acquire) : nullptr;
    return text != nullptr ? std::string_view(text, names[id].length) : std::string_view();
}

NameId names_end() { return std::min(name_count + 1, format::most_names); }

uint32_t process_number(NameId name) {
    uint32_t known = names[name].process;
    if (known != 0) return known;
    const uint32_t number = process_count < Remote::most_processes ? process_count.fetch_add(1) + 1 : 0;
    if (number == 0 || number > Remote::most_processes) {
        count(Misuse::no_room);
        return 0;
    }
    process_names[number] = name;
    return names[name].process.compare_exchange_strong(known, number) ? number : known;
}

NameId process_name(uint32_t number) { return process_names[number]; }

}  // namespace mi::declared
