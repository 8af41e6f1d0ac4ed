#include "outside/attach/unwind_entry.h"

#include <cstring>
#include <string>

namespace mi::attach {
namespace {

using namespace std::string_view_literals;

// Version 1, and 32-bit numbers that count from the table's start.
constexpr std::string_view usual_table = "\x01\x1b\x03\x3b"sv;
// No personality routine, addresses relative to their own place, and steps of one byte.
constexpr std::string_view usual_cie = "\0\0\0\0\x01zR\0\x01\x78\x10\x01\x1b"sv;
constexpr char advance_by_32_bits = 4;
constexpr size_t word = sizeof(int32_t), fde_header = 4 * word + 1;

std::string_view bytes_at(uintptr_t address, size_t size) {
    return {system::pointer_to<const char>(address), size};
}

int32_t number_in(std::string_view bytes) {
    int32_t number = 0;
    memcpy(&number, bytes.data(), std::min(bytes.size(), sizeof number));
    return number;
}

int32_t number_at(uintptr_t address) { return number_in(bytes_at(address, word)); }

std::string bytes_of(uint64_t number) { return {reinterpret_cast<const char*>(&number), word}; }

// How far these call frame instructions advance the code address. Empty if they include one that we do not
// decode.
std::optional<uint64_t> advance_of(std::string_view instructions) {
    uint64_t advance = 0;
    while (!instructions.empty()) {
        const auto code = static_cast<uint8_t>(instructions[0]);
        instructions.remove_prefix(1);
        const auto is_among = [&](std::string_view codes) {
            return codes.find(static_cast<char>(code)) != std::string_view::npos;
        };
        if (code >> 6 == 1) {
            advance += code & 0x3f;
        } else if (is_among("\x02\x03\x04")) {
            const std::string_view operand = instructions.substr(0, size_t{1} << (code - 2));
            advance += static_cast<uint32_t>(number_in(operand));
            instructions.remove_prefix(operand.size());
        } else if (code >> 6 == 2 || is_among("\x05\x06\x07\x08\x09\x0c\x0d\x0e")) {
            for (int operands = is_among("\x05\x09\x0c") ? 2 : 1; operands > 0 && !instructions.empty();
                 instructions.remove_prefix(1))
                operands -= (instructions[0] & 0x80) == 0 ? 1 : 0;
        } else if (code >> 6 != 3 && !is_among("\0\x0a\x0b"sv)) {
            return std::nullopt;
        }
    }
    return advance;
}

}  // namespace

std::optional<UnwindEntry> extend_last_entry(const system::ElfImage& image, uintptr_t place,
                                             std::initializer_list<UnwindRules> rules, uintptr_t end) {
    const auto* segment = image.find(PT_GNU_EH_FRAME);
    if (segment == nullptr) return std::nullopt;
    const system::Range table = image.range(*segment);
    if (!bytes_at(table.begin, table.size()).starts_with(usual_table)) return std::nullopt;
    const uint64_t count = static_cast<uint32_t>(number_at(table.begin + 2 * word));
    UnwindEntry entry{{}, table.begin + 2 * word * (count + 1), 0};
    if (count == 0 || entry.slot + word > table.end) return std::nullopt;
    entry.slot_value = number_at(entry.slot);
    const uintptr_t fde = table.begin + entry.slot_value;
    if (fde - place < entry.bytes.size()) {
        // An earlier snapshot has put it there.
        bytes_at(place, entry.bytes.size()).copy(entry.bytes.data(), entry.bytes.size());
        return entry;
    }

    const uintptr_t cie = fde + word - number_at(fde + word);
    const uintptr_t function = fde + 2 * word + number_at(fde + 2 * word);
    if (bytes_at(cie + word, usual_cie.size()) != usual_cie || function > place) return std::nullopt;
    std::string instructions(bytes_at(fde + fde_header, word + number_at(fde) - fde_header));
    const auto advance = advance_of(instructions);
    if (!advance) return std::nullopt;
    uintptr_t reached = function + *advance;
    for (const UnwindRules& each : rules) {
        instructions += advance_by_32_bits + bytes_of(each.from - reached);
        instructions += each.instructions;
        reached = each.from;
    }

    // Some unwinders need the CIE to lie before the FDE. The zeroes that fill the rest do nothing.
    std::string bytes(bytes_at(cie, word + number_at(cie)));
    const size_t start = bytes.size();
    bytes += bytes_of(entry.bytes.size() - start - word) + bytes_of(start + word) +
             bytes_of(function - (place + start + 2 * word)) + bytes_of(end - function) + '\0' + instructions;
    if (bytes.size() > entry.bytes.size()) return std::nullopt;
    bytes.copy(entry.bytes.data(), bytes.size());
    entry.slot_value = static_cast<int32_t>(place + start - table.begin);
    return entry;
}

}  // namespace mi::attach
