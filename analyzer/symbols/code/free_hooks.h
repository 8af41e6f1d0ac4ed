// Many C libraries free through a variable, so that a program can bring its own allocator. Whatever is put
// there frees too. Such a variable either starts out as `free`, or its declaration says what it is for.
#pragma once

#include <functional>
#include <map>

#include "symbols/code/program.h"

namespace mi::code {

class FreeHooks {
public:
    // Whether the word `offset` bytes into the variable at a place is declared as such a hook.
    using IsDeclared = std::function<bool(Place variable, uint64_t offset)>;

    // `program` must outlive this.
    FreeHooks(Program& program, IsDeclared is_declared)
        : program_(program), is_declared_(std::move(is_declared)) {}

    bool is_at(Place word);
    // The same, `offset` bytes into the variable whose address the loader puts at `slot`.
    bool is_behind(Place slot, uint64_t offset);

private:
    bool is_in(Place variable, uint64_t offset);
    bool is_in_exported(std::string_view symbol, ModuleId importer, uint64_t offset);

    Program& program_;
    IsDeclared is_declared_;
    std::map<std::pair<ModuleId, uint64_t>, bool> known_;
};

}  // namespace mi::code
