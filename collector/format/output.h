// Where the snapshot's bytes go: to a file, as they are or through zstd. For the copy only.
#pragma once

#include <atomic>
#include <span>
#include <string_view>

#include "system/file.h"

struct ZSTD_CCtx_s;  // NOLINT(readability-identifier-naming): zstd's name

namespace mi::format {

class Sink {
public:
    virtual void write(std::string_view bytes) = 0;

protected:
    ~Sink() = default;
};

// One thread writes at a time. Any may ask for the error.
class Output final : public Sink {
public:
    Output(const system::File& file, bool compressed);

    void write(std::string_view bytes) override;
    void finish();

    // The first write's error number, or 0. After an error nothing more is written.
    int error() const { return error_; }

private:
    void compress(std::string_view bytes, bool last);

    const system::File& file_;
    ZSTD_CCtx_s* compressor_ = nullptr;
    std::span<char> packed_;
    std::atomic<int> error_ = 0;
};

}  // namespace mi::format
