// Owners beside references that do not own.
#include <algorithm>
#include <array>
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>

#include "../counted_frees.h"
#include "../host.h"
#include "engine.h"

struct Letter {
    std::vector<char> text = std::vector<char>(3000);
};

struct Folder {
    Folder* parent = nullptr;
    std::vector<std::unique_ptr<Folder>> children;
    Letter cover;
};

struct Clerk {
    std::string name = std::string(40, 'c');
    std::unique_ptr<Letter> draft = std::make_unique<Letter>();
};

struct Office {
    struct {
        std::map<int, std::shared_ptr<Clerk>> clerks;
        std::unordered_map<std::string, Letter> mail;
    } floor;
    std::forward_list<Letter> archive;
    std::set<std::string> stamps;
    int* nothing = nullptr;
};

struct Shelves {
    Clerk row[2], grid[2][2];
    std::array<Clerk, 3> boxed;
    std::vector<Letter> piles[2] = {std::vector<Letter>(1), std::vector<Letter>(2)};
    union {
        long* numbers = new long[5];
        char* text;
    } either;
};

struct Ragged {
    char flag;
    long count;
    short kind;
    double weight;
    char mark;
};

struct Point {
    int x, y;
};

struct Member;
struct Club {
    std::list<std::shared_ptr<Member>> members;
};
struct Member {
    std::shared_ptr<Club> club;
    std::weak_ptr<Member> sponsor;
};

struct Lost {
    std::map<int, int> numbers{{1, 1}, {2, 2}, {3, 3}};
};

template <unsigned long Size, class Value>
struct Tray {
    virtual ~Tray() = default;
    Value* top = new Value;
};

struct Badge {
    long number;
};
struct GoldBadge : Badge {
    long stars[3];
};

struct Person {
    long id[3];
};
struct Worker : virtual Person {
    char grade;
};
struct Manager : Worker {
    Point* office = new Point;
};

struct Aligned {
    char first;
    alignas(32) char second;
    long third;
};

struct KeepIt {
    void operator()(Letter* /*letter*/) const {}
};

struct Echo {
    std::vector<std::shared_ptr<Echo>> heard;
    long volume = 0;
};

struct Ring {
    std::shared_ptr<Ring> next;
    std::shared_ptr<std::array<char, 9000>> seal;
};

std::shared_ptr<Ring> g_ring;
std::weak_ptr<std::array<char, 9000>> g_seal;
Badge* g_badge;
std::unique_ptr<Badge> g_owned_badge;
std::unique_ptr<Manager> g_manager;
std::unique_ptr<Aligned> g_aligned;
std::unique_ptr<Letter, KeepIt> g_lent;
std::unique_ptr<Clerk[]> g_temps;
Clerk* g_interns;
const void* g_glimpse;
std::list<Letter> g_recent;
std::unordered_map<int, std::list<Letter>::iterator> g_recent_index;
std::unique_ptr<Folder> g_cabinet;
std::vector<Folder*> g_open_folders;
std::vector<std::shared_ptr<Clerk>> g_staff;
std::vector<std::weak_ptr<Clerk>> g_visitors_book;
std::vector<std::shared_ptr<Letter>> g_filed, g_cleared;
std::deque<std::unique_ptr<Letter>> g_inbox;
std::vector<std::unique_ptr<Letter>> g_answered;
std::vector<std::function<size_t()>> g_reminders;
std::optional<std::vector<Letter>> g_maybe;
std::unique_ptr<Letter[]> g_bundle;
std::vector<uintptr_t> g_handles;
std::vector<const Letter*> g_on_desks;
Office g_office;
Shelves g_shelves;
thread_local std::vector<Letter> t_notes;
Engine* g_engine;
void* g_tray;
std::vector<Ragged> g_ragged;
std::vector<std::unique_ptr<Point>> g_points;
std::vector<std::string> g_slogans;
std::string g_roomy_text;
std::vector<std::shared_ptr<Club>> g_clubs;

std::shared_ptr<Club> found_club() {
    auto club = std::make_shared<Club>();
    for (int i = 0; i < 5; i++) {
        club->members.push_back(std::make_shared<Member>());
        *club->members.back() = {club, club->members.front()};
    }
    return club;
}

