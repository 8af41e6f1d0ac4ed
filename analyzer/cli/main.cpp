#include <cerrno>
#include <cstdio>
#include <cstring>

#include "cli/commands.h"
#include "support/error.h"
#include "support/messages.h"

int main(int argc, char** argv) {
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
