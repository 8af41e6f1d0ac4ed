#include "cache/heaps/entry_file.h"

#include <unistd.h>
#include <xxhash.h>

#include <cstring>

#include "support/address.h"
#include "support/error.h"
#include "support/large_blocks.h"

namespace mi {
namespace {

// A chunk is still in the processor's cache when it is hashed. Smaller parts are gathered into chunks.
constexpr size_t chunk_size = 512 << 10, small_part = 4 << 10;

[[noreturn]] void refuse() { throw Error("a cache entry is damaged"); }

}  // namespace

void EntryWriter::transfer(const void* bytes, size_t size, bool is_final) {
    const char* next = static_cast<const char*>(bytes);
    if (size > small_part || small_parts_.size() + size > chunk_size) finish();
    if (size <= small_part) return void(small_parts_.insert(small_parts_.end(), next, next + size));
    if (is_final && size >= large_block) return write_chunk(next, size, true);
    for (size_t done = 0; done < size; done += chunk_size)
        write_chunk(next + done, std::min(size - done, chunk_size));
}

void EntryWriter::finish() {
    if (!small_parts_.empty()) write_chunk(small_parts_.data(), small_parts_.size());
    small_parts_.clear();
}

// Each checksum is seeded with the last, so that chunks cannot change places.
void EntryWriter::write_chunk(const char* bytes, size_t size, bool starts_page) {
    checksum_ = XXH3_64bits_withSeed(bytes, size, checksum_);
    const EntryReader::Header header{size, checksum_};
    const uint64_t start = rounded_up(written_ + sizeof header, starts_page ? page_size : 1);
    if (std::fwrite(&header, sizeof header, 1, file_) != 1 ||
        (starts_page && fseeko(file_, static_cast<off_t>(start), SEEK_SET) != 0) ||
        std::fwrite(bytes, size, 1, file_) != 1)
        throw Error("cannot write a cache entry");
    written_ = start + size;
}

void EntryReader::transfer(void* bytes, size_t size, bool is_final) {
    char* next = static_cast<char*>(bytes);
    if (size == 0) return;
    if (is_final && size >= large_block) return map_chunk(next, size);
    if (size > small_part) {
        for (size_t done = 0; done < size; done += chunk_size) {
            const Header header = read_header(chunk_size);
            if (header.size != std::min(size - done, chunk_size)) refuse();
            read_chunk(header, next + done);
        }
        return;
    }
    if (taken_ == small_parts_.size()) {
        const Header header = read_header(chunk_size);
        small_parts_.resize(header.size);
        read_chunk(header, small_parts_.data());
        taken_ = 0;
    }
    if (size > small_parts_.size() - taken_) refuse();
    std::memcpy(next, small_parts_.data() + taken_, size);
    taken_ += size;
}

EntryReader::Header EntryReader::read_header(size_t largest) {
    Header header{};
    read_exactly(&header, sizeof header);
    if (header.size > largest) refuse();
    return header;
}

void EntryReader::read_exactly(void* bytes, size_t size) {
    if (read(file_.get(), bytes, size) != static_cast<ssize_t>(size)) refuse();
}

void EntryReader::read_chunk(const Header& header, char* bytes) {
    read_exactly(bytes, header.size);
    check(header, bytes);
}

void EntryReader::map_chunk(char* bytes, size_t size) {
    const Header header = read_header(size);
    const uint64_t start = rounded_up(lseek(file_.get(), 0, SEEK_CUR), page_size);
    // Reading a mapped page past the file's end would be a SIGBUS.
    if (header.size != size || static_cast<uint64_t>(lseek(file_.get(), 0, SEEK_END)) < start + size)
        refuse();
    const bool is_mapped = map_over_block(bytes, size, file_.get(), start);
    lseek(file_.get(), static_cast<off_t>(start + (is_mapped ? size : 0)), SEEK_SET);
    is_mapped ? check(header, bytes) : read_chunk(header, bytes);
}

void EntryReader::check(const Header& header, const char* bytes) {
    checksum_ = XXH3_64bits_withSeed(bytes, header.size, checksum_);
    if (checksum_ != header.checksum) refuse();
}

}  // namespace mi
