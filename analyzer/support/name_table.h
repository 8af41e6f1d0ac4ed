#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace mi {

// Interns strings: gives each distinct name an id, counting from 0.
class NameTable {
public:
    uint32_t id_of(const std::string& name) {
        const auto [entry, is_new] = ids_.try_emplace(name, static_cast<uint32_t>(names_.size()));
        if (is_new) names_.push_back(name);
        return entry->second;
    }

    const std::vector<std::string>& names() const { return names_; }

    template <class Archive>
    void archive(Archive& each) {
        each(ids_, names_);
    }

private:
    std::unordered_map<std::string, uint32_t> ids_;
    std::vector<std::string> names_;
};

}  // namespace mi
