// A program in two units, which the tests compile in each way that debug information is shipped.
#pragma once

#include <list>
#include <memory>
#include <vector>

struct Stamp;  // only the other unit defines it

namespace prose {
struct Page {
    long words[6];
};
}  // namespace prose

namespace music {
struct Page {
    long notes[6];
};
enum class Key : short { flat = -1, sharp = 1 };
}  // namespace music

template <class Kind>
struct Binder;  // the same

template <class... Marks>
struct Tagged {
    long number = 0;
};

template <unsigned long Count, bool Sorted, music::Key Tune, char Letter, template <class...> class Label>
struct Drawer {
    struct Slip {
        char* text = new char[Count];
        Slip() = default;
        Slip(const Slip&) = delete;
        ~Slip() { delete[] text; }
    };
    std::list<Slip> slips;
};

struct Item {
    virtual ~Item() = default;
};

// NOLINTNEXTLINE(modernize-use-using): named as in C
typedef struct {
    long day, hour;
} Date;

struct Branch {
    Stamp* stamp = nullptr;
    Binder<prose::Page>* novels = nullptr;
    Binder<music::Page>* scores = nullptr;
    Date* opened = nullptr;
    std::vector<std::shared_ptr<Item>> items;
};

void open_branch(Branch& branch, int count);
void wait_with_locals(int count);
