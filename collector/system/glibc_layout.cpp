#include "system/glibc_layout.h"

#include <dlfcn.h>
#include <pthread.h>

#include <utility>

#include "system/dynamic_symbols.h"
#include "system/elf_image.h"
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
    Field thread_id, specific, tls_table, exit_flags;
    Field table_entry, entry_block, entry_counter;
    Field module_id, module_offset;
    Field slot_list, list_length, list_next, list_slot, slot_generation;
    Field own_stacks, supplied_stacks, thread_link, next_link;
    uintptr_t loader_globals;
    uintptr_t stack_block_offset;
} layout;

const link_map* other_libc = nullptr;
uintptr_t other_stack_end = 0;
uintptr_t main_thread = 0;
pid_t first_process = 0;
Knowledge known;

constexpr size_t first_keys = 32, bytes_per_key = 16;

// A wrong offset must not lead to a fault.
uintptr_t word_or_zero(uintptr_t address) { return is_readable(address) ? word_at(address) : 0; }

template <class T>
bool read_description(const char* symbol, T& value) {
    const void* description =
        other_libc != nullptr ? pointer_to(find_definition(*other_libc, symbol)) : dlsym(RTLD_NEXT, symbol);
    if (description != nullptr) value = *static_cast<const T*>(description);
    return description != nullptr;
}

// Reads the description of a field of the thread descriptor, and checks that the field lies inside it.
bool read_field(const char* symbol, Field& field) {
    return read_description(symbol, field) && field.in(0, field.count) <= layout.descriptor_size;
}

// The TLS generation in which the module with this id was loaded. It compares with a TLS table's counter.
uintptr_t generation_of(uintptr_t module_id) {
    for (uintptr_t list = word_or_zero(layout.slot_list.in(layout.loader_globals)); list != 0;
         list = word_or_zero(layout.list_next.in(list))) {
        const uintptr_t length = word_or_zero(layout.list_length.in(list));
        if (length == 0) break;
        if (module_id < length)
            return word_or_zero(layout.slot_generation.in(layout.list_slot.in(list, module_id)));
        module_id -= length;
    }
    return UINTPTR_MAX;
}

uintptr_t described_tls_offset(const link_map& module) {
    const auto offset = static_cast<intptr_t>(word_or_zero(layout.module_offset.in(address_of(&module))));
    return offset > 0 ? offset : 0;
}

uintptr_t described_tls_block(const link_map& module, uintptr_t thread_pointer) {
    const uintptr_t id = word_or_zero(layout.module_id.in(address_of(&module)));
    const uintptr_t table = word_at(layout.tls_table.in(thread_pointer));
    const uintptr_t length_entry = table - layout.table_entry.bits / 8;
    if (id == 0 || id > word_or_zero(layout.entry_counter.in(length_entry))) return 0;
    // An older table may still hold the block of an unloaded module that had this id.
    if (word_or_zero(layout.entry_counter.in(table)) < generation_of(id)) return 0;
    const uintptr_t block = word_or_zero(layout.entry_block.in(layout.table_entry.in(table, id)));
    constexpr uintptr_t not_allocated = UINTPTR_MAX;
    return block == not_allocated ? 0 : block;
}

bool has_descriptors_shape(uintptr_t address) {
    return word_at(address) == address && word_at(address + 2 * sizeof(void*)) == address &&
           // An empty list's head can look the same, but its second word points to itself too.
           word_at(address + sizeof(void*)) != address && word_at(address + sizeof(void*)) != 0 &&
           descriptor(address).contains(word_or_zero(layout.specific.in(address)));
}

// Visits the descriptors of the threads that run, or have ended and wait to be joined.
template <class Visit>
void for_each_listed_thread(Visit visit) {
    constexpr size_t most_threads = 1 << 20;
    for (const Field& list : {layout.own_stacks, layout.supplied_stacks}) {
        const uintptr_t head = list.in(layout.loader_globals);
        uintptr_t link = word_or_zero(layout.next_link.in(head));
        // A thread that ends meanwhile may lead the walk into the list of cached stacks, where it stops.
        for (size_t steps = 0; link != head && steps < most_threads;
             steps++, link = word_at(layout.next_link.in(link))) {
            const uintptr_t thread = link - layout.thread_link.offset;
            if (!is_readable(link) || !is_readable(thread) || !is_descriptor(thread)) break;
            visit(thread);
        }
    }
}

