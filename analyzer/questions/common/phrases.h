// Wording that several answers share.
#pragma once

#include "questions/common/caveats.h"
#include "questions/common/composition.h"
#include "questions/common/screen.h"
#include "questions/common/stack_borrows.h"

namespace mi {

// What an answer's text needs to know about the command that asked for it.
struct Context {
    std::string file;
    std::vector<std::string> options;  // those that a follow-up command needs too
    Caveats caveats;
    bool one_screen = true;  // false if the user chose the number of rows
    bool lists_all_roots = false;
};

std::string percent(uint64_t part, uint64_t whole);
std::string bytes_or_blank(uint64_t bytes);
std::string address_or_blank(std::optional<uint64_t> address);
std::string objects_and_bytes(Amount amount);  // 3 objects, 1.5 KiB
std::string local_time(int64_t seconds);

// "Account.last_receipt" or "g_rows[…]"; without a type, "block from main (app.c:7) [+24]".
std::string with_place(const std::string& name, const std::string& via, bool via_is_field);

// The largest parts that fit in `width`: "80% Account, 12% block from main (app.c:7)".
std::string composition_phrase(const std::vector<Part>& contents, size_t width);

void write_rows_left_out(uint64_t listed, uint64_t all, Screen& screen);
void write_stack_borrows(const std::vector<StackBorrow>& borrows, Screen& screen);
void write_caveats(const Caveats& caveats, Screen& screen);
void write_privacy(const Caveats& caveats, Screen& screen);

// The width that is left for a table's last column.
size_t room_beside(size_t figures_width, const Screen& screen);
// Adds a row such as "closed by Cart.session", indented by `figures` empty cells.
void add_closing_fields(const std::vector<std::string>& fields, size_t figures, std::vector<Row>& rows);

// Suggests `mi COMMAND FILE ARGUMENTS...`.
void suggest(const std::string& command, const std::vector<std::string>& arguments, const Context& context,
             Screen& screen);

}  // namespace mi
