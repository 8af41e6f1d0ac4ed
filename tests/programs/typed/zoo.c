/* C's ways to use and to hide types. All memory comes through one wrapper. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char* name;
    double weights[4];
} Keeper;

struct cage {
    struct cage* next;
    Keeper* keeper;
    struct toy* toys;
};

struct toy {
    long id;
    long price;
    long age;
};

struct animal {
    long kind;
    long legs;
};
/* Twice the size of its base, so that it could pass for two animals. */
struct bird {
    struct animal base;
    long wings[2];
};

struct message {
    struct message* reply;
    size_t length;
    char text[];
};

struct apple {
    long a[7];
};
struct pear {
    long b[7];
};

struct chunk {
    struct chunk* next;
    size_t used;
};

struct ticket {
    long seat;
    long price;
    long day;
    long hour;
};

struct meal {
    char first;
    long calories;
    char last;
};
struct menu {
    long courses;
    struct meal meals[];
};

struct pond {
    int depths[2][3][4];
    double _Complex ripple;
};

struct menu* g_menu;
struct pond* g_pond;
long (*g_three)[3];
long (*g_five)[5];
struct chunk* g_pool;
struct cage* g_cages[3];
struct animal* g_animal;
struct bird g_model_bird;
struct message* g_message;
struct apple* g_apple;
struct pear* g_pear;
union {
    struct apple* apple;
    struct toy* toy;
} g_either;

__attribute__((noinline)) void* xmalloc(size_t size) {
    void* block = calloc(1, size);
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

__attribute__((noinline)) void hatch(void) { g_animal = xmalloc(sizeof(struct bird)); }
__attribute__((noinline)) void confuse(void) { g_pear = (struct pear*)(g_apple = xmalloc(sizeof *g_apple)); }
__attribute__((noinline)) void choose(void) { g_either.apple = xmalloc(sizeof(struct apple)); }

__attribute__((noinline)) void pool(void) { g_pool = xmalloc(4096); }

__attribute__((noinline)) void landscape(void) {
    g_menu = xmalloc(sizeof *g_menu);
    g_pond = xmalloc(sizeof *g_pond);
    g_three = xmalloc(sizeof *g_three);
    g_five = xmalloc(sizeof *g_five);
}

void* g_cookie;
__attribute__((noinline)) void hide(long seat) {
    struct ticket* ticket = xmalloc(sizeof *ticket);
    ticket->seat = seat;
    g_cookie = ticket;
}

int main(void) {
    static Keeper* night_shift;
    night_shift = xmalloc(sizeof *night_shift);
    for (int i = 0; i < 30; i++) {
        struct cage* cage = xmalloc(sizeof *cage);
        *cage = (struct cage){g_cages[i % 3], xmalloc(sizeof(Keeper)), xmalloc(5 * sizeof(struct toy))};
        cage->keeper->name = strdup("a keeper");
        g_cages[i % 3] = cage;
    }
    g_message = xmalloc(sizeof *g_message + 33);
    g_message->reply = xmalloc(sizeof *g_message + 100);
    hatch();
    pool();
    landscape();
    hide(7);
    confuse();
    choose();
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) {
    }
    __asm__ volatile("" : : "r"(&night_shift) : "memory");
    puts("ok");
    return 0;
}
