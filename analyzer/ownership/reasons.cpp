#include "ownership/reasons.h"

#include <limits>

#include "support/parallel.h"

namespace mi {
namespace {

struct Meaning {
    EdgeRule rule;
    Strength strength;
    const char* text;
    const char* before_function = nullptr;
};

// clang-format off
constexpr Meaning meanings[] = {
    {EdgeRule::untyped_word,          Strength::unknown, "a word of unknown type"},
    {EdgeRule::raw_pointer,           Strength::unknown, "a raw pointer, with no evidence either way"},
    {EdgeRule::integer,               Strength::unknown, "an integer that has its address"},
    {EdgeRule::may_be_released,       Strength::unknown, "passed to code that may free it", "passed to code that may free it, in "},
    {EdgeRule::given_to_callback,     Strength::unknown, "passed to a callback", "passed to a callback in "},
    {EdgeRule::sole_owner,            Strength::owning,  "a container or a unique pointer"},
    {EdgeRule::sharer,                Strength::owning,  "a shared pointer"},
    {EdgeRule::last_weak_pointer,     Strength::owning,  "a weak pointer to a destroyed object"},
    {EdgeRule::released,              Strength::owning,  "freed with its holder", "freed in "},
    {EdgeRule::released_from_slot,    Strength::owning,  "freed if its slot is in use", "freed by a loop in "},
    {EdgeRule::guarded_release,       Strength::owning,  "freed under a condition", "freed under a condition in "},
    {EdgeRule::presumed_local,        Strength::owning,  "a smart pointer without a location, matched by its allocation"},
    {EdgeRule::declared,              Strength::owning,  "declared through the hooks"},
    {EdgeRule::stated_owner,          Strength::owning,  "an owner according to --types"},
    {EdgeRule::stated_unknown,        Strength::unknown, "unknown according to --types"},
    {EdgeRule::stated_borrow,         Strength::borrow,  "a borrow according to --types"},
    {EdgeRule::stack_word,            Strength::borrow,  "a word of a stack or register"},
    {EdgeRule::profilers_word,        Strength::borrow,  "the profiler's own pointer"},
    {EdgeRule::kernels_word,          Strength::borrow,  "the kernel keeps this word for the program"},
    {EdgeRule::left_alone,            Strength::borrow,  "no destructor frees it", "not freed in "},
    {EdgeRule::unreleased_element,    Strength::borrow,  "a raw element that nothing frees"},
    {EdgeRule::outranked,             Strength::borrow,  "its target has a surer owner", "its target has a surer owner than a conditional free in "},
    {EdgeRule::back_to_owner,         Strength::borrow,  "its target owns its holder"},
    {EdgeRule::owned_elsewhere,       Strength::borrow,  "something else owns its target"},
    {EdgeRule::link,                  Strength::borrow,  "a link between a container's parts"},
    {EdgeRule::declared_borrow,       Strength::borrow,  "declared as a borrow"},
    {EdgeRule::place_in_pool,         Strength::borrow,  "a piece lies in this pool"},
    {EdgeRule::beside_declared_owner, Strength::borrow,  "a runtime has declared its target's owner"},
    {EdgeRule::may_be_left_over,      Strength::borrow,  "it may be an old pointer"},
    {EdgeRule::weak_pointer,          Strength::weak,    "a weak pointer"},
    {EdgeRule::text_word,             Strength::doubtful, "a word in a text buffer or across smaller numbers"},
    {EdgeRule::old_free_link,         Strength::doubtful, "a word that looks like an old link between free chunks"},
    {EdgeRule::in_signal_table,       Strength::doubtful, "GLib's table of signal handlers"},
    {EdgeRule::slot_in_doubt,         Strength::doubtful, "an unused slot of a container that may be changing"},
    {EdgeRule::unused_slot,           Strength::dead,    "an unused slot, padding, or part of a destroyed object"},
};
// clang-format on

constexpr bool is_in_order() {
    for (size_t index = 0; index < std::size(meanings); index++) {
        if (static_cast<size_t>(meanings[index].rule) != index) return false;
    }
    return meanings[std::size(meanings) - 1].rule == EdgeRule::unused_slot;
}
static_assert(is_in_order());

}  // namespace

Strength strength_of(EdgeRule rule) { return meanings[static_cast<size_t>(rule)].strength; }

const char* name_of(Strength strength) {
    constexpr const char* names[] = {"dead", "doubtful", "weak", "borrow", "unknown", "owning"};
    return names[static_cast<size_t>(strength)];
}

std::string Reason::text() const {
    const Meaning& meaning = meanings[static_cast<size_t>(rule)];
    return function.empty() || meaning.before_function == nullptr ? meaning.text
                                                                  : meaning.before_function + function;
}

Reasons::Reasons() {
    for (const Meaning& meaning : meanings) list.push_back({meaning.rule});
}

Bits Reasons::weaker_than(Strength bound) const {
    std::vector<uint8_t> is_weaker(list.size());
    for (size_t id = 0; id < list.size(); id++) is_weaker[id] = strength_of(list[id].rule) < bound ? 1 : 0;
    Bits weaker(of_edge.size());
    run_on_ranges(of_edge.size(), [&](Edge begin, Edge end) {
        weaker.assign(begin, end, [&](Edge edge) { return is_weaker[of_edge[edge]] != 0; });
    });
    return weaker;
}

Reasons::Id Reasons::add(EdgeRule rule, const std::string& function) {
    if (list.size() > std::numeric_limits<Id>::max()) return plain(rule);
    list.push_back({rule, function});
    return static_cast<Id>(list.size() - 1);
}

}  // namespace mi
