// mi-scan, which `mi` starts to read a process from outside; see control/protocol.h for its arguments.
//
// A replica needs the addresses that the subject uses. So this program is linked at an unusual address, has
// the kernel map its libraries far from the usual place, and runs on a stack in its own data.
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "outside/attach/attachment.h"
#include "outside/core_file/import.h"

namespace {

using mi::replica::Status;

constexpr int most_layouts = 6;
constinit mi::system::SideStack<size_t{1} << 20> stack;

// Runs mi-scan again with another address layout. The kernel starts its mappings below the room for
// RLIMIT_STACK, so a huge limit moves them, and ADDR_COMPAT_LAYOUT makes them start low instead. A sandbox
// may forbid either.
Status start_in_layout(int layout, std::vector<std::string> words) {
    constexpr rlim_t tebibyte = rlim_t{1} << 40;
    rlimit limit{};
    getrlimit(RLIMIT_STACK, &limit);
    limit.rlim_cur = std::min(limit.rlim_max, (70 - 5 * layout) * tebibyte);
    setrlimit(RLIMIT_STACK, &limit);
    personality(limit.rlim_cur < tebibyte && layout % 2 == 1 ? int{ADDR_COMPAT_LAYOUT} : int{PER_LINUX});

    words[1] = std::to_string(layout);
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    execv(arguments[0], arguments.data());
    return mi::replica::refuse("cannot run ", words[0], ": ", mi::system::describe_error(errno));
}

Status run(const std::vector<std::string>& words) {
    using mi::system::leading_number;
    const auto layout = static_cast<int>(leading_number(words[1]));
    if (layout == 0) return start_in_layout(1, words);

    mi::replica::SnapshotOrder order;
    order.trigger = words[2];
    order.is_compressed = words[3] == "zstd";
    order.has_contents = words[7] == "1";
    Status status = mi::replica::refused;
    if (order.trigger == mi::control::scan_attached) {
        order.pid = leading_number(words[4]);
        order.program = words[5];
        order.number = leading_number(words[6]);
        status = mi::attach::attach(order);
    } else {
        order.time_ms = leading_number(words[6]);
        status = mi::core_file::import(order, words[4], words[5]);
    }
    if (status != mi::replica::collided) return status;
    if (layout < most_layouts && ftruncate(STDOUT_FILENO, 0) == 0) return start_in_layout(layout + 1, words);
    const bool is_core = order.trigger == mi::control::scan_core;
    return mi::replica::refuse("cannot read ", is_core ? "" : "process ", words[4],
                               ": its mappings leave no addresses free for the scan; ",
                               is_core ? "unless their list is damaged, " : "", "raise `ulimit -Hs`");
}

}  // namespace

int main(int count, char** arguments) {
    constexpr int expected = 8;
    if (count != expected) {
        mi::system::File(STDERR_FILENO)
            .write("mi-scan is a part of `mi snapshot --attach` and `mi import`.\n");
        return mi::replica::refused;
    }
    const std::vector<std::string> words(arguments, arguments + count);
    Status status = mi::replica::refused;
    stack.run([&status, &words] { status = run(std::vector(words)); });
    return status;
}
