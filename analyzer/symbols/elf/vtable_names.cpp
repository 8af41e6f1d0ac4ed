#include "symbols/elf/vtable_names.h"

namespace mi {
namespace {

// As a type_info would have it; empty if the place is in no vtable.
std::string_view class_with_vtable(Place place, Symbolizer& symbolizer) {
    constexpr std::string_view prefix = "_ZTV";
    constexpr uint64_t header_bytes = 16;
    const Symbol* symbol = symbolizer.symbols(place.module, Symbol::Kind::variable).covering(place.address);
    // Without RTTI two classes can have equal vtables, which a linker may merge.
    if (symbol == nullptr || symbol->folded || !symbol->name.starts_with(prefix) ||
        place.address < symbol->start + header_bytes)
        return "";
    return symbol->name.substr(0, symbol->name.find('.')).substr(prefix.size());
}

}  // namespace

std::string_view mangled_name_of(const Class& recorded, Symbolizer& symbolizer) {
    if (!recorded.mangled_name.empty() || recorded.vtable.address == 0) return recorded.mangled_name;
    return class_with_vtable(recorded.vtable, symbolizer);
}

}  // namespace mi
