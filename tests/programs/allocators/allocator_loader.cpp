// Reaches an allocator only after it has started. It is built with and without one of its own.
#include <dlfcn.h>

#include "host.h"

// So that there is a heap worth a verdict.
std::vector<std::string> g_words(500, std::string(5000, 'x'));
void* g_block;

namespace {

template <class Function>
Function* find(void* library, const char* name) {
    void* function = dlsym(library, name);
    REQUIRE(function != nullptr);
    return reinterpret_cast<Function*>(function);
}

void* open_library() {
    void* library = dlopen(arguments[2], RTLD_LAZY);
    REQUIRE(library != nullptr);
    return library;
}

void plugin() {
    REQUIRE(find<int()>(open_library(), arguments[3])() == 1);
    hold();
}

void idle_plugin() {
    open_library();
    hold();
}

void opened_allocator() {
    g_block = find<void*(size_t)>(open_library(), "malloc")(100);
    hold();
}

void measuring() {
    REQUIRE(find<size_t(void*)>(RTLD_DEFAULT, arguments[2])(g_block = malloc(100)) >= 100);
    hold();
}

}  // namespace

int main(int /*count*/, char** words) {
    return run_scenario(
        words, {SCENARIO(plugin), SCENARIO(idle_plugin), SCENARIO(opened_allocator), SCENARIO(measuring)});
}
