// Built twice, with different values of MAKE, so that two plugins have other names at the same offsets.
#include <cstdlib>
#include <stdexcept>

namespace {
thread_local void* t_plugin_slot[4];
}

extern "C" {

void* MAKE(size_t size) {
    void* block = malloc(size);
    asm volatile("" : "+r"(block) : : "memory");
    return block;
}

void plugin_free(void* block) { free(block); }
void* plugin_realloc(void* block, size_t size) { return realloc(block, size); }
void** plugin_slot() { return &t_plugin_slot[2]; }

bool plugin_throws_and_catches() {
    try {
        throw std::length_error("thrown in a plugin");
    } catch (const std::logic_error&) {
        return true;
    }
}

bool plugin_sees_bad_alloc(size_t size) {
    try {
        operator delete(operator new(size));
        return false;
    } catch (const std::bad_alloc&) {
        return operator new(size, std::nothrow) == nullptr;
    }
}

}  // extern "C"
