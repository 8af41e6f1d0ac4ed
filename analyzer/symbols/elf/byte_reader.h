#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace mi {

// Reads DWARF's little-endian numbers. Past the end it gives zeros, and remembers that.
class ByteReader {
public:
    explicit ByteReader(std::string_view bytes, uint64_t position = 0) : bytes_(bytes), position_(position) {}

    uint64_t position() const { return position_; }
    bool has_failed() const { return position_ > bytes_.size(); }

    uint64_t fixed(size_t size) {
        uint64_t value = 0;
        if (has_failed()) return 0;
        position_ += size;
        if (!has_failed()) std::memcpy(&value, bytes_.data() + position_ - size, size);
        return value;
    }

    uint64_t leb128() {
        uint64_t value = 0;
        for (unsigned shift = 0;; shift += 7) {
            const uint64_t byte = fixed(1);
            if (shift < 64) value |= (byte & 0x7f) << shift;
            if (byte < 0x80) return value;
        }
    }

private:
    std::string_view bytes_;
    uint64_t position_;
};

}  // namespace mi
