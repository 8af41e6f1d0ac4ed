#include "support/text.h"
#include <fmt/core.h>
#include "questions/common/phrases.h"
#include "questions/size/size.h"

namespace mi {
namespace {

using Kind = Column::Kind;

void write_sharing(const Size& size, Screen& screen) {
    if (size.deep.size > size.retained.size) {
        std::vector<std::string> keepers = size.other_roots;
        if (size.other_root_count > keepers.size()) {
            keepers.push_back(counted(size.other_root_count - keepers.size(), "more root"));
        }
        screen.gap();
        screen.prose(fmt::format("{} of what it reaches would stay, as that is also reached from {}.",
                                 human_bytes(size.deep.size - size.retained.size),
                                 keepers.empty() ? "other leaked objects" : joined(keepers, ", ")));
    }
    if (size.perhaps_retained.size > 0) {
        screen.prose(
            fmt::format("But {} of that may be freed too. Its other holders are not seen to own it, and may "
                        "be borrows or old pointers.",
                        human_bytes(size.perhaps_retained.size)));
    }
    write_stack_borrows(size.stack_borrows, screen);
}

}  // namespace

void write_text(const Size& size, const Context& context, Screen& screen) {
    const auto row = [](const char* name, Amount amount, uint64_t mapped, const char* meaning) {
        return Row{
            {name, human_bytes(amount.size), with_commas(amount.count), bytes_or_blank(mapped), meaning}};
    };
    screen.table(
        {{"", Kind::text}, {"Size"}, {"Objects"}, {"Mapped"}, {"", Kind::name}},
        {row("Shallow", size.shallow, 0,
             size.roots > 0 ? "the selected objects; a root is not one" : "the selected objects"),
         row("Deep", size.deep, size.mapped_deep, "all that the selection reaches"),
         row("Retained", size.retained, size.mapped_retained, "what dropping the selection would free")});
    if (size.used < size.shallow.size) {
        screen.gap();
        screen.prose(fmt::format("The selected objects use {} of their size.", human_bytes(size.used)));
    }
    if (size.leaked.count > 0) {
        screen.gap();
        screen.prose(fmt::format("{} among the selected: {}.",
                                 context.caveats.leaks_certain ? "Leaked" : "Possibly leaked",
                                 objects_and_bytes(size.leaked)));
    }
    if (size.only_borrows) {
        screen.gap();
        screen.prose(
            "Its pointers count only as borrows of what others own. `mi show` gives the reasons, and with "
            "--every-edge they count.");
    }
    write_sharing(size, screen);
}

}  // namespace mi
