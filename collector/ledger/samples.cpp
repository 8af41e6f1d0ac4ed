#include "ledger/samples.h"

#include <bit>

#include "format/schema.h"
#include "ledger/ages.h"
#include "ledger/heap_size.h"

namespace mi::ledger::samples {
namespace {

using unwind::stack_table;
using unwind::StackId;
using Counter = std::atomic<uint64_t>;
constexpr auto relaxed = std::memory_order_relaxed;

struct Sum {
    Counter count, bytes;

    void add(Weight weight) {
        count.fetch_add(weight.count, relaxed);
        bytes.fetch_add(weight.bytes, relaxed);
    }
    Weight read() const { return {count.load(relaxed), bytes.load(relaxed)}; }
};

// Checkpoints are fixed times, four for each doubling of the process's age: 4, 5, 6, 7, 8, 10, 12 ms and so
// on. The oldest of the last four, called "midway", lies a little after half of the process's life.
constexpr uint64_t kept_checkpoints = 4;

uint64_t last_checkpoint(uint64_t time) {
    const int shift = std::max(static_cast<int>(std::bit_width(time)) - 3, 0);
    return std::max<uint64_t>(4 * shift + (time >> shift), kept_checkpoints);
}
uint64_t midway_checkpoint() { return last_checkpoint(ages::time_of_copy()) + 1 - kept_checkpoints; }

struct Account {
    Counter samples;
    Sum all, short_lived, live;
    // `live` is saved here before its first change after a peak, so a new peak needs no work.
    Sum at_peak;
    Counter peak_number;
    // For each of the checkpoints up to the last free: the samples that were live then, and have been freed.
    Sum gone[kept_checkpoints];
    Counter checkpoint;
    StackId stack;

    void count_gone(uint64_t bytes, uint64_t birth, uint64_t now) {
        const uint64_t latest = last_checkpoint(now), outdated = latest - kept_checkpoints;
        if (uint64_t known = checkpoint.load(relaxed);
            known < latest && checkpoint.compare_exchange_strong(known, latest, relaxed)) {
            for (uint64_t each = std::max(known, outdated) + 1; each <= latest; each++)
                gone[each % kept_checkpoints].count = gone[each % kept_checkpoints].bytes = 0;
        }
        for (uint64_t each = std::max(last_checkpoint(birth), outdated) + 1; each <= latest; each++)
            gone[each % kept_checkpoints].add({1, bytes});
    }

