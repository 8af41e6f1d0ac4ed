// Finds the function that destroys objects of a type, and analyses its machine code. That function is:
//
//     C++     the class's destructor, by its symbol or by the DWARF of `this`
//     Rust    core::ptr::drop_in_place<T>, or else T's Drop::drop
//     C       the functions that take a pointer to the structure and free it; also C++ without a destructor.
//             Failing those, the ones that empty it, or that free the structure that it starts with
//
// It looks only at DWARF entries and makes no Type, so asking changes no type's id.
#pragma once

#include "symbols/code/code_reader.h"
#include "symbols/types/code_answers.h"
#include "symbols/types/dwarf_types.h"
#include "symbols/types/function_index.h"

namespace mi {

class ReleaseFinder {
public:
    // Both must outlive this. It uses the `known` answers, and adds its own.
    ReleaseFinder(DwarfTypes& types, CodeAnswers& known)
        : types_(types), known_(known), program_(types.snapshot(), types.symbolizer()) {}

    Releases of_type(TypeId id);
    Releases of_method(ClassId id, uint64_t offset, uint32_t slot);
    // What the class's deleting destructor passes to `operator delete`, or a bound above that. 0 if unknown.
    uint64_t size_of_class(ClassId id);

private:
    using Origin = DwarfTypes::Origin;
    enum class Language : uint8_t { c, cxx, rust };

    template <class Answer, class Find>
    Answer answer(CodeAnswers::Map<Answer>& answers, std::optional<CodeQuestion> question, Find find);

    Releases of_record(const Origin& type);
    uint64_t size_freed_by_destructor(Place vtable);
    Language language_of(const Origin& type);
    Releases of_class(const Origin& type);
    Releases of_destructor(const Origin& type);
    Releases of_inlined_destructor(const Origin& type);
    Releases of_drop_method(const Origin& type);
    using Pick = std::vector<Taker>(const std::vector<Taker>& takers, code::CodeReader& reader);
    Releases of_functions(const Origin& type, Pick pick);
    Releases of_free_functions(const Origin& type);
    Releases of_emptying_functions(const Origin& type);
    Releases of_first_member(const Origin& type);
    Releases of_function(const code::Callee& function, int argument = 0);
    std::optional<Place> destructor_by_symbol(ModuleId home, const std::string& stem);
    bool declares_free_hook(Place variable, uint64_t offset);
    FunctionIndex& functions_of(ModuleId module);

    DwarfTypes& types_;
    CodeAnswers& known_;
    code::Program program_;
    code::ControlFlow flow_{
        program_, [this](Place variable, uint64_t offset) { return declares_free_hook(variable, offset); }};
    code::CodeReader reader_{flow_}, quick_reader_{flow_, {}};
    std::map<ModuleId, FunctionIndex> function_indexes_;
    std::map<ModuleId, std::unordered_map<std::string_view, uint64_t>> destructors_;  // by symbol
    std::map<ModuleId, Language> usual_languages_;
};

}  // namespace mi
