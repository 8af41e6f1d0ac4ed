#include "unwind/libunwind_probe.h"

#include <libunwind-x86_64.h>

#include <cstring>

// Exported for remote unwinders such as perf, but in no header.
extern "C" int search_unwind_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t*, unw_proc_info_t*, int,
                                   void*) asm("_Ux86_64_dwarf_search_unwind_table");

namespace mi::unwind {
namespace {

using system::ElfImage;

unw_addr_space_t made_up_space = nullptr;

// The made-up values. They lie outside the address space, far enough apart for any frame.
constexpr unw_word_t made_up_sp = unw_word_t{0x10} << 56, made_up_bp = unw_word_t{0x11} << 56;
constexpr unw_word_t made_up_other = unw_word_t{0x18} << 56;
constexpr unw_word_t stored_mark = unw_word_t{0x40} << 56;

struct Probe {
    const ElfImage& image;
    uintptr_t address;
    bool found_table = false;
    system::Range last_segment{};

    // libunwind reads a byte at a time, mostly from one segment.
    bool is_in_image(uintptr_t byte) {
        if (last_segment.contains(byte)) return true;
        const ElfImage::Segment* segment = image.segment_at(byte);
        if (segment != nullptr) last_segment = image.range(*segment);
        return segment != nullptr;
    }
};

int find_procedure(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t* info, int with_rules,
                   void* argument) {
    auto& probe = *static_cast<Probe*>(argument);
    const ElfImage::Segment* segment = probe.image.find(PT_GNU_EH_FRAME);
    if (segment == nullptr) return -UNW_EINVAL;
    // The form of .eh_frame_hdr that linkers write: version 1, a 4-byte pointer and count, and a sorted
    // table of 4-byte pairs relative to the header.
    const uintptr_t header = probe.image.range(*segment).begin;
    if (memcmp(system::pointer_to(header), "\x01\x1b\x03\x3b", 4) != 0) return -UNW_EINVAL;

    unw_dyn_info_t table{};
    table.format = UNW_INFO_FORMAT_REMOTE_TABLE;
    table.start_ip = probe.image.extent().begin;
    table.end_ip = probe.image.extent().end;
    table.u.rti.segbase = header;
    table.u.rti.table_len = *system::pointer_to<const uint32_t>(header + 8);
    table.u.rti.table_data = header + 12;
    probe.found_table = search_unwind_table(space, pc, &table, info, with_rules, argument) == 0;
    // UNW_ENOINFO would make libunwind guess.
    return probe.found_table ? 0 : -UNW_EINVAL;
}

int read_memory(unw_addr_space_t /*space*/, unw_word_t address, unw_word_t* value, int write,
                void* argument) {
    if (write != 0) return -UNW_EINVAL;
    if (address >> system::address_bits != 0) {
        *value = address + stored_mark;
        return 0;
    }
    // Anything else that it reads is an unwind table, or a personality routine's address.
    const auto in_image = [argument](uintptr_t byte) {
        return static_cast<Probe*>(argument)->is_in_image(byte);
    };
    const uintptr_t last = address + sizeof *value - 1;
    const bool one_page = system::page_down(address) == system::page_down(last);
    if (one_page ? !in_image(address) && !in_image(last) : !in_image(address) || !in_image(last))
        return -UNW_EINVAL;
    memcpy(value, system::pointer_to(address), sizeof *value);
    return 0;
}

int read_register(unw_addr_space_t /*space*/, unw_regnum_t number, unw_word_t* value, int write,
                  void* argument) {
    if (write != 0) return -UNW_EREADONLYREG;
    *value = number == UNW_X86_64_RIP   ? static_cast<Probe*>(argument)->address
             : number == UNW_X86_64_RSP ? made_up_sp
             : number == UNW_X86_64_RBP ? made_up_bp
                                        : made_up_other;
    return 0;
}

unw_word_t value_of(unw_cursor_t& cursor, unw_regnum_t number) {
    unw_word_t value = 0;
    return unw_get_reg(&cursor, number, &value) == 0 ? value : 0;
}

std::optional<Source> source_of(unw_word_t value) {
    for (const bool stored : {false, true}) {
        for (const bool from_bp : {false, true}) {
            const unw_word_t base = (from_bp ? made_up_bp : made_up_sp) + (stored ? stored_mark : 0);
            const auto offset = static_cast<int64_t>(value - base);
            if (offset == static_cast<int32_t>(offset))
                return Source{static_cast<int32_t>(offset), from_bp, stored};
        }
    }
    return std::nullopt;
}

}  // namespace

void start_libunwind() {
    unw_accessors_t accessors{};
    accessors.find_proc_info = find_procedure;
    accessors.put_unwind_info = [](unw_addr_space_t, unw_proc_info_t*, void*) {};
    accessors.get_dyn_info_list_addr = [](unw_addr_space_t, unw_word_t*, void*) -> int {
        return -UNW_ENOINFO;
    };
    accessors.access_mem = read_memory;
    accessors.access_reg = read_register;
    made_up_space = unw_create_addr_space(&accessors, 0);
    if (made_up_space != nullptr) unw_set_caching_policy(made_up_space, UNW_CACHE_NONE);
}

std::optional<GeneralRule> probe_rule(const ElfImage& image, uintptr_t address) {
    Probe probe{image, address};
    unw_cursor_t cursor;
    // The first frame's pc is looked up as it is.
    if (made_up_space == nullptr || unw_init_remote(&cursor, made_up_space, &probe) != 0 ||
        unw_step(&cursor) <= 0 || !probe.found_table) {
        return std::nullopt;
    }
    const unw_word_t callers_pc = value_of(cursor, UNW_REG_IP), callers_sp = value_of(cursor, UNW_REG_SP);
    const bool pc_below_sp = callers_pc == callers_sp - sizeof(void*) + stored_mark;
    const auto pc = source_of(callers_pc), sp = source_of(callers_sp),
               bp = source_of(value_of(cursor, UNW_X86_64_RBP));
    if (!sp || !bp || !(pc_below_sp || (pc && pc->stored))) return std::nullopt;

    // movq $SYS_rt_sigreturn, %rax; syscall
    constexpr std::string_view signal_return("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 9);
    const bool signal_frame =
        image.segment_at(address + signal_return.size()) != nullptr &&
        memcmp(system::pointer_to(address + 1), signal_return.data(), signal_return.size()) == 0;
    return GeneralRule{pc.value_or(Source{}), *sp, *bp, pc_below_sp, signal_frame};
}

bool follows_a_call(const ElfImage& image, uintptr_t address) {
    constexpr int longest = 7, direct_length = 5;
    constexpr uint8_t direct_call = 0xe8, indirect_group = 0xff, call_in_group = 2;
    const auto* code = system::pointer_to<const uint8_t>(address);
    for (int length = 2; length <= longest && image.segment_at(address - length) != nullptr; length++) {
        if (length == direct_length && code[-length] == direct_call) return true;
        if (code[-length] == indirect_group && (code[1 - length] >> 3 & 7) == call_in_group) return true;
    }
    return false;
}

}  // namespace mi::unwind
