#include "control/memory_budget.h"

#include "ledger/live_map.h"
#include "system/allowance.h"
#include "system/proc_maps.h"
#include "system/workers.h"

namespace mi::control {
namespace {

using system::Headroom;
using system::Message;

constexpr uint64_t mebibyte = 1 << 20;

// An upper bound: one processor copies pages on write at about half this rate.
constexpr uint64_t bytes_per_millisecond = 3 * mebibyte;
// For the copy to wake up and see the shortage, and for the threads to stop.
constexpr uint64_t reaction_ms = 40;

constexpr uint64_t table_bytes_per_block = 44, bytes_per_worker = 3 * mebibyte;

// This much is always left alone.
uint64_t reserve_of(const Headroom& room) {
    return std::clamp(room.limit / 100, 2 * mebibyte, 64 * mebibyte);
}

Message shortage(const Headroom& room, std::string_view needs, uint64_t bytes) {
    return Message(room.is_of_cgroup ? "the cgroup has " : "the machine has ", room.free / mebibyte,
                   " of its ", room.limit / mebibyte, " MiB of memory left, and ", needs, " ",
                   (bytes + mebibyte - 1) / mebibyte, " MiB");
}

MemoryBudget::Reason unless_it_fits(const Headroom& room, std::string_view needs, uint64_t bytes) {
    const uint64_t with_reserve = bytes + reserve_of(room);
    return room.free < with_reserve ? std::optional(shortage(room, needs, with_reserve)) : std::nullopt;
}

uint64_t count_blocks() {
    uint64_t count = 0;
    ledger::live_map.for_each_leaf([&count](const ledger::Leaf& leaf, uintptr_t first) {
        for (uintptr_t page = first; page < first + ledger::Leaf::span; page += system::page_size)
            leaf.for_each_in_page(page, [&count](uintptr_t /*block*/) { count++; });
    });
    return count;
}

}  // namespace

MemoryBudget::MemoryBudget(std::string_view status, size_t threads)
    : page_tables_(system::status_bytes(status, "VmPTE")),
      writable_(system::status_bytes(status, "RssAnon")),
      processors_(std::clamp<uint64_t>(threads, 1, system::processors_in_affinity_mask())) {}

MemoryBudget::Reason MemoryBudget::reason_not_to_copy(const Headroom& room) const {
    return unless_it_fits(room, "a copy of the process needs", page_tables_ + bytes_per_worker);
}

MemoryBudget::Reason MemoryBudget::reason_not_to_scan(const Headroom& room) const {
    const auto check = [&room](uint64_t blocks) {
        return unless_it_fits(room, "the scan needs",
                              blocks * table_bytes_per_block + system::allowed_workers() * bytes_per_worker);
    };
    // Counting is needless if even a heap of the smallest blocks would fit.
    return check(writable_ / ledger::granule) ? check(count_blocks()) : std::nullopt;
}

MemoryBudget::Reason MemoryBudget::reason_to_keep_stopped(const Headroom& room) const {
    const uint64_t before_reaction = std::min(writable_, processors_ * bytes_per_millisecond * reaction_ms);
    if (room.free >= before_reaction + 2 * reserve_of(room)) return std::nullopt;
    return shortage(room, "the pages that the program writes meanwhile could take", writable_);
}

MemoryBudget::Reason MemoryBudget::reason_to_give_up(const Headroom& room) const {
    return unless_it_fits(room, "the program must keep at least", 0);
}

int64_t MemoryBudget::time_to_next_look(const Headroom& room) const {
    const uint64_t rate = (processors_ + system::allowed_workers()) * bytes_per_millisecond;
    constexpr uint64_t longest_ms = 250;
    return static_cast<int64_t>(std::clamp<uint64_t>(room.free / rate / 8, 1, longest_ms)) *
           system::millisecond;
}

uint64_t MemoryBudget::bytes_for_snapshot(const Headroom& room, uint64_t blocks) const {
    const uint64_t workers = std::min<uint64_t>(system::processors_in_affinity_mask(), system::most_workers);
    return page_tables_ + blocks * table_bytes_per_block + workers * bytes_per_worker + reserve_of(room);
}

// Some tables are reserved for the worst case.
uint64_t MemoryBudget::address_space_for_snapshot(uint64_t blocks) {
    return 56 * mebibyte + blocks * table_bytes_per_block * 3 / 2;
}

uint64_t MemoryBudget::bytes_for_files(const Headroom& room) {
    return std::min(64 * mebibyte, room.free / 4);
}

}  // namespace mi::control
