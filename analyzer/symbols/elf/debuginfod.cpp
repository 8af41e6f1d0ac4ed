#include "symbols/elf/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include <cstdlib>
#include <memory>

#include "support/descriptor.h"
#include "support/messages.h"

namespace mi {
namespace {

// It is loaded on demand, as libdw loads it, because it brings some thirty libraries for HTTP and TLS.
void* client_library() {
    static void* const library = [] {
        void* opened = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
        if (opened == nullptr)
            tell_user("DEBUGINFOD_URLS is set, but no server is asked: " + std::string(dlerror()));
        return opened;
    }();
    return library;
}

#define MI_CLIENT_FUNCTION(name) reinterpret_cast<decltype(&(name))>(dlsym(client_library(), #name))

}  // namespace

std::string fetch_debug_file(const std::string& build_id) {
    const char* servers = std::getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (servers == nullptr || *servers == '\0' || build_id.empty() || client_library() == nullptr) return "";
    show_progress("Asking debuginfod");
    const std::unique_ptr<debuginfod_client, decltype(&debuginfod_end)> client(
        MI_CLIENT_FUNCTION(debuginfod_begin)(), MI_CLIENT_FUNCTION(debuginfod_end));
    char* path = nullptr;
    const auto* id = reinterpret_cast<const unsigned char*>(build_id.c_str());
    if (!client || !Descriptor(MI_CLIENT_FUNCTION(debuginfod_find_debuginfo)(client.get(), id, 0, &path)))
        return "";
    return std::unique_ptr<char, decltype(&std::free)>(path, &std::free).get();
}

}  // namespace mi
