// A heap that the copy cuts into many work units, with something of each kind across the cuts.
#include <sys/mman.h>

#include <memory>
#include <random>

#include "host.h"

struct Part {
    virtual ~Part() = default;
    Part* other = nullptr;
    char* inside_other = nullptr;
    uint64_t value = 0;
};
template <int Number>
struct Numbered : Part {};

std::vector<std::unique_ptr<Part>> g_parts;
// With a word of padding, strings come to lie across the borders of pages in every way.
struct Padded {
    std::string text;
    uint64_t padding;
};
std::vector<Padded> g_texts;
void** g_late_pointer;
void** g_protected;

namespace {

constexpr size_t part_count = 200'000, text_count = 100'000, mebibyte = 1 << 20;

NOINLINE void add_parts() {
    std::mt19937 random(1);
    g_parts.reserve(part_count);
    for (size_t index = 0; index < part_count; index++) {
        g_parts.emplace_back(index < part_count / 4 ? static_cast<Part*>(new Numbered<1>) : new Numbered<2>);
    }
    for (const auto& part : g_parts) {
        part->value = random() % 1000;
        if (random() % 2 == 0) continue;
        part->other = g_parts[random() % part_count].get();
        part->inside_other = reinterpret_cast<char*>(part->other) + random() % sizeof(Part);
    }
}

// Each text is there twice.
NOINLINE void add_texts() {
    g_texts.resize(text_count);
    for (size_t index = 0; index < text_count; index++) {
        g_texts[index].text.reserve(70);
        g_texts[index].text.append("worth sharing " + std::to_string(text_count + index % (text_count / 2)));
    }
}

NOINLINE void add_large_objects() {
    constexpr size_t words = 8 * mebibyte / sizeof(void*);
    g_late_pointer = static_cast<void**>(memset(keep(new void*[words]), 1, 8 * mebibyte));
    g_late_pointer[words - 1] = malloc(1001);

    g_protected = static_cast<void**>(
        mmap(nullptr, 8 * mebibyte, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    for (size_t index = 0; index < words; index += words / 1024) g_protected[index] = malloc(1002);
    REQUIRE(mprotect(g_protected, 8 * mebibyte, PROT_NONE) == 0);
}

void mixed() {
    add_parts();
    add_texts();
    add_large_objects();
    forget_pointers();
    hold();
}

}  // namespace

int main(int /*count*/, char** words) { return run_scenario(words, {SCENARIO(mixed)}); }
