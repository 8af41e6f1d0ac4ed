#include "format/output.h"

#define ZSTD_STATIC_LINKING_ONLY  // for a compressor that does not call malloc
#include <zstd.h>

namespace mi::format {

Output::Output(const system::File& file, bool compressed) : file_(file) {
    if (!compressed) return;
    constexpr int fastest_level = 1;
    const size_t workspace = ZSTD_estimateCStreamSize(fastest_level);
    compressor_ = ZSTD_initStaticCStream(system::scratch_array<char>(workspace), workspace);
    ZSTD_CCtx_setParameter(compressor_, ZSTD_c_compressionLevel, fastest_level);
    ZSTD_CCtx_setParameter(compressor_, ZSTD_c_checksumFlag, 1);
    packed_ = {system::scratch_array<char>(ZSTD_CStreamOutSize()), ZSTD_CStreamOutSize()};
}

void Output::write(std::string_view bytes) {
    if (compressor_ != nullptr) {
        compress(bytes, false);
    } else if (error_ == 0) {
        error_ = file_.write(bytes);
    }
}

void Output::finish() {
    if (compressor_ != nullptr) compress({}, true);
}

void Output::compress(std::string_view bytes, bool last) {
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    for (bool more = true; more && error_ == 0;) {
        ZSTD_outBuffer out{packed_.data(), packed_.size(), 0};
        const size_t unflushed =
            ZSTD_compressStream2(compressor_, &out, &in, last ? ZSTD_e_end : ZSTD_e_continue);
        error_ = ZSTD_isError(unflushed) != 0 ? EIO : file_.write({packed_.data(), out.pos});
        more = last ? unflushed != 0 : in.pos < in.size;
    }
}

}  // namespace mi::format
