#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace mi {

// Numbered arrays that never change. Their rows hold no pointers, so they read the same from memory as from a
// mapped file.
class Tables {
public:
    // `owner` keeps the bytes alive.
    void add(std::string_view bytes, std::shared_ptr<const void> owner) {
        tables_.push_back(bytes);
        if (owners_.empty() || owners_.back() != owner) owners_.push_back(std::move(owner));
    }

    template <class Row>
    void add(std::vector<Row> rows) {
        static_assert(std::has_unique_object_representations_v<Row>, "padding would be written to disk");
        if (rows.empty()) return void(tables_.emplace_back());
        const auto owner = std::make_shared<std::vector<Row>>(std::move(rows));
        add({reinterpret_cast<const char*>(owner->data()), owner->size() * sizeof(Row)}, owner);
    }

    template <class Row>
    std::span<const Row> rows(size_t table) const {
        return {reinterpret_cast<const Row*>(tables_[table].data()), tables_[table].size() / sizeof(Row)};
    }

    const std::vector<std::string_view>& bytes() const { return tables_; }

private:
    std::vector<std::string_view> tables_;
    std::vector<std::shared_ptr<const void>> owners_;
};

}  // namespace mi
