// File access through raw system calls. Opening a file in the program's own process takes a descriptor number
// that the program may be counting on, so we do that only at start-up and on rare paths.
#pragma once

#include <dirent.h>
#include <fcntl.h>

#include <span>
#include <string_view>
#include <utility>

#include "system/kernel.h"
#include "system/scratch.h"

namespace mi::system {

class File {
public:
    // `result` is a descriptor or a negative error number.
    explicit File(long result = -EBADF) : descriptor_(static_cast<int>(result)) {}
    File(File&& other) noexcept : descriptor_(other.release()) {}
    File& operator=(File&& other) noexcept {
        std::swap(descriptor_, other.descriptor_);
        return *this;
    }
    ~File() {
        if (is_open()) call(SYS_close, descriptor_);
    }

    static File open(const char* path, int flags = O_RDONLY, int directory = AT_FDCWD, mode_t mode = 0) {
        return File(call(SYS_openat, directory, path, flags | O_CLOEXEC, mode));
    }

    bool is_open() const { return descriptor_ >= 0; }
    int descriptor() const { return descriptor_; }
    int error() const { return is_open() ? 0 : -descriptor_; }
    int release() { return std::exchange(descriptor_, -EBADF); }

    // Reads until the buffer is full or the file ends.
    std::string_view read(std::span<char> buffer) const;

    // Reads the whole file into scratch memory. The buffer is mapped before the read starts, so that a list
    // of the process's mappings does not change while it is being read.
    std::string_view read_into_scratch() const;

    // Returns 0 or an error number.
    int write(std::string_view bytes) const;

    // Calls `visit(name)` for each entry of a directory.
    template <class Visit>
    void for_each_entry(Visit visit) const {
        alignas(dirent64) char entries[8192];
        call(SYS_lseek, descriptor_, 0, SEEK_SET);
        for (long size = 0; (size = call(SYS_getdents64, descriptor_, entries, sizeof entries)) > 0;) {
            for (long at = 0; at < size;) {
                const auto* entry = reinterpret_cast<const dirent64*>(entries + at);
                visit(std::string_view(entry->d_name));
                at += entry->d_reclen;
            }
        }
    }

private:
    int descriptor_;
};

// For the helper and the copy, which must not keep the program's files open.
void close_descriptors_from(unsigned first);

}  // namespace mi::system
