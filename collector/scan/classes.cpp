#include "scan/classes.h"

#include <cstring>
#include <mutex>

namespace mi::scan {

using system::word_at;
using system::word_size;

Classes::Classes(Modules& modules, const Objects& objects)
    : modules_(modules), gobjects_(modules, objects), needs_counts_(!objects.has_ledger()) {
    if (!modules.loaded().empty())
        in_modules_ = {modules.loaded()[0].range.begin, modules.loaded().back().range.end + word_size};
}

bool Classes::is_module_word(uintptr_t address) const {
    return address % word_size == 0 && modules_.at(address) != nullptr;
}

// In a read-only segment, or in the part that the loader protects once it has relocated it.
bool Classes::is_constant(uintptr_t address) const {
    if (!is_module_word(address)) return false;
    const system::ElfImage& image = modules_.at(address)->image;
    const system::ElfImage::Segment* relocated = image.find(PT_GNU_RELRO);
    return (image.segment_at(address)->p_flags & PF_W) == 0 ||
           (relocated != nullptr && image.range(*relocated).contains(address));
}

// A vtable without RTTI is read-only, starts with a function pointer, and has two zero words before it. A C
// library's table of callbacks can look the same, so this is not proof.
bool Classes::looks_like_vtable_without_rtti(uintptr_t vtable) const {
    for (const uintptr_t address : {vtable - word_size, vtable - 2 * word_size}) {
        if (!is_module_word(address) || word_at(address) != 0) return false;
    }
    if (!is_constant(vtable)) return false;
    const uintptr_t function = word_at(vtable);
    const LoadedModule* module = modules_.at(function);
    return module != nullptr && (module->image.segment_at(function)->p_flags & PF_X) != 0;
}

// An object's vtable pointer is preceded by two words: the offset to the complete object, which is 0 for a
// primary vtable, and the address of the type_info. A type_info starts with its own vtable pointer and a
// name.
uintptr_t Classes::type_info_of(uintptr_t vtable) const {
    if (!is_module_word(vtable - 2 * word_size) || !is_module_word(vtable - word_size) ||
        word_at(vtable - 2 * word_size) != 0)
        return 0;
    const uintptr_t type_info = word_at(vtable - word_size);
    return is_module_word(type_info) && is_module_word(type_info + word_size) ? type_info : 0;
}

std::string_view Classes::name_in(uintptr_t type_info) const {
    const uintptr_t address = type_info != 0 ? word_at(type_info + word_size) : 0;
    const LoadedModule* module = modules_.at(address);
    if (module == nullptr) return {};
    const auto* text = system::pointer_to<const char>(address);
    std::string_view name(
        text, strnlen(text, module->image.range(*module->image.segment_at(address)).end - address));
    if (name.starts_with('*')) name.remove_prefix(1);  // marks a class with internal linkage
    return name;
}

std::pair<size_t, uint32_t> Classes::look_up(uintptr_t vtable) const {
    for (size_t slot = vtable / word_size % slot_count;; slot = (slot + 1) % slot_count) {
        const uint32_t id = ids_[slot].load(std::memory_order_acquire);
        if (id == 0 || classes_[id - 1].vtable == vtable) return {slot, id};
    }
}

uint32_t Classes::id_for_vtable(uintptr_t vtable) {
    if (vtable % word_size != 0 || system::find_by_address(modules_.loaded(), vtable - word_size) == nullptr)
        return 0;
    if (const uint32_t id = look_up(vtable).second) return id;
    const uintptr_t type_info = type_info_of(vtable);
    if (type_info == 0) return looks_like_vtable_without_rtti(vtable) ? add({vtable, ""}) : 0;
    // Confirm that this is a type_info by checking its own class, which must be __class_type_info or derived
    // from it.
    const std::string_view kind = name_in(type_info_of(word_at(type_info))), name = name_in(type_info);
    if (!kind.starts_with("N10__cxxabiv1") || !kind.ends_with("class_type_infoE") || name.empty()) return 0;
    return add({vtable, name, false, needs_counts_ ? layout_of_counts(name) : CountsLayout::none});
}

uint32_t Classes::id_for_gobject(GObjects::Class found) {
    const uint32_t id = look_up(found.address).second;
    return id != 0 ? id : add({found.address, found.name, true});
}

uint32_t Classes::add(const Class& found) {
    const std::lock_guard guard(adding_);
    const auto [slot, id] = look_up(found.vtable);
    if (id != 0 || count_ == most_classes) return id;
    classes_[count_++] = found;
    ids_[slot].store(count_, std::memory_order_release);
    return count_;
}

void Classes::write(format::SnapshotWriter& writer) const {
    for (const Class& each : std::span(classes_, count_)) {
        if (each.is_glibs) {
            writer.class_name(each.name, std::nullopt);
            continue;
        }
        const LoadedModule& module = *modules_.at(each.vtable - word_size);
        writer.class_name(each.name,
                          format::Place{modules_.id_of(module.record), each.vtable - module.image.bias()},
                          each.counts != CountsLayout::none);
    }
}

}  // namespace mi::scan
