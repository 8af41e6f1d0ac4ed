#include "support/output_file.h"

#include <fcntl.h>

#include <cstring>
#include <filesystem>
#include <memory>
#include <optional>
#include <random>

#include "support/descriptor.h"
#include "support/error.h"
#include "support/temporary_name.h"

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

void write_and_close(std::FILE* opened, const std::string& name,
                     const std::function<void(std::FILE*)>& write) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(opened, &std::fclose);
    write_stream(stream.get(), name, write);
}

// A file without a name, which not even SIGKILL leaves behind. Where the file system has none, it has a
// hidden one.
class Draft {
public:
    explicit Draft(const fs::path& path)
        : path_(path),
          directory_(open(path.has_parent_path() ? path.parent_path().c_str() : ".",
                          O_PATH | O_DIRECTORY | O_CLOEXEC)) {
        if (!directory_) fail(path_);
        file_ = Descriptor(openat(directory_.get(), ".", O_TMPFILE | O_RDWR | O_CLOEXEC, private_mode));
        if (file_ && access(path_in_proc().c_str(), F_OK) == 0) return;
        draw_hidden_name();
        const int named =
            openat(directory_.get(), hidden_->c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, private_mode);
        if (named < 0) fail(path_);
        file_ = Descriptor(named);
    }

    int descriptor() const { return file_.get(); }

    void publish() {
        const fs::path name = path_.filename();
        if (!hidden_) {
            if (link_as(name.c_str())) return;
            // Only a rename replaces a file.
            draw_hidden_name();
            if (!link_as(hidden_->c_str())) fail(path_);
        }
        if (renameat(directory_.get(), hidden_->c_str(), directory_.get(), name.c_str()) != 0) fail(path_);
    }

private:
    static constexpr mode_t private_mode = 0600;

    std::string path_in_proc() const { return fmt::format("/proc/self/fd/{}", file_.get()); }
    bool link_as(const char* name) const {
        return linkat(AT_FDCWD, path_in_proc().c_str(), directory_.get(), name, AT_SYMLINK_FOLLOW) == 0;
    }
    void draw_hidden_name() {
        std::random_device random;
        hidden_.emplace(directory_.get(), fmt::format("{}{:08x}{:08x}", draft_prefix, random(), random()));
    }

    fs::path path_;
    Descriptor directory_, file_;
    std::optional<TemporaryName> hidden_;
};

}  // namespace

void create_file(const std::string& path, const std::vector<std::string>& inputs,
                 const std::function<void(int)>& fill) {
    std::error_code absent;
    for (const std::string& input : inputs) {
        if (fs::equivalent(path, input, absent))
            throw Error("{} is an input too; choose another name for the output", path);
    }
    if (fs::exists(path, absent) && !fs::is_regular_file(path, absent))
        throw Error("cannot write {}: it is no regular file", path);
    Draft draft(path);
    fill(draft.descriptor());
    draft.publish();
}

void write_file(const std::string& path, const std::vector<std::string>& inputs,
                const std::function<void(std::FILE*)>& write) {
    std::error_code absent;
    if (path == "-" || path == "/dev/stdout") return write_stream(stdout, "to standard output", write);
    if (fs::is_other(path, absent)) return write_and_close(std::fopen(path.c_str(), "we"), path, write);
    create_file(path, inputs, [&](int draft) {
        write_and_close(fdopen(fcntl(draft, F_DUPFD_CLOEXEC, 0), "w"), path, write);
    });
}

}  // namespace mi
