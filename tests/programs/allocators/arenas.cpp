// jemalloc's arenas, made and destroyed by the program.
#include <jemalloc/jemalloc.h>
#include <sys/mman.h>

#include "host.h"

constexpr size_t pool_size = 64 << 20;
alignas(4096) char g_static_pool[pool_size];
char* g_pool;
void* g_kept;

namespace {

extent_hooks_t hooks;
size_t pool_used = 0;

void* take_from_pool(extent_hooks_t* self, void* at, size_t size, size_t alignment, bool* zero, bool* commit,
                     unsigned /*arena*/) {
    REQUIRE(self == &hooks);
    const size_t start = pool_used + (-reinterpret_cast<uintptr_t>(g_pool + pool_used) & (alignment - 1));
    if (at != nullptr || start + size > pool_size) return nullptr;
    pool_used = start + size;
    *zero = *commit = true;
    return g_pool + start;
}

unsigned create_arena(extent_hooks_t* its_hooks) {
    unsigned arena = 0;
    size_t size = sizeof arena;
    REQUIRE(mallctl("arenas.create", &arena, &size, its_hooks != nullptr ? &its_hooks : nullptr,
                    its_hooks != nullptr ? sizeof(void*) : 0) == 0);
    return arena;
}

int control(unsigned arena, const char* what, void* old_value = nullptr, size_t* old_size = nullptr) {
    return mallctl(("arena." + std::to_string(arena) + "." + what).c_str(), old_value, old_size, nullptr, 0);
}

// Each second block points at the next.
NOINLINE void lose_blocks(unsigned arena) {
    const int flags = MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE;
    for (int pair = 0; pair < 50; pair++)
        *keep(static_cast<void**>(mallocx(100, flags))) = mallocx(100, flags);
}

void destroyed() {
    const unsigned arena = create_arena(nullptr);
    lose_blocks(arena);
    REQUIRE(control(arena, "destroy") == 0);
    forget_pointers();
    hold();
}

// jemalloc keeps an arena that a thread uses, so its blocks may still be freed.
void not_destroyed() {
    unsigned arena = create_arena(nullptr);
    REQUIRE(mallctl("thread.arena", nullptr, nullptr, &arena, sizeof arena) == 0);
    g_kept = mallocx(100, MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE);
    REQUIRE(control(arena, "destroy") == EFAULT);
    hold();
    free(g_kept);
}

// Leaks 10,000 bytes.
void use_pool(void* pool) {
    g_pool = static_cast<char*>(pool);
    hooks.alloc = take_from_pool;
    hooks.split = [](extent_hooks_t*, void*, size_t, size_t, size_t, bool, unsigned) { return false; };
    const unsigned arena = create_arena(&hooks);
    extent_hooks_t* current = nullptr;
    size_t size = sizeof(void*);
    REQUIRE(control(arena, "extent_hooks", &current, &size) == 0 && current == &hooks);
    g_kept = mallocx(100, MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE);
    lose_blocks(arena);
    forget_pointers();
    hold();
    REQUIRE(control(arena, "destroy") == 0);
}

void mapped_pool() {
    use_pool(mmap(nullptr, pool_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}
void static_pool() { use_pool(g_static_pool); }

void allocated_pool() {
    char* block = static_cast<char*>(calloc(1, pool_size + 16384));
    use_pool(block + 8192);
    free(block);
}

}  // namespace

int main(int /*count*/, char** words) {
    return run_scenario(words, {SCENARIO(destroyed), SCENARIO(not_destroyed), SCENARIO(mapped_pool),
                                SCENARIO(static_pool), SCENARIO(allocated_pool)});
}
