// Small pieces are cut from chunks and recycled through a list for each size. Large ones come from malloc.
//
// Any word in a piece may be taken for a pointer. So a piece is zeroed, or it would keep the pointers of its
// last life, and it is followed by a gap, or a pointer to its end would be one to its neighbour.
#include "pool.h"

#include <stdlib.h>
#include <string.h>

enum { GRAIN = 16, GAP = 1, LARGEST_SLOT = 512, CHUNK_SIZE = 64 * 1024 };

typedef struct Slot {
    struct Slot* next_free;
} Slot;

typedef struct Chunk {
    struct Chunk* previous;
    size_t used;
    _Alignas(GRAIN) char bytes[CHUNK_SIZE];
} Chunk;

static struct {
    Chunk* newest;
    Slot* free_slots[LARGEST_SLOT / GRAIN + 1];
} g_pool;

static size_t slot_size_for(size_t size) { return (size + GAP + GRAIN - 1) / GRAIN * GRAIN; }

static void* cut_slot(size_t slot_size) {
    if (g_pool.newest == NULL || g_pool.newest->used + slot_size > CHUNK_SIZE) {
        Chunk* chunk = calloc(1, sizeof *chunk);
        if (chunk == NULL) return NULL;
        chunk->previous = g_pool.newest;
        g_pool.newest = chunk;
    }
    void* slot = g_pool.newest->bytes + g_pool.newest->used;
    g_pool.newest->used += slot_size;
    return slot;
}

static void* take_slot(size_t slot_size) {
    Slot** list = &g_pool.free_slots[slot_size / GRAIN];
    Slot* slot = *list;
    if (slot == NULL) return cut_slot(slot_size);
    *list = slot->next_free;
    return memset(slot, 0, slot_size);
}

void* pool_allocate(size_t size, mi_hook_tag type) {
    void* piece = size + GAP > LARGEST_SLOT ? calloc(1, size) : take_slot(slot_size_for(size));
    if (piece != NULL) mi_hook_block(piece, type, size);
    return piece;
}

void pool_free(void* piece, size_t size) {
    mi_hook_release(piece);
    if (size + GAP > LARGEST_SLOT) {
        free(piece);
        return;
    }
    Slot** list = &g_pool.free_slots[slot_size_for(size) / GRAIN];
    Slot* slot = piece;
    slot->next_free = *list;
    *list = slot;
}
