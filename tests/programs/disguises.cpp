// Heaps in which pointers are not plain words, and one in which data only looks like such pointers.
#include <random>

#include "host.h"

struct [[gnu::packed]] Record {
    char kind;
    void* value;
};

Record* g_records;
uint64_t *g_counted, *g_shifted, *g_boxed, g_head;
std::vector<void*> g_noise;

namespace {

uint64_t with_tag(void* block, uint64_t tag) { return reinterpret_cast<uintptr_t>(block) | tag << 47; }

// The records fill several slices of the scan.
void disguised() {
    std::thread([] {
        constexpr size_t count = 200'000;
        std::mt19937_64 random(1);
        g_records = static_cast<Record*>(calloc(count, sizeof(Record)));
        for (size_t index = 0; index < count; index++) g_records[index] = {'r', malloc(10)};
        g_counted = static_cast<uint64_t*>(calloc(1000, sizeof(uint64_t)));
        for (size_t index = 0; index < 1000; index++)
            g_counted[index] = with_tag(malloc(20), 2 * index + 2) | index % 4;
        g_shifted = static_cast<uint64_t*>(calloc(1000, sizeof(uint64_t)));
        for (size_t index = 0; index < 1000; index++)
            g_shifted[index] = with_tag(malloc(24), 0) << 16 | index % 3;
        // Mostly numbers.
        g_boxed = static_cast<uint64_t*>(calloc(count, sizeof(uint64_t)));
        for (size_t index = 0; index < count; index++)
            g_boxed[index] = index % 1000 == 0 ? with_tag(malloc(30), 0x1fff5) : random() >> 1;
        for (uint64_t tag = 1; tag <= 100; tag++) {
            auto* node = static_cast<uint64_t*>(calloc(5, sizeof(uint64_t)));
            node[1] = g_head;
            g_head = with_tag(node, tag * 1234);
        }
    }).join();
    hold();
}

NOINLINE void* random_block(size_t size) {
    static uint64_t state = 88172645463325252;
    auto* words = static_cast<uint64_t*>(malloc(size));
    for (size_t index = 0; index < size / sizeof *words; index++) {
        state ^= state << 13;
        state ^= state >> 7;
        words[index] = state ^= state << 17;
    }
    return words;
}

// Two gigabytes, in large blocks and small ones.
void noise() {
    g_noise.reserve(300'000);
    for (int index = 0; index < 16; index++) g_noise.push_back(random_block(64 << 20));
    for (int index = 0; index < 1 << 18; index++) g_noise.push_back(random_block(4088));
    hold();
}

}  // namespace

int main(int /*count*/, char** words) { return run_scenario(words, {SCENARIO(disguised), SCENARIO(noise)}); }
