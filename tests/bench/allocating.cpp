// allocating one|two|across: prints the CPU nanoseconds that a malloc and its free take.
//
//   one, two   each thread replaces blocks of mixed sizes in a table of its own
//   across     one thread allocates, and another frees
#include <semaphore.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string_view>
#include <thread>

namespace {

constexpr unsigned blocks_per_thread = 1 << 23;
using Table = std::array<void*, 4096>;

unsigned next_random(unsigned& state) { return state = state * 1664525 + 1013904223; }

void* new_block(unsigned random) {
    void* block = malloc(16 + (random >> 8) % 240);
    *static_cast<volatile char*>(block) = 1;
    return block;
}

void replace_blocks() {
    Table table{};
    for (unsigned count = 0, state = 1; count < blocks_per_thread; count++) {
        const unsigned random = next_random(state);
        void*& block = table[(random >> 20) % table.size()];
        free(block);
        block = new_block(random);
    }
    for (void* block : table) free(block);
}

// Whole tables change hands, so that the handing over costs little.
void free_across_threads() {
    static std::array<Table, 8> tables;
    constexpr unsigned rounds = blocks_per_thread / Table().size();
    static sem_t empty, full;
    sem_init(&empty, 0, tables.size());
    sem_init(&full, 0, 0);
    const std::jthread consumer([] {
        for (unsigned round = 0; round < rounds; round++) {
            sem_wait(&full);
            for (void* block : tables[round % tables.size()]) free(block);
            sem_post(&empty);
        }
    });
    for (unsigned round = 0, state = 1; round < rounds; round++) {
        sem_wait(&empty);
        for (void*& block : tables[round % tables.size()]) block = new_block(next_random(state));
        sem_post(&full);
    }
}

}  // namespace

int main(int count, char** arguments) {
    const std::string_view mode = count == 2 ? arguments[1] : "";
    if (mode == "one") {
        // On a thread as well: allocators take short cuts in a process that has never had one.
        const std::jthread only(replace_blocks);
    } else if (mode == "two") {
        const std::jthread first(replace_blocks), second(replace_blocks);
    } else if (mode == "across") {
        free_across_threads();
    } else {
        fputs("usage: allocating one|two|across\n", stderr);
        return 2;
    }
    const double blocks = (mode == "two" ? 2.0 : 1.0) * blocks_per_thread;
    printf("%.1f\n", 1e9 * static_cast<double>(clock()) / CLOCKS_PER_SEC / blocks);
}
