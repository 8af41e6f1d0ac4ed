// A maker is a function whose only allocation is of a type that its signature shows, such as make_unique<T>
// or Box::<T>::new. Between it and malloc there may be functions that deal only in bytes, inlined or not.
#include "symbols/types/makers.h"

#include "support/text.h"
#include "symbols/elf/source_names.h"
#include "symbols/types/coroutine_frames.h"

namespace mi {
namespace {

using Kind = Allocation::Kind;

struct Maker {
    enum class Shown : uint8_t { as_argument, as_argument_of_class, as_class, by_returned_pointer, never };
    std::string_view function;  // a pattern, without template arguments
    Kind kind;
    Shown type;
};
using Shown = Maker::Shown;

// Rust's methods are spelled alloc::boxed::Box::new or alloc::boxed::{impl#0}::new, by the kind of mangling.
constexpr Maker makers[] = {
    {"std::make_unique", Kind::object, Shown::as_argument},
    {"std::make_unique_for_overwrite", Kind::object, Shown::as_argument},
    {"std::_Function_base::_Base_manager::_M_create", Kind::functor, Shown::as_argument},
    {"std::any::_Manager_external::_S_create", Kind::functor, Shown::as_argument_of_class},
    {"std::any::_Manager_external::_S_manage", Kind::functor, Shown::as_argument_of_class},
    {"std::__any_imp::_LargeHandler::__create", Kind::functor, Shown::as_argument_of_class},
    {"std::__new_allocator::allocate", Kind::storage, Shown::by_returned_pointer},
    {"__gnu_cxx::new_allocator::allocate", Kind::storage, Shown::by_returned_pointer},
    {"std::allocator::allocate", Kind::storage, Shown::by_returned_pointer},
    {"QtSharedPointer::ExternalRefCountWith*::create", Kind::object, Shown::as_class},
    {"alloc::boxed::*::new", Kind::object, Shown::as_argument},
    {"alloc::boxed::*::pin", Kind::object, Shown::as_argument},
    {"alloc::boxed::*new_in", Kind::object, Shown::as_argument},
    {"alloc::boxed::*::new_uninit", Kind::object, Shown::as_argument},
    {"alloc::boxed::*new_uninit_in", Kind::object, Shown::as_argument},
    {"alloc::boxed::*new_zeroed_in", Kind::object, Shown::as_argument},
    {"alloc::*::allocate_for_slice*", Kind::object, Shown::by_returned_pointer},
    {"alloc::vec::Vec::*", Kind::storage, Shown::as_argument},
    {"alloc::collections::vec_deque::VecDeque::*", Kind::storage, Shown::as_argument},
    {"alloc::string::*", Kind::text, Shown::never},
    {"<alloc::string::String as *", Kind::text, Shown::never},
};

std::optional<Dwarf_Die> first_argument_of(Dwarf_Die function) {
    std::optional<Dwarf_Die> argument;
    for (const Dwarf_Die die :
         {linked(function, DW_AT_abstract_origin).value_or(function), declaration_of(function)}) {
        for_children(die, [&](Dwarf_Die child) {
            if (!argument && tag_of(child) == DW_TAG_template_type_parameter) argument = type_of(child);
        });
    }
    return argument;
}

const Maker* maker_named(const std::string& function) {
    const std::string name = function.starts_with('<') ? function : without_template_arguments(function);
    const auto* maker =
        std::ranges::find_if(makers, [&](const Maker& each) { return matches_pattern(each.function, name); });
    return maker != std::end(makers) ? maker : nullptr;
}

// Of the inlined `calls`, it drops those inside the maker.
const Maker* find_maker(DebugInfo& info, std::vector<Dwarf_Die>& calls) {
    std::string name = info.name_of(calls.back());
    // Names of Rust's well-known types have lost their modules.
    if (const size_t end = name.find_first_of("<:");
        end != std::string::npos && info.outermost_scope_of(calls.back()) == "alloc")
        name.replace(0, end, unabbreviated(name.substr(0, end)));
    const Maker* inner = maker_named(name);
    if (inner == nullptr || inner->kind != Kind::storage) return inner;
    // libc++'s std::any takes storage from the allocator, and knows more about it.
    const auto user = std::find_if(calls.rbegin(), calls.rend(),
                                   [](Dwarf_Die call) { return own_name(call) != "allocate"; });
    const Maker* outer = user != calls.rend() && own_name(*user).starts_with("__create")
                             ? maker_named(info.name_of(*user))
                             : nullptr;
    if (outer == nullptr) return inner;
    calls.erase(user.base(), calls.end());
    return outer;
}

std::optional<Dwarf_Die> type_made_by(DebugInfo& info, Dwarf_Die function, Shown shown) {
    if (shown == Shown::never) return std::nullopt;
    if (shown == Shown::as_class) return info.scope_of(function);
    const auto holder = shown == Shown::as_argument_of_class ? info.scope_of(function) : function;
    const auto type = shown == Shown::by_returned_pointer ? type_of(function)
                      : holder                            ? first_argument_of(*holder)
                                                          : std::nullopt;
    // A pointer to a slice is a structure that starts with the address.
    if (Dwarf_Die whole = type.value_or(function), address; shown == Shown::by_returned_pointer &&
                                                            tag_of(whole) == DW_TAG_structure_type &&
                                                            dwarf_child(&whole, &address) == 0) {
        const auto pointer = type_of(address);
        return pointer ? type_of(*pointer) : std::nullopt;
    }
    const bool is_reference =
        type && (tag_of(*type) == DW_TAG_reference_type || tag_of(*type) == DW_TAG_rvalue_reference_type);
    return type && (shown == Shown::by_returned_pointer || is_reference) ? type_of(*type) : type;
}

// Rust's precompiled library names its functions' instances, but describes no types.
bool is_instance_for_bytes(Dwarf_Die function) {
    const std::string_view name = own_name(function);
    return name.find("<u8,") != std::string_view::npos || name.ends_with("<u8>");
}

}  // namespace

// RawVec<T> knows a type, but the compiler keeps one copy of its code for all types of one size.
bool only_passes_on(std::string_view function) {
    constexpr std::string_view patterns[] = {"std::__libcpp_*",
                                             "alloc::alloc::*",
                                             "<alloc::alloc::Global as *",
                                             "alloc::raw_vec::*",
                                             "alloc::boxed::box_new_uninit",
                                             "*::allocate_for_slice*::{*closure*",
                                             "*>::*allocate_for_layout*",
                                             "std::alloc::*",
                                             "std::sys::*alloc::*",
                                             "*__rdl_*alloc*",
                                             "*__rust_*alloc*",
                                             "g_malloc*",
                                             "g_try_malloc*"};
    return std::ranges::any_of(patterns, [&](auto pattern) { return matches_pattern(pattern, function); });
}

std::optional<Allocation> find_made(DwarfTypes& types, Place place, std::vector<Dwarf_Die> calls) {
    DebugInfo& info = *types.debug_info(place.module);
    while (!calls.empty() && only_passes_on(info.name_of(calls.back()))) calls.pop_back();
    if (calls.empty()) return Allocation{.passes_on = true};

    // A promise may have an operator new of its own.
    const bool is_in_operator = calls.size() > 1 && own_name(calls.back()) == "operator new";
    if (const auto frame = frame_allocated_at(info, calls.end()[is_in_operator ? -2 : -1], place.address,
                                              is_in_operator ? 1 : 0))
        return Allocation{Kind::object, types.intern(place.module, frame)};
    const Maker* maker = find_maker(info, calls);
    if (maker == nullptr) return std::nullopt;
    const TypeId type = types.intern(place.module, type_made_by(info, calls.back(), maker->type));
    const bool is_text =
        type == no_type && maker->kind == Kind::storage && is_instance_for_bytes(calls.back());
    return Allocation{is_text ? Kind::text : maker->kind, type};
}

}  // namespace mi
