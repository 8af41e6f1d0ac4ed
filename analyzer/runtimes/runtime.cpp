#include "runtimes/runtime.h"

namespace mi {

extern const HostedRuntime jvm;

std::span<const HostedRuntime* const> hosted_runtimes() {
    static constexpr const HostedRuntime* all[] = {&jvm};
    return all;
}

const HostedRuntime* hosted_runtime_in(std::string_view module_path) {
    for (const HostedRuntime* runtime : hosted_runtimes()) {
        for (const std::string_view suffix : runtime->module_suffixes) {
            if (module_path.ends_with(suffix)) return runtime;
        }
    }
    return nullptr;
}

}  // namespace mi
