// Wording that several answers share.
#pragma once

#include "render/text.h"

namespace mi {

std::string percent(uint64_t part, uint64_t whole);
std::string bytes_or_blank(uint64_t bytes);
std::string address_or_blank(std::optional<uint64_t> address);
std::string objects_and_bytes(Amount amount);  // 3 objects, 1.5 KiB
std::string local_time(int64_t seconds);

// The largest parts that fit in `width`: "80% Account, 12% block from main (app.c:7)".
std::string contents_phrase(const std::vector<Part>& contents, size_t width);

void write_rows_left_out(uint64_t listed, uint64_t all, Page& page);
void write_stack_borrows(const std::vector<StackBorrow>& borrows, Page& page);
void write_sharing(const Size& size, Page& page);

// Suggests `mi COMMAND FILE ARGUMENTS...`.
void suggest(const std::string& command, const std::vector<std::string>& arguments, const Context& context,
             Page& page);

}  // namespace mi
