// For tests of types, and of programs that destroy the owner that a line of input names.
#pragma once

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "harness.h"

namespace mi::test {

inline uint64_t count_of(const Path& snapshot, const std::string& type) {
    return size_of(snapshot, "type:" + type, "count");
}

// A symbolized copy must have the same types.
inline void expect_counts(const Path& snapshot, const std::map<std::string, uint64_t>& counts) {
    const Path named = new_directory() / "named.xml";
    output_of({mi_path(), "symbolize", snapshot, "-o", named});
    for (const Path& file : {snapshot, named}) {
        for (const auto& [type, count] : counts)
            EXPECT_EQ(count_of(file, type), count) << type << " in " << file;
    }
}

inline std::string paths_to(const Path& snapshot, const std::string& type) {
    return output_of({mi_path(), "why", snapshot, "type:" + type, "--limit", "99"});
}

inline std::string sites_in(const Path& snapshot) {
    std::string names;
    for (const auto& row :
         nlohmann::json::parse(text_from({"top", snapshot, "--by", "site", "--limit", "99"}, "/rows")))
        names += row.at("name").get<std::string>() + "\n";
    return names;
}

// The container's own reference, as `mi show` lists it.
inline nlohmann::json reference_of(const Path& snapshot, const std::string& container) {
    return nlohmann::json::parse(text_from({"show", snapshot, "root:" + container}, "/outgoing/rows/0"));
}

inline uint64_t heap_size(const Path& snapshot) {
    uint64_t total = 0;
    for (const std::string& size : attributes(snapshot, "/snapshot/objects/o/@n")) total += std::stoull(size);
    return total;
}

// Destroys the owners in turn. Where they share objects, each needs a new analysis, which is slower.
inline void expect_retained_to_be_freed(Profiled& program, const Path& first, const Words& owners,
                                        bool share = true) {
    Path latest = first;
    uint64_t before = heap_size(first);
    for (const std::string& owner : owners) {
        const uint64_t retained = size_of(share ? latest : first, "root:" + owner, "retained");
        ASSERT_EQ(program.ask(owner), "destroyed");
        latest = program.snapshot();
        const uint64_t after = heap_size(latest);
        EXPECT_EQ(retained, std::exchange(before, after) - after) << owner;
    }
    program.finish();
}

}  // namespace mi::test
