// Home-made types without destructors, beside an index. Only a --types file can say what they own.
#include <cstdint>
#include <vector>

#include "host.h"

namespace acme {

template <class Element>
struct Array {
    Element *begin_, *end_, *limit_;
};

struct Stack {
    void** items;
    size_t count, room;
};

template <class Element>
struct Chain {
    struct Node {
        Node* next;
        Element value;
    };
    Node* head_;
};

template <class Target>
struct Handle {
    Target* target_;
};

struct Page {
    char text[1000];
};

struct Request {
    Page* body;
    long id;
};

struct Session {
    Page* cache;
    std::vector<Page*> drafts;
    uintptr_t request;
};

}  // namespace acme

acme::Array<acme::Handle<acme::Page>> g_array;
acme::Chain<acme::Handle<acme::Page>> g_chain;
acme::Stack g_stack;
acme::Session g_session;
std::vector<acme::Page*> g_index;
acme::Request g_spare_request;

namespace {

acme::Page* indexed_page() { return g_index.emplace_back(new acme::Page{}); }

NOINLINE void fill() {
    g_array.begin_ = g_array.end_ = new acme::Handle<acme::Page>[16] {};
    g_array.limit_ = g_array.begin_ + 16;
    for (int i = 0; i < 10; i++) *g_array.end_++ = {indexed_page()};
    for (int i = 0; i < 5; i++)
        g_chain.head_ = new acme::Chain<acme::Handle<acme::Page>>::Node{g_chain.head_, {indexed_page()}};
    g_stack = {static_cast<void**>(calloc(8, sizeof(void*))), 0, 8};
    while (g_stack.count < 5) g_stack.items[g_stack.count++] = calloc(1, 100);
    g_stack.count -= 2;
    g_session.cache = indexed_page();
    g_session.drafts = {indexed_page(), indexed_page()};
    g_session.request = reinterpret_cast<uintptr_t>(calloc(1, sizeof(acme::Request)));
}

}  // namespace

int main() {
    fill();
    forget_pointers();
    hold();
    say("ok");
    _exit(0);
}
