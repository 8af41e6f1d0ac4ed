// A service with a past: it loads a catalog, imports one large batch, and then serves requests for six
// seconds. Each request makes a temporary, and some add to a cache. It then waits for the end of its input.
#include <chrono>
#include <deque>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

std::vector<std::string> g_catalog;
std::deque<std::string> g_cache;

void load_catalog() {
    g_catalog.reserve(20000);
    for (int product = 0; product < 20000; product++) g_catalog.emplace_back(1000, 'p');
}

size_t import_batch() {
    std::deque<std::string> records;
    for (int record = 0; record < 75000; record++) records.emplace_back(4000, 'r');
    return records.size();
}

std::string format_line(int request) { return std::string(100, ' ') += std::to_string(request % 10); }

int main() {
    load_catalog();
    size_t handled = import_batch();
    for (int request = 0; request < 1'500'000; request++) {
        handled += format_line(request).size();
        if (request % 250 == 0) g_cache.emplace_back(2000, 'c');
        if (request % 2500 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    std::cout << "handled " << handled << std::endl;
    for (std::string line; std::getline(std::cin, line);) continue;
}
