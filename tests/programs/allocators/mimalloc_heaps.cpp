// Relies on malloc using the heap that it has chosen through mimalloc's API.
#include <mimalloc.h>

#include "host.h"

int main() {
    mi_heap_t* heap = mi_heap_new();
    mi_heap_t* usual = mi_heap_set_default(heap);
    REQUIRE(mi_heap_contains_block(heap, strdup("order")) && mi_heap_contains_block(heap, new int));
    mi_heap_set_default(usual);
    free(mi_heap_malloc(heap, 100));
    mi_heap_destroy(heap);
    hold();
    say("ok");
}
