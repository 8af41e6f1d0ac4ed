// Serialises values in their in-memory layout. One description of a structure serves both for writing and for
// reading. Only the same build of `mi` can read the result.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "support/flat_array.h"

namespace mi {

// A structure that is not trivially copyable needs a member function `archive(each)`, or an overload of
// `archive_fields(each, value)`.
template <class File>
class Archive {
public:
    explicit Archive(File& file) : file_(file) {}

    template <class... Values>
    void operator()(Values&... values) {
        (transfer(values), ...);
    }

private:
    template <class Value>
    void transfer(Value& value) {
        if constexpr (requires { value.archive(*this); }) {
            value.archive(*this);
        } else if constexpr (std::is_trivially_copyable_v<Value>) {
            file_.transfer(&value, sizeof(Value), false);  // NOLINT(bugprone-sizeof-expression)
        } else {
            archive_fields(*this, value);
        }
    }

    size_t transfer_count(size_t count) {
        transfer(count);
        return count;
    }

    template <class Sequence>
    void transfer_sequence(Sequence& items) {
        const size_t count = transfer_count(items.size());
        if constexpr (File::is_reading) items.resize(count);
        if constexpr (requires {
                          requires std::is_trivially_copyable_v<
                              std::remove_pointer_t<decltype(items.data())>>;
                      }) {
            // Arrays of numbers, and those that only ever grow, never change once they are in an entry.
            using Item = std::remove_pointer_t<decltype(items.data())>;
            constexpr bool is_final = std::is_same_v<Sequence, FlatArray<Item>> ||
                                      (std::is_arithmetic_v<Item> && !std::is_same_v<Sequence, std::string>);
            file_.transfer(items.data(), count * sizeof(Item), is_final);
        } else {
            for (auto& item : items) transfer(item);
        }
    }

    template <class Map>
    void transfer_map(Map& map) {
        std::vector<std::pair<typename Map::key_type, typename Map::mapped_type>> entries(map.begin(),
                                                                                          map.end());
        transfer(entries);
        if constexpr (File::is_reading) map.insert(entries.begin(), entries.end());
    }

    void transfer(std::string& text) { transfer_sequence(text); }
    template <class Item>
    void transfer(std::vector<Item>& items) {
        transfer_sequence(items);
    }
    template <class Item>
    void transfer(std::deque<Item>& items) {
        transfer_sequence(items);
    }
    template <class Item>
    void transfer(FlatArray<Item>& items) {
        transfer_sequence(items);
    }
    template <class Key, class Value>
    void transfer(std::map<Key, Value>& map) {
        transfer_map(map);
    }
    template <class Key, class Value>
    void transfer(std::unordered_map<Key, Value>& map) {
        transfer_map(map);
    }
    template <class First, class Second>
    void transfer(std::pair<First, Second>& pair) {
        (*this)(pair.first, pair.second);
    }

    template <class Value>
    void transfer(std::optional<Value>& value) {
        if (transfer_count(value ? 1 : 0) == 0) return;
        if constexpr (File::is_reading) value.emplace();
        transfer(*value);
    }

    File& file_;
};

// Counts the bytes that would be written.
struct Measure {
    static constexpr bool is_reading = false;
    uint64_t bytes = 0;

    void transfer(const void* /*bytes*/, size_t size, bool /*is_final*/) { bytes += size; }
};

template <class File, class... Parts>
void write_parts(File& file, const Parts&... parts) {
    Archive each(file);
    each(const_cast<Parts&>(parts)...);  // one description serves for reading too
}

template <class... Parts>
uint64_t archived_size(const Parts&... parts) {
    Measure measure;
    write_parts(measure, parts...);
    return measure.bytes;
}

}  // namespace mi
