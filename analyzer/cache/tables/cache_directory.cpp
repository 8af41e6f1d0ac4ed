#include "cache/tables/cache_directory.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <vector>

#include "control/setting_values.h"
#include "support/error.h"
#include "support/output_file.h"

namespace mi {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t default_limit = uint64_t{8} << 30;
constexpr size_t most_heaps = 100;
constexpr std::chrono::weeks longest_unused{4};
constexpr std::string_view heap_mark = ".heap", tables_mark = ".tables";

// The XDG specification has relative paths ignored.
fs::path absolute_in(const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr && *value == '/' ? value : "";
}

uint64_t size_limit() {
    const char* text = std::getenv("MI_CACHE_SIZE");
    if (text == nullptr || *text == '\0') return default_limit;
    const auto limit = control::parse_bytes(text);
    if (!limit) throw Error("MI_CACHE_SIZE is '{}', which is not a size such as 2G, or 0 for no cache", text);
    return *limit;
}

// Under sudo, HOME may be another user's. They would not thank us for root's files, and could plant entries.
bool is_ours(const fs::path& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && status.st_uid == geteuid();
}

bool provide(const fs::path& path) {
    std::error_code unknown;
    if (fs::exists(path, unknown)) return true;
    return path.has_relative_path() && provide(path.parent_path()) &&
           (mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST);
}

std::string file_name_for(const std::string& key, std::string_view mark) {
    return fmt::format("{:016x}{}", XXH3_64bits(key.data(), key.size()), mark);
}

// Past that limit, the kernel would kill the process.
bool is_within_file_size_limit(uint64_t bytes) {
    rlimit limit{};
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes < limit.rlim_cur;
}

}  // namespace

std::optional<CacheDirectory> CacheDirectory::open() {
    const uint64_t limit = size_limit();
    const fs::path home = absolute_in("HOME"), given = absolute_in("XDG_CACHE_HOME");
    if (limit == 0 || (given.empty() && !is_ours(home))) return std::nullopt;
    const fs::path path = (given.empty() ? home / ".cache" : given) / "memory-inspector";
    if (!provide(path) || !is_ours(path)) return std::nullopt;
    return CacheDirectory(path, limit);
}

fs::path CacheDirectory::entry(const std::string& key) const { return path_ / file_name_for(key, heap_mark); }

fs::path CacheDirectory::tables_entry(const std::string& name) const {
    return path_ / file_name_for(name, tables_mark);
}

bool CacheDirectory::make_room(uint64_t bytes) const {
    struct Entry {
        fs::file_time_type used;
        uint64_t size;
        fs::path path;
    };
    std::error_code gone;  // another `mi` may be at work here
    std::vector<Entry> entries;
    uint64_t total = 0;
    for (fs::directory_iterator file(path_, gone), end; file != end; file.increment(gone)) {
        // A draft that needed a name stays after SIGKILL.
        if (file->path().extension() != heap_mark && file->path().extension() != tables_mark &&
            !file->path().filename().string().starts_with(draft_prefix))
            continue;
        const Entry entry{file->last_write_time(gone), file->file_size(gone), file->path()};
        if (!gone) total += entries.emplace_back(entry).size;
    }
    const uint64_t limit = std::min(limit_, (fs::space(path_, gone).available + total) / 4);
    const bool fits = bytes <= limit && is_within_file_size_limit(bytes);
    // One program may need hundreds of entries with tables, so only heaps are counted.
    const auto is_heap = [](const Entry& entry) { return entry.path.extension() == heap_mark; };
    size_t heaps = std::ranges::count_if(entries, is_heap);
    std::ranges::sort(entries, std::greater(), &Entry::used);
    for (; !entries.empty(); entries.pop_back()) {
        const bool is_stale = entries.back().used < fs::file_time_type::clock::now() - longest_unused;
        if (!is_stale && total + (fits ? bytes : 0) <= limit && heaps < most_heaps) break;
        fs::remove(entries.back().path, gone);
        total -= entries.back().size;
        if (is_heap(entries.back())) heaps--;
    }
    return fits;
}

}  // namespace mi
