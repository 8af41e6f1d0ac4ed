/* A heap that the profiler cannot see. With OWN_MALLOC it is served from an array; other builds are
   static, use a sanitizer, or are run with another allocator preloaded. */
#include <stdio.h>
#include <string.h>

#ifdef OWN_MALLOC
enum { header = 16 };
static _Alignas(header) char pool[1 << 22];
static size_t used;

void* malloc(size_t size) {
    char* block = pool + used + header;
    memcpy(block - header, &size, sizeof size);
    used += header + (size + header - 1) / header * header;
    return block;
}
void free(void* block) { (void)block; }
void* calloc(size_t count, size_t size) { return malloc(count * size); }
void* realloc(void* block, size_t size) {
    size_t old_size = 0;
    if (block) memcpy(&old_size, (char*)block - header, sizeof old_size);
    return memcpy(malloc(size), block ? block : pool, old_size < size ? old_size : size);
}
#endif

char* g_text;

int main(void) {
    g_text = strdup("out of sight");
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) {
    }
    puts("ok");
    return 0;
}
