// Runs programs under libmi.so, and asks `mi` about their snapshots. Anything unexpected throws.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace mi::test {

inline constexpr double mebibyte = 1 << 20;

using Path = std::filesystem::path;
using Words = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

Path mi_path();
Path library_path();
Path source_path(const std::string& name);
Path program_path(const std::string& name);

// A folder with Debian 13's glibc, or the one that MI_TEST_GLIBC names. Empty if scripts/setup has unpacked
// none, or if this machine allows no mount namespace.
Path other_glibc();
bool can_replace_libraries();

// A new directory that any user may write to. It is removed when the test program ends.
Path new_directory();
std::vector<Path> files_in(const Path& directory);
std::string read_file(const Path& path);
void write_file(const Path& path, const std::string& text);

void wait_until(const std::function<bool()>& condition, const std::string& what);

std::vector<pid_t> children_of(pid_t process);

// It is killed when this is destroyed, and its process group with it.
class Process {
public:
    Process(const Words& command, const Environment& environment = {}, const Path& directory = {});
    ~Process();
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;

    pid_t id() const { return id_; }
    bool is_running();
    std::string read_line();
    std::string ask(const std::string& line = "");
    std::string errors() const { return read_file(errors_); }

    // Closes its input, and returns the rest of its output.
    std::string read_to_end();
    // Its exit status, or 128 plus the signal.
    int wait();
    // Checks that it prints "ok" and succeeds once its input ends.
    void finish();

private:
    bool read_byte(char& byte);

    pid_t id_ = 0;
    int input_ = -1, output_ = -1;
    int status_ = -1;
    Path errors_;
};

struct Outcome {
    int status;
    std::string output, errors;
};
Outcome run(const Words& command, const Environment& environment = {});
// Throws unless it succeeds.
std::string output_of(const Words& command, const Environment& environment = {});

struct Launch {
    Environment settings = {};
    std::string rule = "free";  // of the `confine` program
    bool says_ready = true;
    // A folder such as other_glibc(). Its libraries replace the system's for the program and all that it
    // runs.
    Path glibc = {};
};

// A program under the library, with a snapshot directory of its own.
class Profiled : public Process {
public:
    // A command's first word is a test program's name, or a path.
    explicit Profiled(const Words& command, const Launch& launch = {},
                      const Path& directory = new_directory());

    const Path& directory() const { return directory_; }
    std::vector<Path> files() const { return files_in(directory_); }

    Path snapshot_by_signal(int signal = SIGUSR1);
    Path snapshot() const;
    Outcome try_snapshot() const;

private:
    Path directory_;
};

Path snapshot_of(const Words& command, const Launch& launch = {});

// The value at a JSON pointer such as "/live/size", in the answer of `mi WORDS --json`.
uint64_t number_from(Words words, const std::string& pointer);
std::string text_from(Words words, const std::string& pointer);

inline uint64_t leaked_bytes(const Path& snapshot) {
    return number_from({"summary", snapshot}, "/unreachable/size");
}
inline uint64_t size_of(const Path& snapshot, const std::string& selector,
                        const std::string& figure = "shallow") {
    return number_from({"size", snapshot, selector}, "/" + figure);
}

// Throws unless it fits the schema.
void validate(const Path& snapshot);

// The values of an attribute, in the elements of a snapshot that an XPath selects.
Words attributes(const Path& snapshot, const std::string& xpath);

}  // namespace mi::test
