// A table of numbered records that never move, with a sharded hash index.
//
// A snapshot may stop a thread anywhere in this code. So the copy never uses the index, and reads only the
// records. Each record has one word that marks it as valid, which is set last and cleared first. A Record
// must have `uint32_t next` and `hash()`.
#pragma once

#include <span>
#include <utility>

#include "declared/misuse.h"
#include "declared/quick_lock.h"
#include "system/chunked_table.h"

namespace mi::declared {

constexpr uint64_t scattered(uint64_t value) { return value * 0x9e3779b97f4a7c15 >> 26; }

// Records go to a shard this many at a time.
constexpr uint32_t batch = 64;

template <class Record>
class Table {
public:
    static constexpr uint32_t capacity = 1U << 30;

    // Every function but lock and unlock needs the lock.
    class alignas(64) Shard : public QuickLock {
        friend Table;
        uint32_t* buckets_ = nullptr;
        uint32_t bucket_count_ = 0;
        uint32_t size_ = 0;
        uint32_t first_free_ = 0;
    };

    Shard& shard(uint64_t selector) { return shards_[scattered(selector) >> 32]; }
    std::span<Shard> shards() { return shards_; }

    // Numbers count from 1, and are below this.
    uint32_t end() const { return std::min(batches_.load() + 1, capacity / batch) * batch; }
    bool has(uint32_t number) const { return records_.has(number); }
    Record& operator[](uint32_t number) const { return records_[number]; }

    // The record of that hash which `matches`, or 0.
    template <class Matches>
    uint32_t find(const Shard& shard, uint64_t hash, Matches matches) const {
        uint32_t number = shard.size_ == 0 ? 0 : bucket(shard, hash);
        while (number != 0 && !matches(records_[number])) number = records_[number].next;
        return number;
    }

    // Returns a free record, or 0 if there is no memory. It is not in the index yet, and still has its old
    // contents.
    uint32_t take(Shard& shard) {
        if (!make_room(shard) || (shard.first_free_ == 0 && !add_batch(shard))) {
            count(Misuse::no_room);
            return 0;
        }
        return std::exchange(shard.first_free_, records_[shard.first_free_].next);
    }
    void give_back(Shard& shard, uint32_t number) {
        records_[number].next = std::exchange(shard.first_free_, number);
    }

    // False if link() cannot be used. A full index that cannot grow only gets slower.
    bool make_room(Shard& shard) {
        if (shard.size_ >= shard.bucket_count_) [[unlikely]]
            grow(shard);
        return shard.buckets_ != nullptr;
    }
    void link(Shard& shard, uint32_t number, uint64_t hash) {
        records_[number].next = std::exchange(bucket(shard, hash), number);
        shard.size_++;
    }
    void unlink(Shard& shard, uint32_t number) {
        uint32_t* link = &bucket(shard, records_[number].hash());
        while (*link != number) link = &records_[*link].next;
        *link = records_[number].next;
        shard.size_--;
    }

private:
    static uint32_t& bucket(const Shard& shard, uint64_t hash) {
        return shard.buckets_[hash & (shard.bucket_count_ - 1)];
    }

    [[gnu::noinline]] bool add_batch(Shard& shard) {
        if (end() == capacity) return false;
        const uint32_t first = (batches_.fetch_add(1) + 1) * batch;
        if (records_.provide(first) == nullptr) return false;
        for (uint32_t number = first + batch; number-- > first;) give_back(shard, number);
        return true;
    }

    [[gnu::noinline]] void grow(Shard& shard) {
        const std::span old(shard.buckets_, shard.bucket_count_);
        const size_t bytes = std::max(2 * old.size_bytes(), system::page_size);
        auto* buckets = static_cast<uint32_t*>(system::map_table(bytes));
        if (buckets == nullptr) return;
        shard.buckets_ = buckets;
        shard.bucket_count_ = bytes / sizeof *buckets;
        shard.size_ = 0;
        for (uint32_t number : old) {
            while (number != 0) {
                const uint32_t moved = std::exchange(number, records_[number].next);
                link(shard, moved, records_[moved].hash());
            }
        }
        if (!old.empty()) system::unmap_table(old.data(), old.size_bytes());
    }

    Shard shards_[64];
    system::ChunkedTable<Record, capacity, 1 << 16> records_;
    std::atomic<uint32_t> batches_{0};
};

}  // namespace mi::declared
