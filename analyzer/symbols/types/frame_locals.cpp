// A snapshot has no stack contents, only each frame's end. That is enough: a location is an offset from the
// frame's end or from its stack pointer, which is the end of the frame inside it; or it is a register, whose
// value an inner frame has saved where the unwind tables say, or has left alone.
#include "symbols/types/frame_locals.h"

#include <array>
#include <cstdlib>

#include "arch/code/abi.h"
#include "symbols/elf/source_names.h"

namespace mi {
namespace {

using Operations = std::span<const Dwarf_Op>;
// Where each register's value for a frame is.
using Registers = std::array<std::optional<Local::Piece>, arch::register_count>;

// A structure of a word or two, or a pointer with a name of its own, such as Rust's Box.
bool could_be_smart_pointer(std::optional<Dwarf_Die> type) {
    if (!type) return false;
    if (tag_of(*type) == DW_TAG_pointer_type) return own_name(*type).starts_with("alloc::boxed::");
    const uint64_t size = is_record(tag_of(*type)) ? number_of(*type, DW_AT_byte_size).value_or(0) : 0;
    return size == word_size || size == 2 * word_size;
}

// Either it has been moved from, or Clang has lost track of it since it was declared empty.
bool is_said_to_be_null(Dwarf_Die variable, Operations location) {
    return dwarf_hasattr(&variable, DW_AT_const_value) != 0 ||
           std::ranges::count(location, DW_OP_lit0, &Dwarf_Op::atom) != 0;
}

bool is_static(Operations location) {
    return std::ranges::any_of(location, [](const Dwarf_Op& each) {
        return each.atom == DW_OP_addr || each.atom == DW_OP_addrx || each.atom == DW_OP_form_tls_address ||
               each.atom == DW_OP_GNU_push_tls_address;
    });
}

struct Found {
    std::vector<Local> placed;
    std::vector<UnplacedLocal>& unplaced;
    uint32_t frame = 0;
};

class Frame {
public:
    Frame(DwarfTypes& types, const Thread::Frame& frame, uint64_t stack_pointer_offset,
          const Registers& registers)
        : types_(types),
          place_(frame.place),
          start_(stack_pointer_offset),
          end_(frame.end),
          registers_(registers) {
        const ElfFile* binary = types.symbolizer().binary(place_.module);
        Dwarf_Frame* rules = nullptr;
        if (binary != nullptr && dwarf_cfi_addrframe(binary->unwind_tables(), place_.address, &rules) == 0)
            rules_.reset(rules);
    }

    Registers callers_registers() const {
        Registers callers;
        for (const unsigned number : arch::preserved_registers) {
            Dwarf_Op room[3], *rule = nullptr;
            size_t count = 0;
            if (!rules_ ||
                dwarf_frame_register(rules_.get(), static_cast<int>(number), room, &rule, &count) != 0)
                continue;
            // libdw calls some untouched registers undefined, and the others unchanged.
            if (count == 0) callers[number] = registers_[number];
            if (count == 2 && rule[0].atom == DW_OP_call_frame_cfa && rule[1].atom == DW_OP_plus_uconst) {
                callers[number] = Local::Piece{0, word_size, false, end_ + rule[1].number};
            }
        }
        return callers;
    }

    // Inner scopes first.
    void add_locals(Found& locals) {
        DebugInfo* info = types_.debug_info(place_.module);
        if (info == nullptr) return;
        const std::vector<Dwarf_Die> calls = info->calls_at(place_.address);
        const std::vector<SourceFrame>& frames = types_.symbolizer().frames_at(place_);
        if (calls.size() != frames.size()) return;
        if (const Operations base = location_at(calls[0], DW_AT_frame_base, place_.address);
            base.size() == 1) {
            base_ = base[0].atom == DW_OP_call_frame_cfa ? end_ : value_of(base[0].atom - DW_OP_reg0);
        }
        for (size_t index = 0; index < frames.size(); index++)
            add_scope(calls[calls.size() - 1 - index], frames[index], frames.size() - 1 - index, locals, 0);
    }

private:
    std::vector<Local::Piece> words() const {
        std::vector<Local::Piece> all{{0, end_ - std::min(start_, end_), false, start_}};
        for (const std::optional<Local::Piece>& each : registers_) {
            if (each) all.push_back(*each);
        }
        return all;
    }

