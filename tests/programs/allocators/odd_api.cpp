// Passes blocks between an unknown allocator's own functions and everything that calls malloc.
#include <dlfcn.h>

#include "host.h"

extern "C" size_t odd_measure(const void* block);
extern "C" void* odd_take(size_t size);

void* (*volatile g_allocate)(size_t) = malloc;

int main() {
    REQUIRE(odd_measure(strdup("order")) == 6);
    REQUIRE(odd_measure(new char[40]) == 40);
    REQUIRE(odd_measure(g_allocate(7)) == 7);
    REQUIRE(odd_measure(realloc(odd_take(10), 20)) == 20);
    REQUIRE(dlsym(RTLD_DEFAULT, "mallocx") == nullptr);
    // The loader allocates these, and libc frees some of them.
    REQUIRE(dlopen("no such library", RTLD_NOW) == nullptr && dlerror() != nullptr && dlerror() == nullptr);
    void* library = dlopen("libresolv.so.2", RTLD_NOW);
    REQUIRE(odd_measure(library) > 0 && dlclose(library) == 0);
    std::thread(churn).join();
    hold();
    say("ok");
}
