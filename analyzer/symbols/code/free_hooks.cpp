#include "symbols/code/free_hooks.h"

#include <algorithm>

#include "symbols/code/known_functions.h"

namespace mi::code {

bool FreeHooks::is_in(Place variable, uint64_t offset) {
    const std::optional<Program::Word> word = program_.word_at({variable.module, variable.address + offset});
    return (word && behaviour_by_name(word->import) == Behaviour::frees) || is_declared_(variable, offset);
}

// An executable has a copy of a library's variable, without its first value or its declaration.
bool FreeHooks::is_in_exported(std::string_view symbol, ModuleId importer, uint64_t offset) {
    return std::ranges::any_of(program_.modules_beside(importer), [&](ModuleId module) {
        const std::optional<Place> variable = program_.exported_by(module, symbol);
        return variable && is_in(*variable, offset);
    });
}

bool FreeHooks::is_at(Place word) {
    const auto [entry, is_new] = known_.try_emplace({word.module, word.address});
    if (!is_new) return entry->second;
    const Symbol* variable = program_.variable_around(word);
    if (variable == nullptr) return entry->second = is_in(word, 0);
    const uint64_t offset = word.address - variable->start;
    return entry->second =
               is_in({word.module, variable->start}, offset) ||
               (variable->global &&
                is_in_exported(variable->name.substr(0, variable->name.find('@')), word.module, offset));
}

bool FreeHooks::is_behind(Place slot, uint64_t offset) {
    const std::optional<Program::Word> word = program_.word_at(slot);
    const std::optional<Place> variable = word ? program_.exported(word->import, slot.module) : std::nullopt;
    return variable && is_at({variable->module, variable->address + offset});
}

}  // namespace mi::code
