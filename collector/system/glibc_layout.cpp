#include "system/glibc_layout.h"

#include <dlfcn.h>

#include "system/kernel.h"

extern "C" void* __libc_stack_end;  // NOLINT(bugprone-reserved-identifier): glibc's name

namespace mi::system::glibc {
namespace {

struct Field {
    uint32_t bits;
    uint32_t count;
    uint32_t offset;

    uintptr_t in(uintptr_t structure, size_t index = 0) const {
        return structure + offset + index * (bits / 8);
    }
};

struct Layout {
    uint32_t descriptor_size;
    Field thread_id, specific, tls_table;
    Field table_entry, entry_block, entry_counter;
    Field module_id, module_offset;
    Field slot_list, list_length, list_next, list_slot, slot_generation;
    Field own_stacks, supplied_stacks, thread_link, next_link;
    uintptr_t loader_globals;
} layout;

uintptr_t main_thread = 0;
bool is_known = false;

template <class T>
bool read_description(const char* symbol, T& value) {
    const void* description = dlsym(RTLD_NEXT, symbol);
    if (description != nullptr) value = *static_cast<const T*>(description);
    return description != nullptr;
}

// When the module that now has this id was loaded, on the scale of a TLS table's counter.
uintptr_t generation_of(uintptr_t module_id) {
    for (uintptr_t list = word_at(layout.slot_list.in(layout.loader_globals)); list != 0;
         list = word_at(layout.list_next.in(list))) {
        const uintptr_t length = word_at(layout.list_length.in(list));
        if (module_id < length)
            return word_at(layout.slot_generation.in(layout.list_slot.in(list, module_id)));
        module_id -= length;
    }
    return UINTPTR_MAX;
}

}  // namespace

void learn_layout() {
    main_thread = thread_pointer();
    is_known = read_description("_thread_db_sizeof_pthread", layout.descriptor_size) &&
               read_description("_thread_db_pthread_tid", layout.thread_id) &&
               read_description("_thread_db_pthread_specific", layout.specific) &&
               read_description("_thread_db_pthread_dtvp", layout.tls_table) &&
               read_description("_thread_db_dtv_dtv", layout.table_entry) &&
               read_description("_thread_db_dtv_t_pointer_val", layout.entry_block) &&
               read_description("_thread_db_dtv_t_counter", layout.entry_counter) &&
               read_description("_thread_db_link_map_l_tls_modid", layout.module_id) &&
               read_description("_thread_db_link_map_l_tls_offset", layout.module_offset) &&
               read_description("_thread_db_rtld_global__dl_tls_dtv_slotinfo_list", layout.slot_list) &&
               read_description("_thread_db_dtv_slotinfo_list_len", layout.list_length) &&
               read_description("_thread_db_dtv_slotinfo_list_next", layout.list_next) &&
               read_description("_thread_db_dtv_slotinfo_list_slotinfo", layout.list_slot) &&
               read_description("_thread_db_dtv_slotinfo_gen", layout.slot_generation) &&
               read_description("_thread_db_rtld_global__dl_stack_used", layout.own_stacks) &&
               read_description("_thread_db_rtld_global__dl_stack_user", layout.supplied_stacks) &&
               read_description("_thread_db_pthread_list", layout.thread_link) &&
               read_description("_thread_db_list_t_next", layout.next_link) &&
               read_description("__nptl_rtld_global", layout.loader_globals);
}

bool is_layout_known() { return is_known; }

uintptr_t main_thread_pointer() { return main_thread != 0 ? main_thread : thread_pointer(); }
uintptr_t main_stack_end() { return address_of(__libc_stack_end); }

bool is_descriptor(uintptr_t address) {
    return word_at(address) == address && word_at(address + 2 * sizeof(void*)) == address &&
           // An empty list's head can look the same, but its second word points to itself too.
           word_at(address + sizeof(void*)) != address && word_at(address + sizeof(void*)) != 0 &&
           is_readable(layout.specific.in(address)) &&
           descriptor(address).contains(word_at(layout.specific.in(address)));
}

Range descriptor(uintptr_t thread_pointer) {
    return {thread_pointer, thread_pointer + layout.descriptor_size};
}

int thread_id_in(uintptr_t thread_pointer) {
    return *pointer_to<const int>(layout.thread_id.in(thread_pointer));
}

// glibc marks a detached thread as joined by itself, in a field that it does not describe.
bool is_joinable(uintptr_t thread_pointer) {
    for (uintptr_t at = specific_blocks(thread_pointer).end; at < descriptor(thread_pointer).end;
         at += sizeof(void*)) {
        if (word_at(at) == thread_pointer) return false;
    }
    return true;
}

// Not described either: a start and a size side by side, of a block that the descriptor is at the top of.
Range stack_block(uintptr_t thread_pointer) {
    const uintptr_t end = descriptor(thread_pointer).end;
    for (uintptr_t at = specific_blocks(thread_pointer).end; at + 2 * sizeof(void*) <= end;
         at += sizeof(void*)) {
        const Range block{word_at(at), word_at(at) + word_at(at + sizeof(void*))};
        if (block.begin != 0 && block.begin < thread_pointer && block.end - end < page_size) return block;
    }
    return {};
}

void list_threads(ScratchVector<pid_t>& threads) {
    constexpr size_t most_threads = 1 << 20;
    threads.resize(0);
    for (const Field& list : {layout.own_stacks, layout.supplied_stacks}) {
        const uintptr_t head = list.in(layout.loader_globals);
        uintptr_t link = word_at(layout.next_link.in(head));
        // A thread that ends meanwhile may lead the walk into the list of cached stacks, where it stops.
        for (size_t steps = 0; link != head && steps < most_threads;
             steps++, link = word_at(layout.next_link.in(link))) {
            const uintptr_t thread = link - layout.thread_link.offset;
            if (!is_readable(link) || !is_readable(thread) || !is_descriptor(thread)) break;
            if (const pid_t id = thread_id_in(thread); id > 0) threads.push_back(id);
        }
    }
}

Range first_specific_values(uintptr_t thread_pointer) {
    constexpr size_t keys = 32, bytes_per_key = 16;
    const uintptr_t values = word_at(layout.specific.in(thread_pointer));
    return {values, values + keys * bytes_per_key};
}

Range specific_blocks(uintptr_t thread_pointer) {
    return {layout.specific.in(thread_pointer), layout.specific.in(thread_pointer, layout.specific.count)};
}

Range tls_table_pointer(uintptr_t thread_pointer) {
    return {layout.tls_table.in(thread_pointer), layout.tls_table.in(thread_pointer, 1)};
}

uintptr_t static_tls_offset(const link_map& module) {
    const auto offset = static_cast<intptr_t>(word_at(layout.module_offset.in(address_of(&module))));
    return offset > 0 ? offset : 0;
}

uintptr_t dynamic_tls_block(const link_map& module, uintptr_t thread_pointer) {
    const uintptr_t id = word_at(layout.module_id.in(address_of(&module)));
    const uintptr_t table = word_at(layout.tls_table.in(thread_pointer));
    const uintptr_t length_entry = table - layout.table_entry.bits / 8;
    if (id == 0 || !is_readable(length_entry) || id > word_at(layout.entry_counter.in(length_entry)))
        return 0;
    // An older table may still hold the block of an unloaded module that had this id.
    if (word_at(layout.entry_counter.in(table)) < generation_of(id)) return 0;
    const uintptr_t block = word_at(layout.entry_block.in(layout.table_entry.in(table, id)));
    constexpr uintptr_t not_allocated = UINTPTR_MAX;
    return block == not_allocated ? 0 : block;
}

}  // namespace mi::system::glibc
