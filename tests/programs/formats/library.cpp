#include "library.h"

Branch g_branch;
Drawer<9000, true, music::Key::flat, 'q', Tagged> g_drawer;
std::vector<std::vector<const char*>> g_titles(3, {"a", "b"});
std::unique_ptr<Tagged<>> g_plain;
std::unique_ptr<Tagged<int (*)(long, char* const), const Date&, short[2][3], long Date::*, void() const>>
    g_odd;
thread_local std::unique_ptr<prose::Page[]> t_pages;

int main(int count, char** /*words*/) {
    open_branch(g_branch, 20 * count);
    g_drawer.slips.resize(100);
    g_plain = std::make_unique<decltype(g_plain)::element_type>();
    g_odd = std::make_unique<decltype(g_odd)::element_type>();
    t_pages = std::make_unique<prose::Page[]>(7);
    wait_with_locals(11 * count);
}
