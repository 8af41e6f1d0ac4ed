// Each answer as text for people.
#pragma once

#include "process/store.h"
#include "queries/answers.h"
#include "render/page.h"

namespace mi {

struct Context {
    std::string file;
    std::vector<std::string> options;  // those that a follow-up command needs too
    Caveats caveats;
    bool one_screen = true;  // false if the user chose the number of rows
    bool lists_all_roots = false;
};

void write_text(const Summary& summary, const Context& context, Page& page);
void write_text(const TopHolders& top, const Context& context, Page& page);
void write_text(const Top& top, const Context& context, Page& page);
void write_text(const Tree& tree, const Context& context, Page& page);
void write_text(const Size& size, const Context& context, Page& page);
void write_text(const Why& why, const Context& context, Page& page);
void write_text(const Shown& shown, const Context& context, Page& page);
void write_text(const Cycles& cycles, const Context& context, Page& page);
void write_text(const Leaks& leaks, const Context& context, Page& page);
void write_text(const Waste& waste, const Context& context, Page& page);
void write_text(const Layout& layout, const Context& context, Page& page);
void write_text(const Tiers& tiers, const Context& context, Page& page);
void write_text(const Past& past, const Context& context, Page& page);
void write_text(const Diff& diff, const Context& context, Page& page);
void write_text(const Check& check, const Context& context, Page& page);
void write_text(const Listing& listing, Page& page);
void write_text(const Pruned& pruned, Page& page);

void write_caveats(const Caveats& caveats, Page& page);
void write_privacy(const Caveats& caveats, Page& page);
void write_suppressed(const std::vector<Suppressed>& rows, Page& page);

}  // namespace mi
