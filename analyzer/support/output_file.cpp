#include "support/output_file.h"

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>

#include "support/descriptor.h"
#include "support/error.h"

namespace mi {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const std::string& path) {
    throw Error("cannot write {}: {}", path, std::strerror(errno));
}

void write_stream(std::FILE* stream, const std::string& name, const std::function<void(std::FILE*)>& write) {
    if (stream == nullptr) fail(name);
    try {
        write(stream);
    } catch (const std::system_error&) {
        if (std::ferror(stream) == 0) throw;
    }
    if (std::fflush(stream) != 0 || std::ferror(stream) != 0) fail(name);
}

void write_at(const std::string& path, const char* mode, const std::string& name,
              const std::function<void(std::FILE*)>& write) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(path.c_str(), mode),
                                                                 &std::fclose);
    write_stream(stream.get(), name, write);
}

}  // namespace

void create_file(const std::string& path, const std::vector<std::string>& inputs,
                 const std::function<void(const std::string&)>& fill) {
    std::error_code absent;
    for (const std::string& input : inputs) {
        if (fs::equivalent(path, input, absent))
            throw Error("{} is an input too; choose another name for the output", path);
    }
    if (fs::exists(path, absent) && !fs::is_regular_file(path, absent))
        throw Error("cannot write {}: it is no regular file", path);
    std::string draft = fs::path(path).replace_filename(std::string(draft_prefix) + "XXXXXX");
    if (!Descriptor(mkstemp(draft.data()))) fail(path);
    try {
        fill(draft);
        if (std::rename(draft.c_str(), path.c_str()) != 0) fail(path);
    } catch (...) {
        fs::remove(draft, absent);
        throw;
    }
}

void write_file(const std::string& path, const std::vector<std::string>& inputs,
                const std::function<void(std::FILE*)>& write) {
    std::error_code absent;
    if (path == "-" || path == "/dev/stdout") return write_stream(stdout, "to standard output", write);
    if (fs::is_other(path, absent)) return write_at(path, "we", path, write);
    // ext4 writes a file out as it is closed if it was truncated, even from no bytes.
    create_file(path, inputs, [&](const std::string& draft) { write_at(draft, "r+e", path, write); });
}

}  // namespace mi
