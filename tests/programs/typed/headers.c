/* A wrapper of malloc that keeps a header before each object, and objects whose size varies. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct letter {
    char* sender;
    int numbers[6];
    char text[];
};

enum { header_size = 16, letter_count = 20 };

void* g_letters[letter_count];

__attribute__((noinline)) void* checked_malloc(size_t size) {
    char* block = calloc(1, header_size + size);
    memcpy(block, &size, sizeof size);
    return block + header_size;
}

__attribute__((noinline)) struct letter* write_letter(size_t length) {
    struct letter* letter = checked_malloc(sizeof *letter + length);
    letter->sender = strdup("a sender");
    return letter;
}

int main(void) {
    for (size_t index = 0; index < letter_count; index++) g_letters[index] = write_letter(index);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) {
    }
    puts("ok");
    return 0;
}
