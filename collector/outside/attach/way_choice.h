// There are three ways to hold a process still for the scan. The first that is possible is taken:
//
//     fork    one of its threads forks a copy, and all go on at once
//     save    its memory is copied into mi-scan's, and then it goes on
//     hold    it stays stopped until the scan has ended
#pragma once

#include "control/memory_budget.h"
#include "outside/attach/events.h"
#include "outside/attach/filters.h"
#include "outside/attach/frozen_areas.h"

namespace mi::attach {

enum class Way : uint8_t { fork, save, hold };

class WayChoice {
public:
    // `name` is the process's, for messages.
    WayChoice(pid_t thread, std::string name, Events& events)
        : thread_(thread), name_(std::move(name)), events_(events) {}

    // If the stop will be noticeable, this tells the user, and leaves time to cancel a long one.
    Way choose(const FrozenAreas& areas, const Filters& filters);
    void rule_out_fork(std::string reason) { reason_not_to_fork_ = std::move(reason); }
    // Each page that the process writes is duplicated for as long as its copy lives.
    control::MemoryBudget::Reason lack_of_room_for_copy() const;

private:
    void announce(Way way, uint64_t milliseconds, const char* purpose);

    const pid_t thread_;
    const std::string name_;
    Events& events_;
    std::optional<control::MemoryBudget> budget_;
    std::string reason_not_to_fork_;
    std::optional<Way> announced_;
};

}  // namespace mi::attach