    // Of a register that points into the stack.
    std::optional<uint64_t> value_of(unsigned number) const {
        if (number == arch::stack_pointer) return start_;
        Dwarf_Op* rule = nullptr;
        size_t count = 0;
        const bool is_frame_pointer = number == arch::frame_pointer && rules_ &&
                                      dwarf_frame_cfa(rules_.get(), &rule, &count) == 0 && count == 1 &&
                                      rule->atom == DW_OP_bregx && rule->number == arch::frame_pointer;
        return is_frame_pointer ? std::optional(end_ - rule->number2) : std::nullopt;
    }

    std::optional<Local::Piece> piece_at(const Dwarf_Op& operation) const {
        if (operation.atom >= DW_OP_reg0 && operation.atom < DW_OP_reg0 + arch::register_count)
            return registers_[operation.atom - DW_OP_reg0];
        const auto base = operation.atom == DW_OP_fbreg ? base_ : value_of(operation.atom - DW_OP_breg0);
        return base ? std::optional(Local::Piece{0, UINT32_MAX, false, *base + operation.number})
                    : std::nullopt;
    }

    // A piece that is computed, and not stored, is left out.
    std::vector<Local::Piece> pieces_of(Operations location) const {
        std::vector<Local::Piece> pieces;
        for (uint64_t offset = 0; !location.empty();) {
            const auto end = std::ranges::find_if(location, [](const Dwarf_Op& each) {
                return each.atom == DW_OP_piece || each.atom == DW_OP_bit_piece;
            });
            const bool is_last = end == location.end();
            const uint64_t size = is_last                    ? UINT32_MAX
                                  : end->atom == DW_OP_piece ? end->number
                                                             : end->number / 8;
            if (auto piece = end - location.begin() == 1 ? piece_at(location[0]) : std::nullopt) {
                pieces.push_back({offset, std::min(size, piece->size), piece->in_register, piece->from});
            }
            offset += size;
            location = {is_last ? end : end + 1, location.end()};
        }
        return pieces;
    }

    void add_scope(Dwarf_Die scope, const SourceFrame& frame, uint32_t level, Found& locals, int depth) {
        for_children(scope, [&](Dwarf_Die child) {
            const int tag = tag_of(child);
            if (tag == DW_TAG_lexical_block && depth < deepest_nesting &&
                dwarf_haspc(&child, place_.address) == 1) {
                add_scope(child, frame, level, locals, depth + 1);
            }
            if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) return;
            // A variable's place is given for all of its scope, and holds old bytes until its declaration.
            int line = 0;
            if (tag == DW_TAG_variable && dwarf_decl_line(&child, &line) == 0 && frame.line != 0 &&
                static_cast<uint64_t>(line) > frame.line)
                return;
            const Operations location = location_at(child, DW_AT_location, place_.address);
            std::vector<Local::Piece> pieces = pieces_of(location);
            const bool is_unplaced = pieces.empty() && tag == DW_TAG_variable && !is_static(location) &&
                                     could_be_smart_pointer(type_of(child));
            if ((pieces.empty() && !is_unplaced) || own_name(child).empty()) return;
            std::string name =
                without_template_arguments(frame.function) + "::" + std::string(own_name(child));
            const TypeId type = types_.intern(place_.module, type_of(child));
            if (!is_unplaced) return locals.placed.push_back({std::move(name), type, std::move(pieces)});
            if (is_said_to_be_null(child, location)) line++;
            locals.unplaced.push_back(
                {std::move(name), type, locals.frame, level, static_cast<uint32_t>(line), words()});
        });
    }

    DwarfTypes& types_;
    Place place_;
    uint64_t start_, end_;
    const Registers& registers_;
    std::unique_ptr<Dwarf_Frame, decltype(&std::free)> rules_{nullptr, &std::free};
    std::optional<uint64_t> base_;
};

}  // namespace

std::vector<Local> find_locals(DwarfTypes& types, ThreadId thread, std::vector<UnplacedLocal>& unplaced) {
    Registers registers;
    for (unsigned number = 0; number < arch::register_count; number++)
        registers[number] = {0, word_size, true, number * word_size};
    Found locals{{}, unplaced};
    uint64_t start = arch::red_zone;
    for (const Thread::Frame& each : types.snapshot().threads[thread].frames) {
        Frame frame(types, each, start, registers);
        frame.add_locals(locals);
        registers = frame.callers_registers();
        start = each.end;
        locals.frame++;
    }
    std::ranges::reverse(locals.placed);
    return std::move(locals.placed);
}

}  // namespace mi
