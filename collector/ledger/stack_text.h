// A stack as text, for the last line of a program that is about to abort. It opens the modules' files.
#pragma once

#include "system/message.h"
#include "unwind/stack_table.h"

namespace mi::ledger {

class Hexadecimal {
public:
    explicit Hexadecimal(uintptr_t number)
        : end_(std::to_chars(text_ + 2, std::end(text_), number, 16).ptr) {}
    std::string_view view() const { return {text_, end_}; }

private:
    char text_[18] = "0x";
    const char* end_;
};

// Adds the innermost frames, as in "make_order (shop+0x11a9) < main (shop+0x1262)". addr2line takes those
// offsets.
void add_stack(system::Message& line, unwind::StackId stack);

}  // namespace mi::ledger
