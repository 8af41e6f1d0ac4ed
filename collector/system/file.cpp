#include "system/file.h"

#include <sys/resource.h>

namespace mi::system {

std::string_view File::read(std::span<char> buffer) const {
    size_t size = 0;
    while (size < buffer.size()) {
        const long got = call(SYS_read, descriptor_, buffer.data() + size, buffer.size() - size);
        if (got <= 0) break;
        size += got;
    }
    return {buffer.data(), size};
}

std::string_view File::read_into_scratch() const {
    ScratchVector<char> buffer;
    for (size_t size = size_t{1} << 20;; size *= 8) {
        buffer.resize(size);
        call(SYS_lseek, descriptor_, 0, SEEK_SET);
        const std::string_view text = read({buffer.begin(), size});
        if (text.size() < size) return text;
    }
}

int File::write(std::string_view bytes) const {
    while (!bytes.empty()) {
        const long written = call(SYS_write, descriptor_, bytes.data(), bytes.size());
        if (written <= 0) return written == 0 ? EIO : static_cast<int>(-written);
        bytes.remove_prefix(written);
    }
    return 0;
}

void close_descriptors_from(unsigned first) {
    if (call(SYS_close_range, first, ~0U, 0) == 0) return;
    // Linux before 5.9, or a seccomp profile written for it.
    rlimit limit{};
    call(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &limit);
    for (rlim_t descriptor = first; descriptor < std::min<rlim_t>(limit.rlim_cur, 1 << 20); descriptor++) {
        call(SYS_close, descriptor);
    }
}

}  // namespace mi::system
