// A small service with two memory bugs. It serves 20,000 requests for each line of input.
//
// 1. The page cache has no limit, and every search has a new key.
// 2. A session and its cart own each other, so neither is freed when the session ends.
#include <iostream>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

struct Product {
    std::string name;
    std::string description;
    long cents;
};

struct Page {
    virtual ~Page() = default;
    std::string html;
};

struct Session;

struct Cart {
    std::shared_ptr<Session> session;
    std::vector<long> products;
};

struct Session {
    std::string user;
    std::shared_ptr<Cart> cart;
};

std::map<long, Product> g_catalog;
std::unordered_map<std::string, std::unique_ptr<Page>> g_page_cache;

void load_catalog() {
    for (long id = 0; id < 10000; id++) {
        g_catalog[id] = {"Product number " + std::to_string(id), std::string(400, 'd'), 100 + id};
    }
}

std::unique_ptr<Page> render_page(const std::string& query) {
    auto page = std::make_unique<Page>();
    page->html = "<h1>" + query + "</h1>" + std::string(2000, ' ');
    return page;
}

void search(long request) {
    const std::string query = "/search?q=shoes&request=" + std::to_string(request);
    if (!g_page_cache.contains(query)) g_page_cache[query] = render_page(query);
}

void check_out(long request) {
    auto session = std::make_shared<Session>();
    session->user = "customer number " + std::to_string(request);
    session->cart = std::make_shared<Cart>();
    session->cart->session = session;
    session->cart->products.assign(100, request % 10000);
}

int main() {
    load_catalog();
    long request = 0;
    for (std::string line; std::getline(std::cin, line);) {
        for (const long end = request + 20000; request < end; request++) {
            search(request);
            if (request % 10 == 0) check_out(request);
        }
        std::cout << "served " << request << " requests" << std::endl;
    }
}
