// Keeps a snapshot from running the program out of memory. The copy needs tables of its own, and each page
// that the program writes meanwhile is duplicated. An OOM kill may take a whole container, so none may happen
// at all.
#pragma once

#include <optional>

#include "freeze/frozen_process.h"
#include "system/headroom.h"
#include "system/message.h"

namespace mi::control {

// Each reason_* function returns a message if the reason applies, and nothing otherwise.
class MemoryBudget {
public:
    using Reason = std::optional<system::Message>;

    // `status` is the text of /proc/PID/status.
    MemoryBudget(std::string_view status, size_t threads);
    explicit MemoryBudget(const freeze::FrozenProcess& process)
        : MemoryBudget(process.status, process.threads.size()) {}

    Reason reason_not_to_copy(const system::Headroom& room) const;
    // For the copy, before it builds its tables.
    Reason reason_not_to_scan(const system::Headroom& room) const;
    // Applies if the running program could use up the free memory before the copy would notice.
    Reason reason_to_keep_stopped(const system::Headroom& room) const;
    Reason reason_to_give_up(const system::Headroom& room) const;

    // How long the watcher can sleep without the free memory running out.
    int64_t time_to_next_look(const system::Headroom& room) const;

    // The free memory and address space that a snapshot of so many blocks needs. With less, it would be
    // refused or fail.
    uint64_t bytes_for_snapshot(const system::Headroom& room, uint64_t blocks) const;
    static uint64_t address_space_for_snapshot(uint64_t blocks);

    // How much of the program's mapped files the copy may keep in its own memory.
    static uint64_t bytes_for_files(const system::Headroom& room);

private:
    uint64_t page_tables_, writable_;
    uint64_t processors_;  // on which the program can write
};

}  // namespace mi::control
