/* A C program whose plugin brings the C++ runtime, into a local scope. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

int main(void) {
    if (dlopen("libstdc++.so.6", RTLD_NOW | RTLD_NOLOAD) || dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_NOLOAD))
        return 1;
    void* plugin = dlopen("libfirst_plugin.so", RTLD_NOW | RTLD_LOCAL);
    bool (*throws)(void) = (bool (*)(void))dlsym(plugin, "plugin_throws_and_catches");
    bool (*sees_bad_alloc)(size_t) = (bool (*)(size_t))dlsym(plugin, "plugin_sees_bad_alloc");
    if (!throws() || !sees_bad_alloc(SIZE_MAX / 8)) return 1;
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) {
    }
    puts("ok");
    return 0;
}
