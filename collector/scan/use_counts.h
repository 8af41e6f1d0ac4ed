// Reads the counts in a shared_ptr's control block. Where blocks are not cleared, they tell how many of the
// words that look like pointers to it are real.
#pragma once

#include <optional>
#include <string_view>

#include "format/schema.h"
#include "system/range.h"

namespace mi::scan {

enum class CountsLayout : uint8_t {
    none,
    two_ints,   // libstdc++ and Boost
    two_longs,  // libc++, which stores each count less one
};

inline CountsLayout layout_of_counts(std::string_view mangled_class) {
    // With this lock policy, a mutex comes first.
    if (mangled_class.ends_with("_Lock_policyE1EE")) return CountsLayout::none;
    for (const char* start :
         {"St15_Sp_counted_ptrI", "St19_Sp_counted_deleterI", "St23_Sp_counted_ptr_inplaceI",
          "N5boost6detail17sp_counted_impl_pI", "N5boost6detail18sp_counted_impl_pdI"}) {
        if (mangled_class.starts_with(start)) return CountsLayout::two_ints;
    }
    return mangled_class.starts_with("NSt3__120__shared_ptr_") ? CountsLayout::two_longs : CountsLayout::none;
}

// Both follow the vtable pointer. In the stored weak count, all shared pointers together count as one.
inline std::optional<format::UseCounts> read_use_counts(system::Range block, CountsLayout layout) {
    constexpr size_t word = sizeof(void*);
    if (layout == CountsLayout::none || block.size() < 3 * word) return std::nullopt;
    const uint64_t first = system::word_at(block.begin + word);
    const bool has_ints = layout == CountsLayout::two_ints;
    const auto strong = static_cast<uint32_t>(has_ints ? first : first + 1),
               weak = static_cast<uint32_t>(has_ints ? first >> 32
                                                     : system::word_at(block.begin + 2 * word) + 1);
    return format::UseCounts{strong, weak - (strong != 0 && weak != 0 ? 1 : 0)};
}

}  // namespace mi::scan