bool could_be_descriptor(uintptr_t address) {
    return address % descriptor_alignment == 0 && word_or_zero(address) == address &&
           is_readable(descriptor(address).end - sizeof(void*)) && has_descriptors_shape(address);
}

bool describe_descriptors() {
    return read_description("_thread_db_sizeof_pthread", layout.descriptor_size) &&
           read_field("_thread_db_pthread_tid", layout.thread_id) &&
           read_field("_thread_db_pthread_specific", layout.specific) &&
           read_field("_thread_db_pthread_dtvp", layout.tls_table);
}

bool describe_thread_locals() {
    return read_description("_thread_db_dtv_dtv", layout.table_entry) &&
           read_description("_thread_db_dtv_t_pointer_val", layout.entry_block) &&
           read_description("_thread_db_dtv_t_counter", layout.entry_counter) &&
           read_description("_thread_db_link_map_l_tls_modid", layout.module_id) &&
           read_description("_thread_db_link_map_l_tls_offset", layout.module_offset) &&
           read_description("_thread_db_rtld_global__dl_tls_dtv_slotinfo_list", layout.slot_list) &&
           read_description("_thread_db_dtv_slotinfo_list_len", layout.list_length) &&
           read_description("_thread_db_dtv_slotinfo_list_next", layout.list_next) &&
           read_description("_thread_db_dtv_slotinfo_list_slotinfo", layout.list_slot) &&
           read_description("_thread_db_dtv_slotinfo_gen", layout.slot_generation) &&
           read_description("__nptl_rtld_global", layout.loader_globals);
}

bool describe_thread_lists() {
    return read_description("_thread_db_rtld_global__dl_stack_used", layout.own_stacks) &&
           read_description("_thread_db_rtld_global__dl_stack_user", layout.supplied_stacks) &&
           read_field("_thread_db_pthread_list", layout.thread_link) &&
           read_field("_thread_db_pthread_cancelhandling", layout.exit_flags) &&
           read_description("_thread_db_list_t_next", layout.next_link) &&
           read_description("__nptl_rtld_global", layout.loader_globals);
}

// The functions below check glibc's descriptions against the main thread.

bool finds_specific_value() {
    pthread_key_t key = 0;
    if (pthread_key_create(&key, nullptr) != 0) return false;
    pthread_setspecific(key, &layout);
    const Range values = first_specific_values(main_thread);
    const bool found = key < first_keys && descriptor(main_thread).contains(values.end - 1) &&
                       word_at(values.begin + key * bytes_per_key + sizeof(void*)) == address_of(&layout);
    pthread_setspecific(key, nullptr);
    pthread_key_delete(key);
    return found;
}

bool learn_descriptors() {
    return describe_descriptors() && could_be_descriptor(main_thread) &&
           thread_id_in(main_thread) == thread_id() && finds_specific_value();
}

// Finds the descriptor's fields for the stack block's start and size, which glibc does not describe. In the
// main thread they hold 0 and the address of the stack's end, so we search for that pair.
bool learn_stack_blocks() {
    int matches = 0;
    for (uintptr_t at = specific_blocks(main_thread).end;
         at + 2 * sizeof(void*) <= descriptor(main_thread).end; at += sizeof(void*)) {
        if (word_at(at) != 0 || word_at(at + sizeof(void*)) != main_stack_end()) continue;
        layout.stack_block_offset = at - main_thread;
        matches++;
    }
    return matches == 1;
}

bool learn_thread_locals() {
    if (!describe_thread_locals()) return false;
    // Both ways of finding our own thread-local block must agree with dlinfo. glibc's handles are link_map
    // pointers.
    const link_map& module = own_module();
    void* block = nullptr;
    return dlinfo(const_cast<link_map*>(&module), RTLD_DI_TLS_DATA, &block) == 0 && block != nullptr &&
           main_thread - described_tls_offset(module) == address_of(block) &&
           described_tls_block(module, main_thread) == address_of(block);
}

bool learn_thread_lists() {
    if (!describe_thread_lists()) return false;
    // The main thread is alone in the second list, and the first is empty.
    const uintptr_t own = layout.own_stacks.in(layout.loader_globals);
    const uintptr_t supplied = layout.supplied_stacks.in(layout.loader_globals);
    const auto next = [](uintptr_t link) { return word_or_zero(layout.next_link.in(link)); };
    return next(own) == own && next(supplied) == layout.thread_link.in(main_thread) &&
           next(next(supplied)) == supplied;
}

}  // namespace

