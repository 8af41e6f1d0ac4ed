// Scanned pieces of the program's own allocators.
#include <sys/mman.h>

#include "declaring.h"

struct Cell {
    Cell* next;
    void* payload;
};

char* volatile g_pool;
Cell* volatile g_list;
void* volatile g_other;

namespace {

constexpr size_t pool_size = 1 << 16, cells = 100, cell_stride = 32;

char* mapped(size_t size) {
    return static_cast<char*>(
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

Cell* cell_at(char* place) {
    mi_hook_block(place, mi_hook_type("ListCell", MI_HOOK_OBJECT), sizeof(Cell));
    return new (place) Cell{};
}

// A list whose cells own a heap block each, a released cell that still points at its head, and a lost one.
NOINLINE void fill(char* pool) {
    memset(pool, 0, pool_size);
    char* place = pool;
    for (size_t index = 0; index < cells; index++) {
        Cell* cell = cell_at(place += cell_stride);
        *cell = {g_list, malloc(1000)};
        g_list = cell;
    }
    *cell_at(place += cell_stride) = *g_list;
    mi_hook_release(keep(place));
    cell_at(place + cell_stride);
}

void in_memory() {
    alignas(16) static char in_static_data[pool_size];
    const std::string_view where = arguments[2];
    g_pool = where == "static"    ? in_static_data
             : where == "mapping" ? mapped(pool_size)
                                  : static_cast<char*>(malloc(pool_size));
    if (where == "named") mi_hook_block(g_pool, mi_hook_type("Arena", MI_HOOK_DATA), pool_size);
    fill(g_pool);
    forget_pointers();
    hold();
}

// The kernel merges the two mappings into one area, and every other page of the second has only been read.
void beside_read_pages() {
    constexpr size_t page = 4096, read_size = 2048 * page;
    char* room = mapped(pool_size + read_size);
    const auto map_at = [](char* place, size_t size) {
        return static_cast<char*>(
            mmap(place, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
    };
    munmap(room, pool_size + read_size);
    g_pool = map_at(room, pool_size);
    g_other = map_at(room + pool_size, read_size);
    madvise(room, pool_size + read_size, MADV_NOHUGEPAGE);
    memset(g_pool, 1, pool_size);
    auto* other = static_cast<volatile char*>(g_other);
    for (size_t offset = 0; offset < read_size; offset += 2 * page) other[offset] = other[offset + page];
    forget_pointers();
    hold();
}

// Each pool has the address of its first piece. The lost one is in a cycle that its piece is not part of.
NOINLINE void fill_at_starts() {
    g_list = cell_at(static_cast<char*>(calloc(1, 4096)));
    g_list->payload = malloc(1000);
    char* lost = static_cast<char*>(calloc(1, 64));
    cell_at(lost);
    *new (lost + 32) Cell = {keep(new Cell{nullptr, lost + 32}), nullptr};
}

void at_starts() {
    fill_at_starts();
    forget_pointers();
    hold();
}

// Only the piece that a shrinking block keeps is left.
void freeing() {
    char* freed = static_cast<char*>(malloc(100));
    char* moved = static_cast<char*>(malloc(100));
    char* unmapped = mapped(3 << 12);
    char* replaced = mapped(4096);
    char* shrunk = static_cast<char*>(malloc(1 << 20));
    for (char* place : {freed + 3, freed + 70, moved + 16, unmapped + 5000, replaced + 64, shrunk + 900'000})
        cell_at(place);
    g_list = cell_at(shrunk + 32);
    free(freed);
    g_other = realloc(moved, 100'000);
    REQUIRE(mremap(mapped(4096), 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, replaced) == replaced);
    munmap(unmapped + 4096, 4096);
    g_pool = static_cast<char*>(realloc(shrunk, 500'000));
    hold();
}

// Each input line ends one way of hiding a pointer.
void skipping() {
    g_list = new Cell{new Cell{}, malloc(1234)};
    g_other = malloc(4321);
    mi_hook_skip(&g_list->payload, sizeof(void*));
    mi_hook_skip(const_cast<void**>(&g_other), sizeof g_other);
    forget_pointers();
    say("ready");
    while (read_line()) {
        mi_hook_skip(const_cast<void**>(&g_other), 0);
        say("undone");
    }
}

// A managed object is not held by a pointer, and its contents hold nothing. Its edges lead to plain blocks.
void managed() {
    g_list = new Cell{nullptr, malloc(111)};
    object(g_list, "Unheld", sizeof(Cell));
    const void* wrapper = rooted("wrapper", object("Wrapper", 8));
    g_other = static_cast<char*>(keep(malloc(222))) + 100;
    refer(wrapper, "buffer", static_cast<char*>(g_other) - 100);
    refer(wrapper, "handle", malloc(333), MI_HOOK_ADDRESS);
    refer(wrapper, "count", reinterpret_cast<void*>(UINT64_MAX - 5), MI_HOOK_ADDRESS);
    refer(wrapper, "inner", static_cast<char*>(keep(malloc(444))) + 16, MI_HOOK_ADDRESS);
    g_pool = static_cast<char*>(malloc(9000));
    refer(wrapper, "cursor", g_pool + 8000, MI_HOOK_ADDRESS);
    refer(rooted("cleaner", object("Cleaner", 8)), "buffer", static_cast<char*>(g_other) - 100,
          MI_HOOK_BORROW);
    forget_pointers();
    hold();
}

// An edge ends with its block, and a name goes with a block that is resized.
void reusing() {
    const void* owner = rooted("owner", object("Owner", 8));
    void* freed = malloc(3001);
    refer(owner, "freed", freed);
    free(keep(freed));
    keep(malloc(3001));
    for (const size_t size : {90, 50'000}) {
        void* before = malloc(100);
        mi_hook_block(before, mi_hook_type("Resized", MI_HOOK_DATA), 100);
        mi_hook_edge(owner, "resized", size, before, MI_HOOK_REF);
        keep(realloc(before, size));
    }
    forget_pointers();
    hold();
}

}  // namespace

int main(int /*count*/, char** words) {
    return run_scenario(words,
                        {SCENARIO(in_memory), SCENARIO(at_starts), SCENARIO(freeing), SCENARIO(skipping),
                         SCENARIO(managed), SCENARIO(reusing), SCENARIO(beside_read_pages)});
}
