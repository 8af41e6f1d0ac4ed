#include "harness.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>
#include <sstream>
#include <thread>

namespace mi::test {
namespace {

namespace fs = std::filesystem;
constexpr std::chrono::seconds patience{90};

void require(bool condition, const std::string& failure) {
    if (!condition) throw std::runtime_error(failure);
}

Path make_directory(const Path& parent, fs::perms permissions) {
    std::string name = parent / "mi-test-XXXXXX";
    require(mkdtemp(name.data()) != nullptr, "cannot make a directory in " + parent.string());
    fs::permissions(name, permissions);
    return name;
}

struct Scratch {
    Path path = make_directory(fs::temp_directory_path(), fs::perms{0755});
    ~Scratch() {
        std::error_code ignored;
        fs::remove_all(path, ignored);
    }
};

Words confined(const Words& command, const std::string& rule) {
    Words words{program_path("confine"), rule, program_path(command[0])};
    words.insert(words.end(), command.begin() + 1, command.end());
    return words;
}

Environment with_library(const Launch& launch, const Path& directory) {
    Environment settings = launch.settings;
    if (!launch.glibc.empty()) settings["GLIBC"] = launch.glibc;
    settings.insert({{"PRELOAD", library_path()}, {"MI_DIR", directory}});
    return settings;
}

nlohmann::json answer(Words words, const std::string& pointer) {
    words.insert(words.begin(), mi_path());
    words.emplace_back("--json");
    return nlohmann::json::parse(output_of(words)).at(nlohmann::json::json_pointer(pointer));
}

}  // namespace

Path mi_path() { return Path(MI_BUILD_DIR) / "bin/mi"; }
Path library_path() { return Path(MI_BUILD_DIR) / "lib/libmi.so"; }
Path source_path(const std::string& name) { return Path(MI_SOURCE_DIR) / name; }
Path program_path(const std::string& name) { return Path(MI_BUILD_DIR) / "tests/programs" / name; }

Path other_glibc() {
    if (const char* chosen = getenv("MI_TEST_GLIBC")) return fs::canonical(chosen);
    const Path unpacked = source_path("build/debian13");
    return fs::exists(unpacked) && can_replace_libraries() ? unpacked : Path();
}

bool can_replace_libraries() {
    static const bool can =
        run({program_path("confine"), "free", "/bin/true"}, {{"GLIBC", new_directory()}}).status == 0;
    return can;
}

Path new_directory() {
    static const Scratch scratch;
    return make_directory(scratch.path, fs::perms::all);
}

std::vector<Path> files_in(const Path& directory) {
    std::vector<Path> files{fs::directory_iterator(directory), {}};
    std::sort(files.begin(), files.end());
    return files;
}

std::string read_file(const Path& path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
}

void write_file(const Path& path, const std::string& text) { std::ofstream(path) << text; }

void wait_until(const std::function<bool()>& condition, const std::string& what) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (!condition()) {
        require(std::chrono::steady_clock::now() < deadline, "gave up waiting for " + what);
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
}

std::vector<pid_t> children_of(pid_t process) {
    std::vector<pid_t> children;
    for (const Path& entry : files_in("/proc")) {
        const std::string name = entry.filename();
        if (isdigit(name[0]) == 0) continue;
        if (read_file(entry / "status").find("\nPPid:\t" + std::to_string(process) + "\n") !=
            std::string::npos) {
            children.push_back(std::stoi(name));
        }
    }
    return children;
}

Process::Process(const Words& command, const Environment& environment, const Path& directory)
    : errors_(new_directory() / "errors") {
    signal(SIGPIPE, SIG_IGN);
    const Path cache = errors_.parent_path() / "cache";
    int input[2], output[2];
    require(pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0, "cannot make pipes");
    id_ = fork();
    if (id_ == 0) {
        setpgid(0, 0);
        signal(SIGPIPE, SIG_DFL);
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        dup2(open(errors_.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0666), STDERR_FILENO);
        closefrom(STDERR_FILENO + 1);
        setenv("XDG_CACHE_HOME", cache.c_str(), 1);
        for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
        std::vector<char*> words;
        for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
        words.push_back(nullptr);
        if (directory.empty() || chdir(directory.c_str()) == 0) execvp(words[0], words.data());
        perror(words[0]);
        _exit(127);
    }
    close(input[0]);
    close(output[1]);
    input_ = input[1];
    output_ = output[0];
}

Process::~Process() {
    if (status_ < 0) {
        kill(-id_, SIGKILL);
        kill(id_, SIGKILL);
        waitpid(id_, nullptr, 0);
    }
    if (input_ >= 0) close(input_);
    close(output_);
}

bool Process::is_running() {
    int status = 0;
    if (status_ < 0 && waitpid(id_, &status, WNOHANG) == id_) {
        status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return status_ < 0;
}

bool Process::read_byte(char& byte) {
    pollfd output{output_, POLLIN, 0};
    require(poll(&output, 1, std::chrono::milliseconds(patience).count()) == 1,
            "the program hangs: " + errors());
    return read(output_, &byte, 1) == 1;
}

std::string Process::read_line() {
    std::string line;
    for (char byte = 0; read_byte(byte) && byte != '\n';) line += byte;
    return line;
}

std::string Process::ask(const std::string& line) {
    require(dprintf(input_, "%s\n", line.c_str()) > 0, "the program has closed its input");
    return read_line();
}

std::string Process::read_to_end() {
    close(std::exchange(input_, -1));
    std::string text;
    for (char byte = 0; read_byte(byte);) text += byte;
    return text;
}

int Process::wait() {
    wait_until([this] { return !is_running(); }, "the program to end");
    return status_;
}

void Process::finish() {
    const std::string rest = read_to_end();
    require(wait() == 0 && rest == "ok\n",
            "the program ended with status " + std::to_string(status_) + ": " + rest + errors());
}

Outcome run(const Words& command, const Environment& environment) {
    Process process(command, environment);
    std::string output = process.read_to_end();
    const int status = process.wait();
    return {status, std::move(output), process.errors()};
}

std::string output_of(const Words& command, const Environment& environment) {
    const Outcome outcome = run(command, environment);
    require(outcome.status == 0, command[0] + " failed: " + outcome.errors + outcome.output);
    return outcome.output;
}

Profiled::Profiled(const Words& command, const Launch& launch, const Path& directory)
    : Process(confined(command, launch.rule), with_library(launch, directory), directory),
      directory_(directory) {
    if (!launch.says_ready) return;
    const std::string line = read_line();
    require(line == "ready", "the program said: " + line + errors());
}

Path Profiled::snapshot_by_signal(int signal) {
    const auto named = [this] {
        std::vector<Path> all = files();
        std::erase_if(all, [](const Path& file) { return !file.filename().string().starts_with("mi-"); });
        return all;
    };
    const std::vector<Path> before = named();
    kill(id(), signal);
    wait_until([&] { return named().size() > before.size() || !is_running(); }, "a snapshot");
    require(is_running(), "the program has ended: " + (is_running() ? "" : read_to_end()) + errors());
    return named().back();
}

Outcome Profiled::try_snapshot() const { return run({mi_path(), "snapshot", std::to_string(id())}); }

Path Profiled::snapshot() const {
    const Outcome outcome = try_snapshot();
    require(outcome.status == 0, "mi snapshot failed: " + outcome.errors + errors());
    return outcome.output.substr(0, outcome.output.size() - 1);
}

Path snapshot_of(const Words& command, const Launch& launch) {
    Profiled program(command, launch);
    Path snapshot = program.snapshot_by_signal();
    program.finish();
    return snapshot;
}

uint64_t number_from(Words words, const std::string& pointer) { return answer(std::move(words), pointer); }

std::string text_from(Words words, const std::string& pointer) {
    const nlohmann::json value = answer(std::move(words), pointer);
    return value.is_string() ? value.get<std::string>() : value.dump();
}

void validate(const Path& snapshot) {
    output_of({"xmllint", "--stream", "--noout", "--schema", source_path("docs/snapshot.xsd"), snapshot});
}

Words attributes(const Path& snapshot, const std::string& xpath) {
    pugi::xml_document document;
    require(document.load_file(snapshot.c_str()), "cannot parse " + snapshot.string());
    Words values;
    for (const pugi::xpath_node& node : document.select_nodes(xpath.c_str()))
        values.emplace_back(node.attribute().value());
    return values;
}

}  // namespace mi::test