    void change_live(Weight weight) {
        if (const uint64_t number = heap_size::peak_number();
            peak_number.exchange(number, relaxed) != number) {
            at_peak.count.store(live.count.load(relaxed), relaxed);
            at_peak.bytes.store(live.bytes.load(relaxed), relaxed);
        }
        live.add(weight);
    }
};

struct Sample {
    Weight weight;
    uint64_t time;
    Account* account;
};

// Once most_whole_sampled_stacks accounts are in use, new stacks share an account if their innermost frames
// are equal. When all accounts are in use, the rest go to account 0.
constexpr uint32_t account_count = format::most_sampled_stacks, index_size = 2 * account_count;
constexpr int shared_frames = 10;

// The live samples are kept in a hash table with several levels, and a block may lie in one bucket of each.
// Each level is twice as large as the one before, and is touched only when that one overflows.
constexpr uint32_t bucket_size = 8, first_level_buckets = 64, level_count = 7;
constexpr uint32_t sample_count = bucket_size * first_level_buckets * ((1 << level_count) - 1);

struct Tables {
    std::atomic<uintptr_t> blocks[sample_count];
    Sample samples[sample_count];
    std::atomic<uint16_t> index[index_size];
    Account accounts[account_count];
};
Tables* tables = nullptr;
constinit std::atomic<uint32_t> accounts_in_use{1}, levels_in_use{1};
alignas(64) constinit Counter all_bytes{0}, live_count{0};

uint64_t hash_of(uint64_t key) { return (key ^ key >> 21) * 0x9e3779b97f4a7c15; }

// Finds or opens the stack's account. Null if it has none and `limit` accounts are already in use.
Account* find_or_open(StackId stack, uint32_t limit) {
    uint32_t opened = 0;
    for (uint64_t at = hash_of(stack) >> 32;; at++) {
        std::atomic<uint16_t>& entry = tables->index[at % index_size];
        uint16_t present = entry.load(std::memory_order_acquire);
        if (present == 0 && opened == 0) {
            if (accounts_in_use.load(relaxed) >= limit || (opened = accounts_in_use++) >= account_count)
                return nullptr;
            tables->accounts[opened].stack = stack;
        }
        if (present == 0 && entry.compare_exchange_strong(present, opened)) return &tables->accounts[opened];
        if (tables->accounts[present].stack == stack) return &tables->accounts[present];
    }
}

// Returns a stack of only the innermost frames. They are stored as lasting frames, since an account is never
// closed.
StackId innermost_frames(StackId stack) {
    unwind::SiteId sites[shared_frames + 1];
    int count = 0;
    StackId outer = stack;
    for (; outer != unwind::no_stack && count < shared_frames; outer = stack_table.caller_of(outer))
        sites[count++] = stack_table.site_of(outer);
    stack = unwind::no_stack;
    if (outer != unwind::no_stack) sites[count++] = unwind::truncated_site;
    while (count > 0) {
        stack = stack_table.lasting.extend(stack, sites[--count], unwind::first_counted_stack);
        if (stack == unwind::no_stack) break;
    }
    return stack;
}

Account& account_of(StackId stack) {
    Account* account =
        unwind::is_counted(stack) ? nullptr : find_or_open(stack, format::most_whole_sampled_stacks);
    if (account == nullptr) account = find_or_open(innermost_frames(stack), account_count);
    return account != nullptr ? *account : tables->accounts[0];
}

// The first place in the block's buckets for which `takes` holds; sample_count if there is none.
template <class Takes>
uint32_t search(uintptr_t block, uint32_t levels, Takes takes) {
    uint64_t hash = block;
    for (uint32_t level = 0; level < levels; level++) {
        const uint32_t buckets = first_level_buckets << level;
        hash = hash_of(hash);
        const auto first =
            static_cast<uint32_t>(buckets - first_level_buckets + (hash >> 40) % buckets) * bucket_size;
        for (uint32_t place = first; place < first + bucket_size; place++) {
            if (takes(tables->blocks[place], level)) return place;
        }
    }
    return sample_count;
}

}  // namespace

void start() { tables = static_cast<Tables*>(system::map_table(sizeof(Tables))); }

bool add(uintptr_t block, StackId stack, Weight weight, uint64_t now) {
    if (tables == nullptr || stack == unwind::no_stack || stack >= unwind::overhead_stack) return false;
    Account& account = account_of(stack);
    account.samples.fetch_add(1, relaxed);
    account.all.add(weight);
    all_bytes.fetch_add(weight.bytes, relaxed);
    const uint32_t place = search(block, level_count, [block](std::atomic<uintptr_t>& entry, uint32_t level) {
        uintptr_t empty = 0;
        if (entry.load(relaxed) != 0 || !entry.compare_exchange_strong(empty, block)) return false;
        for (uint32_t levels = levels_in_use;
             levels <= level && !levels_in_use.compare_exchange_weak(levels, level + 1);) {
        }
        return true;
    });
    if (place == sample_count) return false;
    tables->samples[place] = {weight, now, &account};
    account.change_live(weight);
    live_count.fetch_add(weight.count, relaxed);
    return true;
}

void remove(uintptr_t block) {
    if (tables == nullptr) return;
    const uint32_t place =
        search(block, levels_in_use, [block](const std::atomic<uintptr_t>& entry, uint32_t /*level*/) {
            return entry.load(relaxed) == block;
        });
    if (place == sample_count) return;
    const auto [weight, time, account] = tables->samples[place];
    tables->blocks[place].store(0, std::memory_order_release);
    const uint64_t now = ages::look();
    account->change_live({0 - weight.count, 0 - weight.bytes});
    account->count_gone(weight.bytes, time, now);
    live_count.fetch_sub(weight.count, relaxed);
    if (now - time <= format::short_life_ms) account->short_lived.add(weight);
}

uint64_t allocated() { return all_bytes.load(relaxed); }

uint64_t live_blocks() { return live_count.load(relaxed) / Weight::one; }

uint64_t midway() {
    const uint64_t checkpoint = midway_checkpoint();
    return std::min(checkpoint < 8 ? checkpoint : (4 + checkpoint % 4) << (checkpoint / 4 - 1),
                    ages::time_of_copy());
}

uint32_t accounts_end() { return tables != nullptr ? std::min(accounts_in_use.load(), account_count) : 0; }

std::optional<format::SampledRecord> read_account(uint32_t number) {
    const Account& account = tables->accounts[number];
    const Weight all = account.all.read();
    if (all.count == 0) return std::nullopt;
    // A thread may have been stopped between two sums.
    const auto part = [all](const Sum& sum) {
        const Weight weight = sum.read();
        return format::Estimate{(std::min(weight.count, all.count) + Weight::one / 2) / Weight::one,
                                std::min(weight.bytes, all.bytes)};
    };
    const bool has_changed_since_peak = account.peak_number == heap_size::peak_number();
    const Weight gone = account.checkpoint >= midway_checkpoint()
                            ? account.gone[midway_checkpoint() % kept_checkpoints].read()
                            : Weight{};
    return format::SampledRecord{
        account.stack,      account.samples,
        part(account.all),  part(account.short_lived),
        part(account.live), part(has_changed_since_peak ? account.at_peak : account.live),
        gone.count,         std::min(gone.bytes, all.bytes)};
}

}  // namespace mi::ledger::samples
