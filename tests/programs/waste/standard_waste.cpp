#include <deque>
#include <map>
#include <memory>
#include <unordered_map>

#include "changes.h"

using Table = std::unordered_map<long, long>;

struct Request {
    long body[200];
};

struct Tenant {
    Table sessions;
    std::string reply;
    std::deque<long> inbox;
    std::vector<long> inbox_as_vector;
};

struct Folder {
    std::vector<long> files;
    std::unique_ptr<Folder> left, right;
};

struct Server {
    Table pending, busy;
    std::map<int, std::unique_ptr<Tenant>> tenants;
    std::deque<long> backlog;
    std::vector<std::weak_ptr<Request>> watchers, watchers_of_new;
    std::vector<std::shared_ptr<Request>> running;
    std::unique_ptr<Folder> folders;
} g_server;

Table g_emptied;
std::vector<Table> g_shards(3);
std::unique_ptr<Tenant> g_guest;
std::vector<std::string> g_greetings;
std::unique_ptr<std::vector<std::string>> g_cleared_texts;
std::vector<std::vector<long>> g_cleared_rows;
void* g_untyped[200];

std::unique_ptr<Folder> make_folders(int depth) {
    if (depth == 0) return nullptr;
    auto folder = std::make_unique<Folder>();
    folder->files.reserve(100);
    folder->left = make_folders(depth - 1);
    folder->right = make_folders(depth - 1);
    return folder;
}

void shrink(Folder* folder) {
    if (folder == nullptr) return;
    folder->files.shrink_to_fit();
    shrink(folder->left.get());
    shrink(folder->right.get());
}

std::unique_ptr<Tenant> make_tenant(int number) {
    auto tenant = std::make_unique<Tenant>();
    drain(tenant->sessions, 500, 1);
    tenant->reply.assign(1000, 'r');
    tenant->reply = std::string(number % 2 == 0 ? 3 : 47, 'r') + std::to_string(number);
    tenant->inbox.push_back(number);
    return tenant;
}

// Only the greetings are worth sharing, though the others' bytes are equal, or their lengths.
NOINLINE void add_lookalikes() {
    g_greetings.assign(50, std::string(95, 'g'));
    g_cleared_texts = std::make_unique<std::vector<std::string>>(50, std::string(500, 'c'));
    for (std::string& text : *g_cleared_texts) text.clear();
    g_cleared_rows.assign(50, std::vector<long>(70, 7));
    for (size_t row = 1; row < g_cleared_rows.size(); row++)
        g_cleared_rows[row].resize(row % 2 == 0 ? 0 : row);
    for (int index = 0; index < 200; index += 2) {
        auto* text = new std::string(std::string(600, 'u') + std::to_string(1000 + index));
        auto* row = new std::vector<long>(90, 9);
        text->clear();
        row->clear();
        g_untyped[index] = text;
        g_untyped[index + 1] = row;
    }
}

NOINLINE void fill() {
    drain(g_server.pending, 20000, 100);
    drain(g_server.busy, 700, 700);
    drain(g_emptied, 5000, 0);
    for (int shard = 0; shard < 3; shard++) drain(g_shards[shard], 3000, shard == 1 ? 3000 : 10 * shard);
    for (int number = 0; number < 20; number++) g_server.tenants[number] = make_tenant(number);
    g_guest = make_tenant(21);
    g_server.backlog.resize(1'000'000);
    g_server.backlog.erase(g_server.backlog.begin(), g_server.backlog.end() - 1000);
    for (long number = 0; number < 100; number++) {
        const auto request = std::make_shared<Request>(Request{{number}});
        g_server.watchers.push_back(request);
        g_server.watchers_of_new.push_back(std::shared_ptr<Request>(new Request{{number}}));
        if (number % 10 == 0) g_server.running.push_back(request);
    }
    g_server.folders = make_folders(5);
    add_lookalikes();
}

void erase_expired(std::vector<std::weak_ptr<Request>>& watchers) {
    std::erase_if(watchers, [](const auto& each) { return each.expired(); });
}

void shrink_backlog() {
#ifdef _LIBCPP_VERSION
    g_server.backlog.shrink_to_fit();
#else
    std::deque<long>(g_server.backlog.begin(), g_server.backlog.end()).swap(g_server.backlog);
#endif
}

void use_vectors() {
    for (auto& [number, tenant] : g_server.tenants) {
        tenant->inbox_as_vector.assign(tenant->inbox.begin(), tenant->inbox.end());
        std::destroy_at(&tenant->inbox);
        std::memset(static_cast<void*>(keep(&tenant->inbox)), 0, sizeof(std::deque<long>));
    }
}

int main() {
    fill();
    return change_on_request(
        {{"g_server.pending", [] { g_server.pending.rehash(0); }},
         {"g_emptied", [] { g_emptied.rehash(0); }},
         {"g_shards[…]", [] { g_shards[0].rehash(0), g_shards[2].rehash(0); }},
         {"g_guest.sessions", [] { g_guest->sessions.rehash(0); }},
         {"g_server.tenants[…].sessions",
          [] {
              for (auto& each : g_server.tenants) each.second->sessions.rehash(0);
          }},
         {"g_server.tenants[…].reply",
          [] {
              for (auto& each : g_server.tenants) each.second->reply.shrink_to_fit();
          }},
         {"g_server.tenants[…].inbox", use_vectors},
         {"g_server.backlog", shrink_backlog},
         {"g_server.watchers[…]", [] { erase_expired(g_server.watchers); }},
         {"g_server.watchers_of_new[…]", [] { erase_expired(g_server.watchers_of_new); }},
         {"g_server.folders → … → Folder.files", [] { shrink(g_server.folders.get()); }},
         {"g_cleared_texts[…]",
          [] {
              for (std::string& text : *g_cleared_texts) text.shrink_to_fit();
          }},
         {"g_greetings[…]", [] { g_greetings.resize(1); }}});
}
