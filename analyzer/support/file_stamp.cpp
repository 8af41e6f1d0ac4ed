#include "support/file_stamp.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <chrono>

namespace mi {

std::string file_stamp(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return "";
    return fmt::format("{}:{} {} {}.{} {}.{}\n", status.st_dev, status.st_ino, status.st_size,
                       status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                       status.st_ctim.tv_nsec);
}

bool is_settled(const std::string& path) {
    using namespace std::chrono;
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) return false;
    const nanoseconds tick = status.st_ctim.tv_nsec != 0 ? 20ms : 2000ms;
    const nanoseconds changed = seconds(status.st_ctim.tv_sec) + nanoseconds(status.st_ctim.tv_nsec);
    return abs(system_clock::now().time_since_epoch() - changed) > tick;
}

}  // namespace mi
