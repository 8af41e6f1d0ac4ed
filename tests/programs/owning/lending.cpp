// Destructors that free only in some objects, each beside the true owner and a raw index.
#include <utility>

#include "../counted_frees.h"

struct Book {
    std::vector<char> pages = std::vector<char>(600);
};

struct Copy {
    ~Copy() { delete book; }
    Book* book = nullptr;
};

struct Loan {
    ~Loan() {
        if (is_gift) delete book;
    }
    Book* book = nullptr;
    bool is_gift = false;
};

struct Parcel {
    enum class Kind { shown, sold, text };
    ~Parcel() {
        if (kind == Kind::sold) delete sold;
        if (kind == Kind::text) delete[] text;
    }
    Kind kind = Kind::shown;
    union {
        const Book* shown = nullptr;
        Book* sold;
        char* text;
    };
};

// What is taken from it stays in its slot.
struct Pile {
    ~Pile() {
        for (size_t index = 0; index < height; index++) delete slots[index];
        delete[] slots;
    }
    Book* put(Book* book) { return slots[height++] = book; }
    Book* take() { return slots[--height]; }
    Book** slots = new Book*[1000]();
    size_t height = 0;
};

// After the loop its two pointers are equal, so a compiler may turn a free of `bottom` into this.
struct Tray {
    NOINLINE ~Tray() {
        while (top != bottom) delete *--top;
        delete[] top;
    }
    Book** bottom = new Book*[100]();
    Book** top = bottom;
};

// Its last link leads to the first, and must not be taken for a surer owner of that.
struct Carousel {
    struct Seat {
        Seat* next;
        char cushion[200];
    };
    ~Carousel() {
        for (; seats > 0; seats--) delete std::exchange(first, first->next);
    }
    Seat* first = nullptr;
    int seats = 0;
};

struct Map {
    NOINLINE void release() {
        if (readers.fetch_sub(1) == 1) delete this;
    }
    std::atomic<int> readers{2};
    std::vector<char> sheet = std::vector<char>(50'000);
};

struct Reader {
    ~Reader() { map->release(); }
    Map* map = nullptr;
};

// It has a count of each map, although it releases them from slots.
struct Atlas {
    ~Atlas() {
        for (size_t index = 0; index < count; index++) maps[index]->release();
    }
    Map* maps[4] = {};
    size_t count = 0;
};

// It has one too, and releases it through a function pointer.
struct Frame {
    ~Frame() { release(picture); }
    Map* picture = nullptr;
    void (*release)(Map*) = [](Map* map) { map->release(); };
};

std::vector<Copy> g_copies(200);
std::vector<Loan> g_loans(300), g_gifts(100);
std::vector<Parcel> g_parcels(100);
Pile g_pile;
Tray g_tray;
Carousel g_carousel;
Reader g_reader, g_viewer;
Atlas g_atlas;
Frame g_frame;
std::vector<const void*> g_index;
Carousel::Seat* g_first_seat;

NOINLINE Book* listed_book() {
    auto* book = new Book;
    g_index.push_back(book);
    return book;
}

NOINLINE void lend() {
    for (size_t index = 0; index < 100; index++) {
        g_loans[index].book = g_copies[index].book = listed_book();
        g_loans[100 + index].book = g_pile.put(listed_book());
        g_parcels[index].shown = g_copies[index].book;
        g_gifts[index].book = listed_book();
        g_gifts[index].is_gift = true;
        *g_tray.top++ = listed_book();
    }
    for (size_t index = 100; index < 200; index++) g_pile.put(listed_book());
    for (size_t index = 100; index < 200; index++) g_copies[index].book = g_pile.take();

    Carousel::Seat* last = g_carousel.first = new Carousel::Seat();
    for (g_carousel.seats = 1; g_carousel.seats < 50; g_carousel.seats++)
        g_carousel.first = new Carousel::Seat{g_carousel.first, {}};
    g_first_seat = last->next = g_carousel.first;

    g_atlas.maps[g_atlas.count++] = g_reader.map = new Map;
    g_frame.picture = g_viewer.map = new Map;
}

int main(int count, char** names) {
    lend();
    drop_named(count, names, NAMED(g_copies), NAMED(g_loans), NAMED(g_gifts), NAMED(g_parcels), NAMED(g_pile),
               NAMED(g_carousel), NAMED(g_reader), NAMED(g_atlas), NAMED(g_viewer), NAMED(g_frame),
               NAMED(g_tray));
    forget_pointers();
    hold();
    say("ok");
}
