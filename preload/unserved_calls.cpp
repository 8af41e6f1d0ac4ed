#include "unserved_calls.h"

#include <array>
#include <tuple>
#include <utility>

#include "heap.h"
#include "ledger/other_heaps.h"
#include "next.h"

namespace mi::preload {
namespace {

// mimalloc's functions take at most eight integers or pointers. Words beyond a function's own are ignored.
using Word = uintptr_t;
using Function = Word(Word, Word, Word, Word, Word, Word, Word, Word);
using Arguments = std::array<Word, 8>;

struct Guarded {
    Function* original;
    std::optional<size_t> resized_argument;
    bool frees_on_failure;
};

constexpr size_t most_guards = 160;
constinit Guarded guarded[most_guards] = {};
size_t guard_count = 0;

Word resize_a_copy(const Guarded& call, Arguments arguments, size_t index) {
    void* ours = system::pointer_to(arguments[index]);
    const size_t size = ledger::find(ours).size();
    void* copy = next().realloc(nullptr, size);
    if (copy == nullptr) return 0;
    // mi_rezalloc treats all of a block's usable bytes as the program's data, so none may be left
    // uninitialised.
    memset(copy, 0, next().malloc_usable_size(copy));
    arguments[index] = system::address_of(memcpy(copy, ours, size));
    const Word resized = std::apply(call.original, arguments);
    if (resized != 0 || call.frees_on_failure) {
        free(ours);
    } else {
        next().free(copy);
    }
    return resized;
}

[[gnu::noinline]] Word pass_on(const Guarded& call, const Arguments& arguments) {
    if (!ledger::other_heaps::replaced_library_is_used) ledger::other_heaps::replaced_library_is_used = true;
    const auto index = call.resized_argument;
    return index && ledger::find(system::pointer_to(arguments[*index]))
               ? resize_a_copy(call, arguments, *index)
               : std::apply(call.original, arguments);
}

template <size_t Index, class... Words>
Word guard(Words... words) {
    return pass_on(guarded[Index], {words...});
}

constexpr auto guards = []<size_t... Index>(std::index_sequence<Index...>) {
    return std::array<Function*, most_guards>{guard<Index>...};
}
(std::make_index_sequence<most_guards>());

}  // namespace

uintptr_t guard_unserved_call(std::string_view name, uintptr_t original) {
    if (guard_count == most_guards) return 0;
    const auto has = [name](std::string_view part) { return name.find(part) != std::string_view::npos; };
    Guarded& call = guarded[guard_count];
    call = {system::pointer_to<Function>(original), std::nullopt, has("reallocf")};
    // The block comes first, or after the heap.
    if (has("realloc") || has("rezalloc") || has("recalloc")) call.resized_argument = has("heap_") ? 1 : 0;
    return reinterpret_cast<uintptr_t>(guards[guard_count++]);
}

}  // namespace mi::preload
