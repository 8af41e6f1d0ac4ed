// Uses mimalloc through its two headers for overriding. It keeps 3,000 bytes and leaks 700.
#include "host.h"
// These come last, since they redefine names that the others declare.
#include <mimalloc-new-delete.h>
#include <mimalloc-override.h>

void* g_kept[3];

NOINLINE void lose_blocks() {
    keep(malloc(300));
    keep(new (std::nothrow) char[400]);
}

NOINLINE void mix_blocks() {
    char* text = nullptr;
    REQUIRE(asprintf(&text, "order %d", 42) == 8 && mi_is_in_heap_region(text) && mi_usable_size(text) >= 9);
    text = static_cast<char*>(realloc(text, 100000));
    REQUIRE(strcmp(text, "order 42") == 0);
    char* copy = strndup(text, 5);
    REQUIRE(strcmp(copy, "order") == 0);
    (free)(copy);  // the parentheses avoid the macro
    text = static_cast<char*>(realloc(text, 0));
    REQUIRE(text != nullptr);
    free(text);
    free(realpath("/", nullptr));
    REQUIRE(keep(new (std::nothrow) char[size_t{1} << 60]) == nullptr);
    mi_collect(true);
}

int main() {
    REQUIRE(mi_version() > 0);
    mix_blocks();
    g_kept[0] = calloc(10, 100);
    g_kept[1] = new char[1000];
    g_kept[2] = mi_malloc_aligned(1000, 256);
    REQUIRE(reinterpret_cast<uintptr_t>(g_kept[2]) % 256 == 0);
    lose_blocks();
    forget_pointers();
    hold();
    say("ok");
}
