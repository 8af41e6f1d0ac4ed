/* When preloaded, it leaves glibc's heap as weeks of work would: full of holes, which are full of old
   pointers to the places where the program's blocks will lie. */
#include <stdlib.h>

enum { block_count = 60000, kept_every = 50 };

static void** blocks[block_count];
static size_t sizes[block_count];

__attribute__((constructor)) static void age(void) {
    unsigned seed = 1;
    for (int index = 0; index < block_count; index++) {
        sizes[index] = 1 + (size_t)rand_r(&seed) % (index % 16 == 0 ? 400 : 30);
        blocks[index] = malloc(sizes[index] * sizeof(void*));
    }
    for (int index = 0; index < block_count; index++) {
        for (size_t word = 0; word < sizes[index]; word++) {
            void* other = blocks[rand_r(&seed) % block_count];
            ((void* volatile*)blocks[index])[word] = index % kept_every != 0 && word % 3 != 1 ? other : NULL;
        }
    }
    for (int index = 0; index < block_count; index++) {
        if (index % kept_every == 0) continue;
        free(blocks[index]);
        blocks[index] = NULL;
    }
}
