// Makes another process's memory appear in this one at the same addresses, so that the scan can read it like
// its own. At first the addresses are only reserved. The first read of each 256 KiB "part" faults, and the
// SIGSEGV handler fetches that part and drops the oldest one. So a heap of any size takes a few megabytes.
#pragma once

#include "outside/replica/peek_cache.h"
#include "outside/replica/subject.h"
#include "system/file.h"
#include "system/lock.h"
#include "system/workers.h"

namespace mi::replica {

// A process can have only one Replica. It unmaps the process's original stack, and exits with the status
// `collided` if any other mapping is in its way.
class Replica final : public scan::Memory {
public:
    explicit Replica(const Subject& subject);

    void read_page_states(const Area& area, Range pages, scan::PageState* states) const override {
        source_.read_page_states(area, pages, states);
    }
    std::optional<uint64_t> zero_page_bytes(const Area& area, Range pages) const override {
        return source_.zero_page_bytes(area, pages);
    }
    const char* peek(Range range) const override;

    bool is_readable(uintptr_t address) const;

private:
    static constexpr uintptr_t part_size = 256 << 10;
    static constexpr size_t slot_count = 2 * system::most_workers;

    struct Slot {
        std::atomic<uintptr_t> part{0};
        std::atomic<bool> is_filling{false};
    };
    struct Reserved {
        Range range;
    };

    static void on_fault(int signal, siginfo_t* info, void* context);
    void reserve();
    std::span<const Area> areas_in(Range range) const;
    void fill(Range pages, char* bytes) const;
    void fetch_for_good(uintptr_t part);
    void fetch_into_slot(uintptr_t part);
    bool is_in_slot(uintptr_t address) const;

    const PageSource& source_;
    system::ScratchVector<Reserved> reserved_;
    system::Lock lock_;
    system::File slots_file_;
    char* slot_bytes_ = nullptr;
    Slot slots_[slot_count];
    size_t next_slot_ = 0;
    system::PerWorker<PeekCache> caches_;
};

}  // namespace mi::replica
