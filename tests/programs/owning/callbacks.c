// A C array that frees its elements through a function pointer of its own, beside an index of them.
#include <stdio.h>
#include <stdlib.h>

enum { count = 50 };

struct Item {
    char bytes[1000];
};

struct Array {
    struct Item** items;
    size_t length;
    void (*release)(void*);
};

struct Array* g_array;
struct Item* g_index[count];

__attribute__((noinline)) void array_free(struct Array* array) {
    for (size_t index = 0; index < array->length; index++) array->release(array->items[index]);
    free(array->items);
    free(array);
}

int main(void) {
    g_array = malloc(sizeof *g_array);
    *g_array = (struct Array){calloc(count, sizeof(struct Item*)), count, free};
    for (int index = 0; index < count; index++)
        g_index[index] = g_array->items[index] = calloc(1, sizeof(struct Item));
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) {
    }
    array_free(g_array);
    puts("ok");
}
