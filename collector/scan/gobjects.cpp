#include "scan/gobjects.h"

#include "system/dynamic_symbols.h"
#include "system/text.h"

namespace mi::scan {
namespace {

using system::word_at;
using system::word_size;

// Offsets in TypeNode and InstanceData. They are private, but a block counts only if it agrees with them all.
constexpr uintptr_t node_data = 32, node_itself = 72, data_class = 56, data_size = 64, data_private_size = 66;
// G_TYPE_OBJECT is a number, and has no node on the heap.
constexpr uintptr_t plain_object = 20 << 2, plain_object_size = 24;

uint16_t size_at(uintptr_t place) { return *system::pointer_to<const uint16_t>(place); }

}  // namespace

GObjects::GObjects(const Modules& modules, const Objects& objects) : objects_(objects) {
    // Another process's functions cannot be called.
    if (!objects.has_ledger()) return;
    for (const LoadedModule& module : modules.loaded()) {
        if (!system::base_name(module.map->l_name).starts_with("libgobject-2.0.so")) continue;
        type_name_ =
            system::pointer_to<const char*(uintptr_t)>(system::find_function(*module.map, "g_type_name"));
        class_of_type_ =
            system::pointer_to<uintptr_t(uintptr_t)>(system::find_function(*module.map, "g_type_class_peek"));
        if (type_name_ != nullptr && class_of_type_ != nullptr) library_ = &module;
        return;
    }
}

bool GObjects::is_allocated_by_library(unwind::StackId stack) const {
    constexpr int most_wrappers = 3;
    for (int depth = 0; depth <= most_wrappers && stack != unwind::no_stack; depth++) {
        const unwind::SiteId site = unwind::stack_table.site_of(stack);
        if (site > unwind::truncated_site && unwind::site_record(site).module == library_->record)
            return true;
        stack = unwind::stack_table.caller_of(stack);
    }
    return false;
}

bool GObjects::starts_block(uintptr_t address, uint64_t least_size) const {
    const auto target = objects_.find(address);
    return target && target->offset == 0 && target->id < objects_.heap_block_count() &&
           objects_.blocks()[target->id].size() >= least_size;
}

bool GObjects::is_instance_of(uintptr_t its_class, Range block, uint64_t offset) const {
    const uintptr_t type = word_at(its_class);
    if (type == plain_object) return block.size() == plain_object_size && class_of_type_(type) == its_class;
    if (!starts_block(type, node_itself + word_size) || word_at(type + node_itself) != type) return false;
    const uintptr_t data = word_at(type + node_data);
    return starts_block(data, data_private_size + sizeof(uint16_t)) &&
           word_at(data + data_class) == its_class && size_at(data + data_private_size) == offset &&
           offset + size_at(data + data_size) == block.size();
}

GObjects::Class GObjects::find_class(Range block) const {
    constexpr uint64_t private_alignment = 16;
    for (uint64_t offset = 0; offset + word_size <= block.size() && offset <= UINT16_MAX;
         offset += private_alignment) {
        const uintptr_t its_class = word_at(block.begin + offset);
        if (!starts_block(its_class, word_size) || !is_instance_of(its_class, block, offset)) continue;
        if (const char* name = type_name_(word_at(its_class))) return {its_class, name};
    }
    return {};
}

}  // namespace mi::scan
