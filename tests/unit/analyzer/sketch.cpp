#include "sketch.h"

#include <dlfcn.h>
#include <link.h>
#include <nlohmann/json.hpp>

#include <fstream>
#include <sstream>

#include "cli/commands.h"
#include "support/error.h"
#include "support/text.h"
#include "symbols/elf/elf_file.h"

namespace mi::test {
namespace {

uint64_t address_of(Sketch::Id id) { return (uint64_t{id} + 1) << 24; }

uint32_t position_in(std::vector<std::string>& table, const std::string& entry) {
    const size_t position = std::ranges::find(table, entry) - table.begin();
    if (position == table.size()) table.push_back(entry);
    return position + 1;
}

std::string numbered(const std::string& block, const std::string& element,
                     const std::vector<std::string>& entries) {
    std::string text;
    for (size_t i = 0; i < entries.size(); i++)
        text += fmt::format("<{} id='{}' {}/>\n", element, i + 1, entries[i]);
    return text.empty() ? "" : fmt::format("<{0}>{1}</{0}>\n", block, text);
}

}  // namespace

Fixture::Fixture(const std::string& variant)
    : path_(FIXTURE_DIR "/" + variant + ".so"), handle_(dlopen(path_.c_str(), RTLD_NOW)) {
    link_map* map = nullptr;
    if (handle_ == nullptr || dlinfo(handle_, RTLD_DI_LINKMAP, &map) != 0) throw Error("{}", dlerror());
    bias_ = map->l_addr;
}

Fixture::~Fixture() { dlclose(handle_); }

uint64_t Fixture::variable(const std::string& name) const {
    return reinterpret_cast<uintptr_t>(dlsym(handle_, name.c_str())) - bias_;
}

uint64_t Fixture::probe(const std::string& function) const {
    return reinterpret_cast<uintptr_t (*)(int)>(dlsym(handle_, function.c_str()))(1) - bias_;
}

Module Fixture::module() const {
    const auto file = ElfFile::open(path_);
    return {path_, file->build_id(), file->checksum(), bias_, false};
}

Scratch::Scratch() {
    std::string pattern = std::filesystem::temp_directory_path() / "mi-test-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw Error("cannot make {}", pattern);
    path_ = pattern;
}

Scratch::~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string Scratch::write(const std::string& name, const std::string& content) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << content;
    return path_ / name;
}

uint32_t Sketch::stack_of(const std::vector<std::string>& functions) {
    uint32_t id = 0;
    for (const std::string& function : functions) {
        id = position_in(frames_, fmt::format("p='{}' m='0' o='{:x}'", id, fixture_.probe(function)));
    }
    return id;
}

Sketch::Id Sketch::block(uint64_t size, const std::vector<std::string>& stack,
                         const std::string& attributes) {
    const Id id = objects_.size();
    objects_.push_back(
        {fmt::format("<o a='{:x}' n='{}' s='{}' {}", address_of(id), size, stack_of(stack), attributes), ""});
    return id;
}

Sketch::Id Sketch::instance(uint64_t size, const std::string& mangled_class) {
    return block(size, {"make_job"},
                 fmt::format("c='{}'", position_in(classes_, "m='0' o='10' name='" + mangled_class + "'")));
}

Sketch::Id Sketch::mapping(uint64_t resident) {
    const Id id = objects_.size();
    objects_.push_back({fmt::format("<m a='{:x}' n='1048576' resident='{}'", address_of(id), resident), ""});
    return id;
}

Sketch::Id Sketch::chain(uint32_t count, uint64_t size, bool closed) {
    const Id head = objects_.size();
    for (uint32_t i = 0; i < count; i++) block(size);
    for (uint32_t i = 1; i < count; i++) link(head + i - 1, head + i);
    if (closed) link(head + count - 1, head);
    return head;
}

void Sketch::link(Id source, Id target) {
    objects_[source].references += fmt::format(" {}:{}", objects_[source].links++ * 8, target);
    references_++;
}

void Sketch::root(const std::string& attributes, uint64_t from, Id target) {
    roots_.push_back(fmt::format("<root {} r='{}:{}'/>", attributes, from, target));
    references_++;
}

void Sketch::global(const std::string& name, Id target, uint64_t offset) {
    root("kind='global' m='0'", fixture_.variable(name) + offset, target);
}

void Sketch::stack(unsigned thread, Id target) {
    root(fmt::format("kind='stack' thread='{}'", thread), 16, target);
}

std::string Sketch::address(Id id) const { return hex_address(address_of(id)); }

std::string Sketch::xml() const {
    constexpr size_t per_block = 1000;
    const Module module = fixture_.module();
    std::string text = fmt::format(
        "<?xml version='1.0'?>\n<snapshot version='1'>\n"
        "<process program='app' pid='70' run='1' number='1' epoch='0' time='0' trigger='signal' "
        "objects='{}'/>\n"
        "<memory resident='10000000' allocator='6000000' static='100000' stacks='200000' mappings='300000' "
        "profiler='400000' files='2000000' shared='0'/>\n"
        "<modules><module id='0' path='{}' base='1000' build-id='{}' main='1'/></modules>\n{}",
        objects_.size(), module.path, module.build_id, numbered("stacks", "s", frames_));
    for (size_t id = 0; id < objects_.size(); id++) {
        if (id % per_block == 0) text += fmt::format("<objects first='{}'>\n", id);
        text += objects_[id].start + " r='" + objects_[id].references + "'/>\n";
        if (id % per_block == per_block - 1 || id + 1 == objects_.size()) text += "</objects>\n";
    }
    text += numbered("classes", "class", classes_);
    text += fmt::format(
        "<threads><thread id='0' tid='70' name='app' main='1'/><frame thread='0' m='0' o='{:x}' end='64'/>"
        "<thread id='1' tid='71' name='worker'/></threads>\n",
        fixture_.probe("serve"));
    for (const std::string& root : roots_) text += "<roots>" + root + "</roots>\n";
    if (!gaps_.empty()) text += "<gaps>" + gaps_ + "</gaps>\n";
    return text +
           fmt::format("<end objects='{}' references='{}'/>\n</snapshot>\n", objects_.size(), references_);
}

std::string Sketch::text(const std::string& command, std::vector<std::string> arguments) const {
    const std::string file = scratch_.write("app.xml", xml());
    arguments.insert(arguments.begin(), {command, file});
    std::string output = run_mi(arguments);
    replace_all(output, shell_quoted(file), "FILE");
    return output;
}

nlohmann::json Sketch::json(const std::string& command, std::vector<std::string> arguments) const {
    arguments.emplace_back("--json");
    const std::string output = text(command, std::move(arguments));
    if (output.starts_with("error: ")) throw Error("{}", output);
    return nlohmann::json::parse(output);
}

std::string run_mi(const std::vector<std::string>& arguments) {
    try {
        return execute(parse_command_line(arguments), Style{}).output;
    } catch (const Error& error) {
        return std::string("error: ") + error.what();
    }
}

std::string read_file(const std::string& path) {
    std::ostringstream content;
    content << std::ifstream(path, std::ios::binary).rdbuf();
    return content.str();
}

}  // namespace mi::test
