#include <malloc.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "cli/commands.h"
#include "support/error.h"
#include "support/large_blocks.h"
#include "support/messages.h"

#ifndef __SANITIZE_ADDRESS__
void* operator new(size_t size) { return mi::allocate_block(size); }
void operator delete(void* block) noexcept { mi::free_block(block); }
void operator delete(void* block, size_t /*size*/) noexcept { mi::free_block(block); }
#endif

int main(int argc, char** argv) {
    // Left to itself, glibc keeps freed arrays of up to 32 MiB, and returns a parser's pages after each
    // block.
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
    try {
        const auto [output, status] =
            mi::execute(mi::parse_command_line({argv + 1, argv + argc}), mi::output_style());
        mi::clear_progress();
        if (std::fwrite(output.data(), 1, output.size(), stdout) != output.size() ||
            std::fflush(stdout) != 0) {
            throw mi::Error("cannot write the answer: {}", std::strerror(errno));
        }
        return status;
    } catch (const std::bad_alloc&) {
        mi::tell_user("not enough memory");
    } catch (const std::exception& error) {
        mi::tell_user(error.what());
    }
    return 2;
}