void learn_layout() {
    main_thread = thread_pointer();
    first_process = process_id();
    known.descriptors = learn_descriptors();
    known.stack_blocks = known.descriptors && learn_stack_blocks();
    known.thread_locals = known.descriptors && learn_thread_locals();
    known.thread_lists = known.descriptors && learn_thread_lists();
    // Clear the error that a failed dlsym left, so that the program does not see it.
    dlerror();
}

bool read_layout_of(const link_map& libc, const link_map& loader, uintptr_t stand_in) {
    other_libc = &libc;
    other_stack_end = word_or_zero(find_definition(loader, "__libc_stack_end"));
    main_thread = stand_in;
    if (!describe_descriptors()) return false;
    known.descriptors = true;
    known.thread_locals = describe_thread_locals();
    known.thread_lists = describe_thread_lists();
    return true;
}

bool try_main_thread(uintptr_t thread_pointer) {
    if (!could_be_descriptor(thread_pointer)) return false;
    const uintptr_t stand_in = std::exchange(main_thread, thread_pointer);
    known.stack_blocks = learn_stack_blocks();
    if (!known.stack_blocks) main_thread = stand_in;
    return known.stack_blocks;
}

void forget_layout() { known = {}; }

ScratchVector<uintptr_t> listed_descriptors() {
    ScratchVector<uintptr_t> listed;
    if (known.thread_lists) for_each_listed_thread([&listed](uintptr_t thread) { listed.push_back(thread); });
    return listed;
}

const Knowledge& knowledge() { return known; }

uintptr_t main_thread_pointer() {
    return main_thread != 0 || other_libc != nullptr ? main_thread : thread_pointer();
}
uintptr_t main_stack_end() { return other_libc != nullptr ? other_stack_end : address_of(__libc_stack_end); }

bool is_descriptor(uintptr_t address) { return known.descriptors && has_descriptors_shape(address); }

Range descriptor(uintptr_t thread_pointer) {
    return {thread_pointer, thread_pointer + layout.descriptor_size};
}

int thread_id_in(uintptr_t thread_pointer) {
    return *pointer_to<const int>(layout.thread_id.in(thread_pointer));
}

UnjoinedThreads::UnjoinedThreads(pid_t process)
    : listed_(listed_descriptors()), was_forked_(other_libc != nullptr || process != first_process) {
    std::ranges::sort(listed_);
}

// The descriptor's fields that tell whether a thread was joined differ between glibc releases. But every
// release takes a thread off its lists when it releases the thread, so we go by the lists.
bool UnjoinedThreads::contains(uintptr_t thread_pointer) const {
    if (!known.thread_lists || is_listed(thread_pointer)) return true;
    // fork also unlists the threads that the child lacks. Only a real release sets TERMINATED_BITMASK.
    constexpr int released = 1 << 5;
    return was_forked_ && (*pointer_to<const int>(layout.exit_flags.in(thread_pointer)) & released) == 0;
}

Range stack_block(uintptr_t thread_pointer) {
    if (!known.stack_blocks) return {};
    const uintptr_t start = word_at(thread_pointer + layout.stack_block_offset);
    const Range block{start, start + word_at(thread_pointer + layout.stack_block_offset + sizeof(void*))};
    return start != 0 && block.contains(thread_pointer) ? block : Range{};
}

void list_threads(ScratchVector<pid_t>& threads) {
    threads.resize(0);
    if (!known.thread_lists) return;
    for_each_listed_thread([&threads](uintptr_t thread) {
        if (const pid_t id = thread_id_in(thread); id > 0) threads.push_back(id);
    });
}

Range first_specific_values(uintptr_t thread_pointer) {
    const uintptr_t values = word_at(layout.specific.in(thread_pointer));
    return {values, values + first_keys * bytes_per_key};
}

Range specific_blocks(uintptr_t thread_pointer) {
    return {layout.specific.in(thread_pointer), layout.specific.in(thread_pointer, layout.specific.count)};
}

Range tls_table_pointer(uintptr_t thread_pointer) {
    return {layout.tls_table.in(thread_pointer), layout.tls_table.in(thread_pointer, 1)};
}

uintptr_t static_tls_offset(const link_map& module) {
    return known.thread_locals ? described_tls_offset(module) : 0;
}

uintptr_t dynamic_tls_block(const link_map& module, uintptr_t thread_pointer) {
    return known.thread_locals ? described_tls_block(module, thread_pointer) : 0;
}

}  // namespace mi::system::glibc
