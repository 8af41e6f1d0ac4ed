// Uses tcmalloc's functions, and with WITH_HOOKS its hooks too. It keeps 3,000 bytes and leaks 700.
#include <gperftools/malloc_extension.h>
#include <gperftools/malloc_extension_c.h>
#include <gperftools/malloc_hook.h>
#include <gperftools/tcmalloc.h>

#include "host.h"

void* g_kept[3];

namespace {

size_t allocated_bytes() {
    size_t bytes = 0;
    REQUIRE(MallocExtension::instance()->GetNumericProperty("generic.current_allocated_bytes", &bytes));
    return bytes;
}

NOINLINE void mix_blocks() {
    MallocExtension& extension = *MallocExtension::instance();
    char* text = strdup("order");
    REQUIRE(extension.GetOwnership(text) == MallocExtension::kOwned);
    REQUIRE(extension.GetOwnership(&g_kept) == MallocExtension::kNotOwned);
    REQUIRE(extension.GetAllocatedSize(text) >= 6 && MallocExtension_GetAllocatedSize(text) >= 6);
    const size_t before = allocated_bytes();
    text = static_cast<char*>(tc_realloc(text, 1 << 20));
    REQUIRE(strcmp(text, "order") == 0 && tc_malloc_size(text) >= 1 << 20);
    REQUIRE(allocated_bytes() >= before + 1000000);
    tc_free(text);
    REQUIRE(allocated_bytes() < before + 100000);
    tc_delete(keep(new int));
    free(tc_malloc(10));
    extension.MarkThreadIdle();
    extension.ReleaseFreeMemory();
    char report[4096];
    extension.GetStats(report, sizeof report);
    REQUIRE(strstr(report, "MALLOC") != nullptr);
}

NOINLINE void lose_blocks() {
    keep(tc_malloc(300));
    keep(tc_newarray_nothrow(400, std::nothrow));
}

}  // namespace

int main() {
#ifdef WITH_HOOKS
    static size_t last_size = 0;
    REQUIRE(MallocHook::AddNewHook([](const void* /*block*/, size_t size) { last_size = size; }));
    free(keep(malloc(1234)));
    REQUIRE(last_size == 1234);
#endif
    mix_blocks();
    g_kept[0] = tc_calloc(10, 100);
    g_kept[1] = tc_new(1000);
    g_kept[2] = tc_memalign(256, 1000);
    lose_blocks();
    forget_pointers();
    hold();
    say("ok");
}
