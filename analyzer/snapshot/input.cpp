#include "snapshot/input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>
#include <zstd.h>

#include <cerrno>
#include <cstring>

#include "support/error.h"

namespace mi {

class Decoder {
public:
    virtual ~Decoder() = default;
    // Consumes the start of `packed` and returns the bytes written to `out`.
    virtual size_t decode(std::string_view& packed, std::span<char> out) = 0;
    // Whether the data may end here.
    bool complete = false;
};

namespace {

constexpr size_t raw_buffer_bytes = 128 << 10;

class GzipDecoder : public Decoder {
public:
    GzipDecoder() {
        constexpr int gzip_header = 16;
        if (inflateInit2(&stream_, MAX_WBITS + gzip_header) != Z_OK) throw std::bad_alloc();
    }
    ~GzipDecoder() override { inflateEnd(&stream_); }

    size_t decode(std::string_view& packed, std::span<char> out) override {
        if (complete) inflateReset(&stream_);  // another member follows
        stream_.next_in = reinterpret_cast<const Bytef*>(packed.data());
        stream_.avail_in = packed.size();
        stream_.next_out = reinterpret_cast<Bytef*>(out.data());
        stream_.avail_out = out.size();
        const int status = inflate(&stream_, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
            throw Error("damaged gzip data: {}", stream_.msg != nullptr ? stream_.msg : zError(status));
        }
        complete = status == Z_STREAM_END;
        packed.remove_prefix(packed.size() - stream_.avail_in);
        return out.size() - stream_.avail_out;
    }

private:
    z_stream stream_{};
};

class ZstdDecoder : public Decoder {
public:
    ZstdDecoder() {
        if (stream_ == nullptr) throw std::bad_alloc();
    }
    ~ZstdDecoder() override { ZSTD_freeDStream(stream_); }

    size_t decode(std::string_view& packed, std::span<char> out) override {
        ZSTD_inBuffer source{packed.data(), packed.size(), 0};
        ZSTD_outBuffer sink{out.data(), out.size(), 0};
        const size_t status = ZSTD_decompressStream(stream_, &sink, &source);
        if (ZSTD_isError(status) != 0) throw Error("cannot unpack zstd data: {}", ZSTD_getErrorName(status));
        complete = status == 0;
        packed.remove_prefix(source.pos);
        return sink.pos;
    }

private:
    ZSTD_DStream* stream_ = ZSTD_createDStream();
};

// pzstd, for one, starts with a skippable frame.
bool starts_like_zstd(std::string_view bytes) {
    uint32_t magic = 0;
    bytes.copy(reinterpret_cast<char*>(&magic), sizeof magic);
    return magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

}  // namespace

Input::Input(const std::string& path) : raw_(raw_buffer_bytes, '\0') {
    file_ = Descriptor(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status {};
    if (!file_ || fstat(file_.get(), &status) != 0) throw Error("{}", std::strerror(errno));
    if (S_ISREG(status.st_mode)) file_size_ = status.st_size;

    pending_ = {raw_.data(), read_file(raw_)};
    if (pending_.starts_with("\x1f\x8b")) decoder_ = std::make_unique<GzipDecoder>();
    if (starts_like_zstd(pending_)) decoder_ = std::make_unique<ZstdDecoder>();
}

Input::~Input() = default;

size_t Input::read(std::span<char> buffer) {
    if (!decoder_) {
        if (pending_.empty()) return read_file(buffer);
        const size_t copied = pending_.copy(buffer.data(), buffer.size());
        pending_.remove_prefix(copied);
        return copied;
    }
    while (true) {
        if (pending_.empty()) pending_ = {raw_.data(), read_file(raw_)};
        const bool at_end = pending_.empty();
        if (at_end && decoder_->complete) return 0;
        if (const size_t decoded = decoder_->decode(pending_, buffer)) return decoded;
        if (at_end && !decoder_->complete) throw Error("truncated: the compressed data ends early");
    }
}

size_t Input::read_file(std::span<char> buffer) {
    size_t filled = 0;
    while (filled < buffer.size()) {
        const ssize_t count = ::read(file_.get(), buffer.data() + filled, buffer.size() - filled);
        if (count == 0) break;
        if (count < 0 && errno != EINTR) throw Error("{}", std::strerror(errno));
        if (count > 0) filled += count;
    }
    bytes_read_ += filled;
    return filled;
}

std::optional<double> Input::fraction_read() const {
    if (file_size_ == 0) return std::nullopt;
    return static_cast<double>(bytes_read_) / static_cast<double>(file_size_);
}

}  // namespace mi
