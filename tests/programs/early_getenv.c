// A library whose IFUNC resolver reads the environment, which it does before the loader has relocated ours.
#include <stdio.h>
#include <stdlib.h>

int answer(void);

#ifdef LIBRARY
static int slow(void) { return 1; }
static int fast(void) { return 2; }
__attribute__((used)) static int (*choose(void))(void) { return getenv("BE_SLOW") != NULL ? slow : fast; }
static int chosen(void) __attribute__((ifunc("choose")));

int answer(void) { return chosen(); }
#else
int main(void) {
    setvbuf(stdout, NULL, _IONBF, 0);
    puts("ready");
    while (getchar() != EOF) {
    }
    puts(answer() == 2 ? "ok" : "wrong");
}
#endif
