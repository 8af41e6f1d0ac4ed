#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "support/descriptor.h"

namespace mi {

class Decoder;

// The bytes of a file or pipe, unpacked if they start like gzip or zstd. Errors do not name the file.
class Input {
public:
    explicit Input(const std::string& path);
    ~Input();

    // Fills the start of `buffer` and returns how much; 0 at the end.
    size_t read(std::span<char> buffer);
    bool is_packed() const { return decoder_ != nullptr; }
    // Unknown for a pipe.
    std::optional<double> fraction_read() const;

private:
    size_t read_file(std::span<char> buffer);

    Descriptor file_;
    uint64_t file_size_ = 0;
    uint64_t bytes_read_ = 0;
    std::string raw_;
    std::string_view pending_;  // the part of raw_ that is not used yet
    std::unique_ptr<Decoder> decoder_;
};

}  // namespace mi
