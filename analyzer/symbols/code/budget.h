// Bounds the work of reading machine code. It counts steps rather than time, so that the same questions
// always get the same answers. A step is about one instruction, decoded or followed. Arguments that are
// passed to code left unread count as lost: anything may happen to them.
#pragma once

#include <cstdint>

namespace mi::code {

class Budget {
public:
    bool is_late() const { return spent_ >= for_all; }
    // Once all questions together have taken many steps, each gets only enough for a small function.
    void start_question() { limit_ = spent_ + (is_late() ? for_each_late : for_each); }
    void spend(uint64_t steps) { spent_ += steps; }
    uint64_t spent() const { return spent_; }
    bool is_exhausted() const { return spent_ > limit_; }

private:
    static constexpr uint64_t for_all = 15'000'000;
    static constexpr uint64_t for_each = 3'000'000;
    static constexpr uint64_t for_each_late = 2000;

    uint64_t spent_ = 0;
    uint64_t limit_ = for_each;
};

}  // namespace mi::code