NOINLINE void fill(int i) {
    g_recent_index[i] = g_recent.emplace(g_recent.end());
    Folder* parent = g_open_folders[i / 3];
    g_open_folders.push_back(parent->children.emplace_back(std::make_unique<Folder>()).get());
    g_open_folders.back()->parent = parent;
    g_visitors_book.push_back(g_staff.emplace_back(std::make_shared<Clerk>()));
    g_cleared.push_back(g_filed.emplace_back(new Letter));
    g_handles.push_back(reinterpret_cast<uintptr_t>(g_inbox.emplace_back(std::make_unique<Letter>()).get()));
    g_reminders.emplace_back([letter = Letter()] { return letter.text.size(); });
    g_office.floor.clerks[i] = std::make_shared<Clerk>();
    g_office.floor.mail[std::string(30, 'k') + std::to_string(i)];
    g_office.archive.emplace_front();
    g_office.stamps.insert(std::to_string(i));
    g_points.push_back(std::make_unique<Point>(Point{i, i}));
}

NOINLINE void furnish() {
    g_cabinet = std::make_unique<Folder>();
    g_open_folders.push_back(g_cabinet.get());
    for (int i = 0; i < 200; i++) fill(i);
    keep(g_cleared.data());
    g_cleared.clear();
    for (int i = 0; i < 90; i++, g_inbox.pop_front()) g_answered.push_back(std::move(g_inbox.front()));
    // Their blocks stay for the weak pointers, and what they held is used again.
    g_staff.resize(150);
    g_maybe.emplace(50);
    g_bundle = std::make_unique<Letter[]>(7);
    t_notes.resize(3);
    g_lent.reset(t_notes.data());
    g_badge = new GoldBadge;
    g_owned_badge.reset(new GoldBadge);
    g_manager = std::make_unique<Manager>();
    g_aligned = std::make_unique<Aligned>();
    g_temps.reset(new Clerk[2]);
    g_glimpse = g_temps[1].draft.get();
    g_interns = new Clerk[3];
    g_engine = start_engine();
    g_tray = new Tray<4, Point>;
    g_ragged.resize(1000);
    g_slogans.assign(100, std::string(499, 's'));
    g_roomy_text.reserve(100000);
    g_roomy_text = "short";
    g_clubs.push_back(found_club());
    g_ring = std::make_shared<Ring>();
    g_ring->next = std::make_shared<Ring>(Ring{g_ring, std::make_shared<std::array<char, 9000>>()});
    g_seal = g_ring->next->seal;
    std::thread([] {
        for (int i = 0; i < 3; i++) found_club();
        const auto echo = std::make_shared<Echo>();
        echo->heard.assign(9, echo);
        keep(std::make_unique<Lost>().release());
        void* volatile raw = operator new(sizeof(Lost));
        keep(new (raw) Lost);
    }).join();
}

struct Desk {
    std::list<Letter> pile;
    std::unique_ptr<Clerk> clerk = std::make_unique<Clerk>();
};

int main(int count, char** names) {
    furnish();
    Desk desk;
    for (int i = 0; i < 40; i++) g_on_desks.push_back(&desk.pile.emplace_back());
    keep(&desk);
    const auto pocket = std::make_unique<Folder>();
    g_open_folders.push_back(pocket.get());

    drop_named(count, names, NAMED(g_recent), NAMED(g_recent_index), NAMED(g_cabinet), NAMED(g_open_folders),
               NAMED(g_staff), NAMED(g_visitors_book), NAMED(g_filed), NAMED(g_cleared), NAMED(g_inbox),
               NAMED(g_answered), NAMED(g_reminders), NAMED(g_maybe), NAMED(g_bundle), NAMED(g_temps),
               NAMED(g_lent), NAMED(g_handles), NAMED(g_on_desks), NAMED(g_office), NAMED(g_office.floor),
               NAMED(g_office.floor.mail), NAMED(g_shelves.boxed), NAMED(t_notes),
               std::pair("main::desk", &desk), std::pair("main::desk.pile", &desk.pile),
               std::pair("main::pocket", &pocket));
    hold();
    keep(pocket.get());
    say("ok");
}
