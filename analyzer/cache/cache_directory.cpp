#include "cache/cache_directory.h"

#include <fmt/core.h>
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
constexpr size_t most_entries = 100;
constexpr std::chrono::weeks longest_unused{4};
constexpr std::string_view entry_mark = ".heap";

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

}  // namespace

std::optional<CacheDirectory> CacheDirectory::open() {
    const uint64_t limit = size_limit();
    const fs::path home = absolute_in("HOME"), given = absolute_in("XDG_CACHE_HOME");
    if (limit == 0 || (given.empty() && !is_ours(home))) return std::nullopt;
    const fs::path path = (given.empty() ? home / ".cache" : given) / "memory-inspector";
    if (!provide(path) || !is_ours(path)) return std::nullopt;
    return CacheDirectory(path, limit);
}

fs::path CacheDirectory::entry(const std::string& key) const {
    return path_ / fmt::format("{:016x}{}", XXH3_64bits(key.data(), key.size()), entry_mark);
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
        if (file->path().extension() != entry_mark &&
            !file->path().filename().string().starts_with(draft_prefix))
            continue;
        const Entry entry{file->last_write_time(gone), file->file_size(gone), file->path()};
        if (!gone) total += entries.emplace_back(entry).size;
    }
    const uint64_t limit = std::min(limit_, (fs::space(path_, gone).available + total) / 4);
    const bool fits = bytes <= limit;
    std::ranges::sort(entries, std::greater(), &Entry::used);
    for (; !entries.empty(); entries.pop_back()) {
        const bool is_stale = entries.back().used < fs::file_time_type::clock::now() - longest_unused;
        if (!is_stale && total + (fits ? bytes : 0) <= limit && entries.size() < most_entries) break;
        fs::remove(entries.back().path, gone);
        total -= entries.back().size;
    }
    return fits;
}

}  // namespace mi
