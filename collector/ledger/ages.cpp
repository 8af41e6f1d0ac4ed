#include "ledger/ages.h"

#include <ctime>

#include "format/schema.h"
#include "system/regions.h"

namespace mi::ledger::ages {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

struct Tables {
    std::atomic<uint64_t> beginnings[format::birth_modulus];
    Moment moments[format::most_moments];
};
Tables* tables = nullptr;
uint64_t origin = 0, copied_at = 0;
constinit std::atomic<uint64_t> next_tick{tick_length(0)};
constinit std::atomic<uint32_t> last_moment{0};

// The coarse clock is read without a system call, and without the instruction that strict seccomp forbids.
uint64_t clock_ms() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
}

// A child may be in a time namespace whose clock is behind.
uint64_t now() { return tables != nullptr ? std::max(clock_ms(), origin) - origin : 0; }

void begin_epoch(uint64_t time) {
    const uint32_t number = ++epoch;
    if (tables != nullptr && number < format::birth_modulus) tables->beginnings[number].store(time, relaxed);
}

void begin_moment(uint64_t time) {
    const uint32_t last = last_moment.load(relaxed);
    if (last + 1 >= format::most_moments) return;
    const uint64_t size = tables->moments[last].last.load(relaxed);
    Moment& moment = tables->moments[last + 1];
    moment.time.store(time, relaxed);
    moment.highest.store(size, relaxed);
    moment.last.store(size, relaxed);
    last_moment.store(last + 1, std::memory_order_release);
}

}  // namespace

void start() {
    origin = clock_ms();
    tables = static_cast<Tables*>(system::map_table(sizeof(Tables)));
}

uint64_t look() {
    const uint64_t time = now();
    uint64_t due = next_tick.load(relaxed);
    if (time >= due && next_tick.compare_exchange_strong(due, time + tick_length(time))) {
        begin_epoch(time);
        begin_moment(time);
    }
    return time;
}

// Of two threads that race, either size will do.
void note_size(uint64_t size) {
    if (tables == nullptr) return;
    Moment& moment = tables->moments[last_moment.load(std::memory_order_acquire)];
    moment.last.store(size, relaxed);
    if (size > moment.highest.load(relaxed)) moment.highest.store(size, relaxed);
}

void before_copy() { copied_at = now(); }

void after_copy() { begin_epoch(copied_at); }

std::span<const Moment> moments() {
    return tables != nullptr ? std::span(tables->moments, last_moment + 1) : std::span<Moment>();
}

std::span<const std::atomic<uint64_t>> beginnings() {
    if (tables == nullptr || epoch >= format::birth_modulus) return {};
    return {tables->beginnings, epoch + 1};
}

uint64_t time_of_copy() { return copied_at; }

}  // namespace mi::ledger::ages
