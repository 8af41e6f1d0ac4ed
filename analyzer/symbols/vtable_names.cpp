#include "symbols/vtable_names.h"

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

void name_classes_without_rtti(Snapshot& snapshot, Symbolizer& symbolizer) {
    bool are_all_named = true;
    for (Class& each : std::span(snapshot.classes).subspan(1)) {
        if (!each.mangled_name.empty() || each.vtable.address == 0) continue;
        each.mangled_name = class_with_vtable(each.vtable, symbolizer);
        if (!each.mangled_name.empty()) continue;
        are_all_named = false;
        each.vtable.address = 0;  // so that a snapshot from the cache is not gone through again
    }
    if (are_all_named) return;
    PackedNumbers confirmed;
    for (ObjectId object = 0; object < snapshot.objects.count(); object++) {
        const ClassId id = snapshot.objects.class_id[object];
        confirmed.push_back(snapshot.classes[id].mangled_name.empty() ? 0 : id);
    }
    snapshot.objects.class_id = std::move(confirmed);
}

}  // namespace mi
