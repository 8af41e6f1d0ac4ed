#include "capture/unpacked_core.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstring>
#include <vector>

#include "snapshot/input.h"
#include "support/error.h"
#include "support/messages.h"

namespace mi {
namespace {

// It is as secret as the core, and only its owner can read it.
Descriptor make_nameless_file(const std::string& directory) {
    std::string name = directory + "/.mi-core-XXXXXX";
    Descriptor file(mkostemp(name.data(), O_CLOEXEC));
    if (!file) throw Error("cannot write in {}: {}", directory, std::strerror(errno));
    unlink(name.c_str());
    return file;
}

// What comes before a truncation is still worth a look, and its reader sees what is missing.
size_t read_what_is_left(Input& input, std::span<char> buffer, const std::string& path, bool has_any) {
    try {
        return input.read(buffer);
    } catch (const Error& error) {
        if (!has_any || !std::string_view(error.what()).starts_with("truncated"))
            throw Error("{}: {}", path, error.what());
        return 0;
    }
}

Descriptor unpack(Input& input, const std::string& path, const std::string& directory) {
    constexpr size_t piece = 64 << 10;
    Descriptor file = make_nameless_file(directory);
    std::vector<char> buffer(piece);
    off_t size = 0;
    const auto check = [&](bool is_done) {
        if (!is_done)
            throw Error("cannot unpack {} in {}: {}", path, directory,
                        std::strerror(errno != 0 ? errno : ENOSPC));
    };
    while (const size_t count = read_what_is_left(input, buffer, path, size > 0)) {
        show_progress("Unpacking", input.fraction_read());
        errno = 0;
        if (buffer[0] != 0 || memcmp(buffer.data(), buffer.data() + 1, count - 1) != 0)
            check(pwrite(file.get(), buffer.data(), count, size) == static_cast<ssize_t>(count));
        size += static_cast<off_t>(count);
    }
    check(ftruncate(file.get(), size) == 0);
    return file;
}

}  // namespace

Descriptor open_unpacked_core(const std::string& path, const std::string& directory) {
    std::optional<Input> input;
    try {
        input.emplace(path);
    } catch (const Error& error) {
        throw Error("{}: {}", path, error.what());
    }
    if (input->is_packed() || !input->fraction_read() || path == "-") return unpack(*input, path, directory);
    return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

}  // namespace mi
