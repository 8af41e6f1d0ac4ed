// Snapshots made by hand, about a fixture library that stands for the program.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <filesystem>
#include <string>
#include <vector>

#include "snapshot/snapshot.h"

namespace mi::test {

// A loaded copy of fixtures/shop.cpp. Its addresses come from the loader, not from the code under test.
class Fixture {
public:
    explicit Fixture(const std::string& variant = "plain");
    ~Fixture();

    uint64_t variable(const std::string& name) const;
    // Calls the function, and takes the load bias from the address that it returns.
    uint64_t probe(const std::string& function) const;
    Module module() const;

private:
    std::string path_;
    void* handle_;
    uint64_t bias_ = 0;
};

// Removed with all in it at the end of the test.
class Scratch {
public:
    Scratch();
    ~Scratch();
    std::string write(const std::string& name, const std::string& content) const;
    const std::filesystem::path& path() const { return path_; }

private:
    std::filesystem::path path_;
};

class Sketch {
public:
    using Id = uint32_t;

    // `stack` names the fixture's functions, outermost first.
    Id block(uint64_t size, const std::vector<std::string>& stack = {"make_job"},
             const std::string& attributes = "");
    Id instance(uint64_t size, const std::string& mangled_class);
    Id mapping(uint64_t resident);                                 // after all blocks
    Id chain(uint32_t count, uint64_t size, bool closed = false);  // returns its head
    void link(Id source, Id target);

    void global(const std::string& name, Id target, uint64_t offset = 0);
    void root(const std::string& attributes, uint64_t from, Id target);
    void stack(unsigned thread, Id target);  // threads 0 and 1 exist
    void gap(const std::string& attributes) { gaps_ += "<gap " + attributes + "/>"; }

    std::string address(Id id) const;
    std::string xml() const;
    const Fixture& fixture() const { return fixture_; }

    // Runs `mi COMMAND FILE ARGUMENTS...`.
    std::string text(const std::string& command, std::vector<std::string> arguments = {}) const;
    nlohmann::json json(const std::string& command, std::vector<std::string> arguments = {}) const;

private:
    struct Object {
        std::string start;
        std::string references;
        uint32_t links = 0;
    };
    uint32_t stack_of(const std::vector<std::string>& functions);

    Fixture fixture_;
    Scratch scratch_;
    std::vector<Object> objects_;
    std::vector<std::string> frames_, classes_, roots_;
    std::string gaps_;
    uint64_t references_ = 0;
};

// Runs `mi ARGUMENTS...` and returns its output, or "error: " and the message.
std::string run_mi(const std::vector<std::string>& arguments);

std::string read_file(const std::string& path);

}  // namespace mi::test
