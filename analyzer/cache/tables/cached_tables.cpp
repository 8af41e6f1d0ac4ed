// An entry is a series of padded parts: the checksum of all the rest, the key, the number of tables, their
// sizes, and each table. Nothing is read from it before the checksum has been compared.
#include "cache/tables/cached_tables.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "cache/tables/cache_directory.h"
#include "support/descriptor.h"
#include "support/error.h"
#include "support/file_stamp.h"
#include "support/output_file.h"
#include "support/parallel.h"

namespace mi {
namespace {

// With the margin, and so that the next part is aligned.
constexpr size_t padded(size_t size) { return (size + 2 * table_margin - 1) / table_margin * table_margin; }

constexpr size_t key_offset = padded(sizeof(uint64_t));

std::string_view bytes_of(std::span<const uint64_t> numbers) {
    return {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()};
}

struct MappedEntry {
    std::shared_ptr<const void> mapping;
    std::string_view bytes;

    uint64_t number_at(size_t offset) const {
        uint64_t number = 0;
        std::memcpy(&number, bytes.data() + offset, sizeof number);
        return number;
    }
};

// It has no bytes if it cannot be mapped. An entry is only ever replaced, so a mapping stays as it is.
MappedEntry map_entry(int file, int protection) {
    struct stat status {};
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) return {};
    const auto size = static_cast<size_t>(status.st_size);
    void* start = mmap(nullptr, size, protection, MAP_SHARED, file, 0);
    if (start == MAP_FAILED) return {};
    return {{start, [size](void* mapped) { munmap(mapped, size); }}, {static_cast<const char*>(start), size}};
}

uint64_t checksum_of(const MappedEntry& entry) {
    constexpr size_t chunk_size = 8 << 20;
    std::vector<uint64_t> sums((entry.bytes.size() + chunk_size - 1) / chunk_size);
    std::vector<std::function<void()>> tasks;
    tasks.reserve(sums.size());
    for (size_t index = 0; index < sums.size(); index++) {
        tasks.emplace_back([&, index] {
            const std::string_view chunk = entry.bytes.substr(index * chunk_size, chunk_size);
            const std::string_view covered = chunk.substr(index == 0 ? sizeof(uint64_t) : 0);
            sums[index] = XXH3_64bits(covered.data(), covered.size());
            // A question needs few of these pages, so they should not all stay resident.
            madvise(const_cast<char*>(chunk.data()), chunk.size(), MADV_DONTNEED);
        });
    }
    run_together(tasks);
    return XXH3_64bits(sums.data(), bytes_of(sums).size());
}

Tables tables_in(const MappedEntry& entry, const std::string& key) {
    const size_t count_offset = key_offset + padded(key.size());
    const size_t sizes_offset = count_offset + padded(sizeof(uint64_t));
    const uint64_t count = entry.number_at(count_offset);
    Tables tables;
    size_t offset = sizes_offset + padded(count * sizeof(uint64_t));
    for (size_t index = 0; index < count; index++) {
        const uint64_t size = entry.number_at(sizes_offset + index * sizeof(uint64_t));
        tables.add(entry.bytes.substr(offset, size), entry.mapping);
        offset += padded(size);
    }
    return tables;
}

struct EntryPlace {
    CacheDirectory cache;
    std::string path, key;
};

std::optional<EntryPlace> place_for(std::string_view kind, const TableSource& source) {
    const std::string own_build = source.name.empty() ? "" : file_stamp("/proc/self/exe");
    try {
        const std::optional<CacheDirectory> cache = own_build.empty() ? std::nullopt : CacheDirectory::open();
        if (!cache) return std::nullopt;
        const std::string name = fmt::format("{} of {}\n", kind, source.name);
        return EntryPlace{*cache, cache->tables_entry(name), name + own_build + source.version};
    } catch (const Error&) {
        // Callers would take an error in the cache's settings for one in their source.
        return std::nullopt;
    }
}

}  // namespace

TableSource TableSource::of_files(std::string name, const std::vector<std::string>& paths) {
    TableSource source{std::move(name), ""};
    for (const std::string& path : paths) {
        const std::string stamp = file_stamp(path);
        if (!stamp.empty() && !is_settled(path)) return {};
        source.version += stamp;
    }
    return source;
}

std::optional<Tables> load_tables(std::string_view kind, const TableSource& source) {
    const std::optional<EntryPlace> place = place_for(kind, source);
    if (!place) return std::nullopt;
    const auto& [cache, path, key] = *place;
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    const MappedEntry entry = map_entry(file.get(), PROT_READ);
    if (entry.bytes.size() < key_offset || !entry.bytes.substr(key_offset).starts_with(key + '\0') ||
        entry.number_at(0) != checksum_of(entry))
        return std::nullopt;
    futimens(file.get(), nullptr);
    return tables_in(entry, key);
}

std::optional<Tables> store_tables(std::string_view kind, const TableSource& source,
                                   const std::vector<uint64_t>& sizes, const FillTables& fill) {
    const std::optional<EntryPlace> place = place_for(kind, source);
    if (!place) return std::nullopt;
    const uint64_t count = sizes.size();
    const std::string_view header[] = {place->key, bytes_of({&count, 1}), bytes_of(sizes)};
    uint64_t total = key_offset;
    for (const std::string_view part : header) total += padded(part.size());
    for (const uint64_t size : sizes) total += padded(size);
    if (!place->cache.make_room(total)) return std::nullopt;

    MappedEntry entry;
    const auto write = [&](int file) {
        // Unless its blocks are reserved, a full disk would be a SIGBUS.
        if (posix_fallocate(file, 0, static_cast<off_t>(total)) == 0)
            entry = map_entry(file, PROT_READ | PROT_WRITE);
        if (entry.bytes.size() != total) throw Error("cannot write a cache entry");
        char *const start = const_cast<char*>(entry.bytes.data()), *next = start + key_offset;
        for (const std::string_view part : header)
            std::ranges::copy(part, std::exchange(next, next + padded(part.size())));
        std::vector<std::span<char>> tables;
        tables.reserve(count);
        for (const uint64_t size : sizes) tables.emplace_back(std::exchange(next, next + padded(size)), size);
        fill(tables);
        const uint64_t checksum = checksum_of(entry);
        std::memcpy(start, &checksum, sizeof checksum);
        mprotect(start, total, PROT_READ);
    };
    try {
        create_file(place->path, {}, write);
    } catch (const Error&) {
        return std::nullopt;
    }
    return tables_in(entry, place->key);
}

std::optional<Tables> store_tables(std::string_view kind, const TableSource& source, const Tables& tables) {
    std::vector<uint64_t> sizes(tables.bytes().size());
    std::ranges::transform(tables.bytes(), sizes.begin(), &std::string_view::size);
    return store_tables(kind, source, sizes, [&](const std::vector<std::span<char>>& copies) {
        for (size_t index = 0; index < copies.size(); index++)
            std::ranges::copy(tables.bytes()[index], copies[index].begin());
    });
}

Tables cached_tables(std::string_view kind, const TableSource& source,
                     const std::function<Tables()>& compute) {
    if (std::optional<Tables> known = load_tables(kind, source)) return std::move(*known);
    Tables computed = compute();
    return store_tables(kind, source, computed).value_or(std::move(computed));
}

}  // namespace mi
