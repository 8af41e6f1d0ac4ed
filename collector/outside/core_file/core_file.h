// The headers and notes of an ELF core file; see core(5), elf(5) and the kernel's fs/binfmt_elf.c.
#pragma once

#include <string>
#include <vector>

#include "arch/freeze/thread_state.h"
#include "system/file.h"

namespace mi::core_file {

using system::Range;

struct Segment {
    Range range;
    uint64_t offset;
    uint64_t dumped;   // the bytes from its start that were meant to be in the file
    uint64_t present;  // those of them that are
    bool writable, executable;
};

struct MappedFile {
    Range range;
    uint64_t offset;
    std::string path;
};

struct CoreFile {
    // Both by rising address, without overlap.
    std::vector<Segment> segments;
    std::vector<MappedFile> files;
    std::vector<freeze::ThreadState> threads;
    std::string auxiliary_vector, program;
    pid_t process = 0;
    uint64_t missing_bytes = 0;  // by which the file is too short
};

// Returns what is wrong with the file, or nothing.
std::string read_core_file(const system::File& file, CoreFile& core);

bool read_at(const system::File& file, uint64_t offset, void* bytes, size_t size);

}  // namespace mi::core_file
