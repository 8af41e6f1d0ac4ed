/* An allocator that the profiler knows nothing of. It aborts if it is given a block that is not its own. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { header = 16 };
static _Alignas(header) char pool[1 << 24];
static atomic_size_t used;

size_t odd_measure(const void* block) {
    const char* start = block;
    if (start < pool || start >= pool + sizeof pool) abort();
    return *(const size_t*)(start - header);
}

void* odd_take(size_t size) {
    char* start = pool + atomic_fetch_add(&used, header + (size + header - 1) / header * header);
    *(size_t*)start = size;
    return start + header;
}

void* malloc(size_t size) { return odd_take(size); }
void* calloc(size_t count, size_t size) { return odd_take(count * size); }

void free(void* block) {
    if (block) odd_measure(block);
}

void* realloc(void* block, size_t size) {
    const size_t old_size = block ? odd_measure(block) : 0;
    return memcpy(odd_take(size), block ? block : pool, old_size < size ? old_size : size);
}
