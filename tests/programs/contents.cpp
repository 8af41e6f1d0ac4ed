// Blocks whose contents the tests know. Each case has a size of its own.
#include <sys/mman.h>

#include <cstdint>

#include "host.h"

std::vector<void*> g_blocks;
std::string g_text;
std::u16string g_utf16;
thread_local std::wstring t_wide;

char* filled(size_t size, char byte) {
    return static_cast<char*>(g_blocks.emplace_back(memset(malloc(size), byte, size)));
}

char* untouched(size_t size) { return static_cast<char*>(g_blocks.emplace_back(calloc(1, size))); }

NOINLINE void equal_blocks() {
    for (const char byte : {'a', 'a', 'a', 'b', 'b'}) filled(1001, byte);
    filled(1001, 'a')[1000] = 'z';
    filled(1002, 'a');
    for (int i = 0; i < 2; i++) filled(15, 'a');

    constexpr size_t large = (64 << 20) + 1;
    for (int i = 0; i < 2; i++) untouched(large)[5'000'000] = 1;
    filled(large, 0)[5'000'000] = 1;
    untouched(large)[5'000'000 + 4096] = 1;

    for (const char byte : {'x', 'y'}) {
        void* block = g_blocks.emplace_back(memset(valloc(20001), 0, 20001));
        REQUIRE(madvise(memset(block, byte, 4096), 4096, MADV_DONTFORK) == 0);
    }
    hold();
}

template <class String>
void shorten(String& text, size_t capacity, size_t length, char tail) {
    text.assign(capacity, tail);
    text.assign(length, 's');
    REQUIRE(keep(&text)->capacity() == capacity);
}

NOINLINE void strings() {
    shorten(g_text, 2000, 10, 'x');
    shorten(g_utf16, 2001, 20, 'x');
    shorten(t_wide, 2002, 30, 'x');
    std::string local;
    shorten(local, 2003, 0, 'x');
    std::vector<std::string> texts(5);
    shorten(texts[0], 2004, 2004, 'x');
    shorten(texts[1], 2005, 50, 'x');
    shorten(texts[2], 2005, 50, 'y');
    shorten(texts[3], 2005, 51, 'y');
    shorten(texts[4], 5'000'000, 70'000, 'x');

    // Shaped like strings, and different only past what would be the length.
    struct Table {
        char* slots;
        size_t count, mask;
    } tables[] = {{untouched(512), 1, 511}, {untouched(512), 1, 511}};
    keep(tables)[0].slots[100] = keep(tables)[1].slots[200] = 1;
    hold();
    keep(tables);
}

int main(int /*count*/, char** words) {
    return run_scenario(words, {SCENARIO(equal_blocks), SCENARIO(strings)});
}
