// The file format of a cache entry: a series of chunks, each preceded by its length and checksum. Nothing is
// used before it is verified, not even a count. A large array that never changes (`is_final`) is a single
// page-aligned chunk, so that it can be mapped.
#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "support/descriptor.h"

namespace mi {

// Throws an Error if it cannot write.
class EntryWriter {
public:
    static constexpr bool is_reading = false;

    explicit EntryWriter(std::FILE* file) : file_(file) {}

    void transfer(const void* bytes, size_t size, bool is_final);
    void finish();

private:
    void write_chunk(const char* bytes, size_t size, bool starts_page = false);

    std::FILE* file_;
    std::vector<char> small_parts_;
    uint64_t checksum_ = 0, written_ = 0;
};

// Throws an Error if the entry is damaged. It must be asked for the sizes that were written.
class EntryReader {
public:
    static constexpr bool is_reading = true;

    explicit EntryReader(Descriptor file) : file_(std::move(file)) {}

    void transfer(void* bytes, size_t size, bool is_final);

private:
    struct Header {
        uint64_t size, checksum;
    };
    friend EntryWriter;

    Header read_header(size_t largest);
    void read_exactly(void* bytes, size_t size);
    void read_chunk(const Header& header, char* bytes);
    void map_chunk(char* bytes, size_t size);
    void check(const Header& header, const char* bytes);

    Descriptor file_;
    std::vector<char> small_parts_;
    size_t taken_ = 0;
    uint64_t checksum_ = 0;
};

}  // namespace mi
