/* Each function returns 1 if all went well. */
#include <mimalloc.h>
#include <stdlib.h>
#include <string.h>

void* g_plugins_block;

int uses_own_blocks(void) {
    g_plugins_block = mi_heap_malloc(mi_heap_new(), 500);
    return g_plugins_block != NULL;
}

int resizes_a_copy(void) {
    char* text = mi_realloc(strdup("order"), 5000);
    const int is_same = strcmp(text, "order") == 0;
    mi_free(text);
    return is_same;
}

int resizes_in_a_heap(void) {
    char* text = mi_heap_rezalloc(mi_heap_new(), strdup("order"), 5000);
    text = mi_realloc_aligned(realloc(text, 6000), 7000, 64);
    const int is_same = strcmp(text, "order") == 0 && text[4999] == 0;
    free(text);
    return is_same;
}
