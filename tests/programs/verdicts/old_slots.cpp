// Connections that own themselves, and whose addresses stay behind in unused slots. Each container gets 100
// and keeps 30. The other scenarios leak nothing, whatever their containers look like at the moment.
#include <sys/mman.h>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>

#include <array>
#include <boost/container/vector.hpp>
#include <deque>
#include <memory>

#include "../host.h"

struct Connection {
    std::shared_ptr<Connection> self;
    char buffer[1000] = {};
};
using Shared = std::shared_ptr<Connection>;

// A request that has been destroyed keeps its pointer while a weak pointer keeps its block.
struct Request {
    Shared connection;
};

struct Image {
    char pixels[1030];
};

struct Job {
    std::unique_ptr<long[]> input = std::make_unique<long[]>(500);
    bool waits = false;

    Job() = default;
    Job(Job&&) = default;
    Job& operator=(Job&&) = default;
    ~Job() {
        if (waits) hold();
    }
};

std::vector<Shared> g_vector;
std::deque<Shared> g_deque;
boost::container::vector<Shared> g_boost;
absl::InlinedVector<Shared, 2> g_inlined;
absl::flat_hash_map<int, Shared> g_flat;
absl::node_hash_map<int, Shared> g_nodes;
std::vector<std::weak_ptr<Request>> g_watchers;
std::vector<std::weak_ptr<Image>> g_viewers;
std::vector<Job> g_jobs;
std::vector<char> g_arena;
void** g_pages;
uint64_t g_handle;

namespace {

constexpr int added = 100, kept = 30;

NOINLINE Shared new_connection() {
    Shared connection = std::make_shared<Connection>();
    return connection->self = connection;
}

template <class Sequence>
NOINLINE void fill_and_shrink(Sequence& connections) {
    for (int i = 0; i < added; i++) connections.push_back(new_connection());
    while (connections.size() > kept) connections.pop_back();
}

template <class Map>
NOINLINE void fill_and_erase(Map& connections) {
    for (int i = 0; i < added; i++) connections[i] = new_connection();
    for (int i = kept; i < added; i++) connections.erase(i);
}

void erased() {
    std::thread([] {
        fill_and_shrink(g_vector);
        fill_and_shrink(g_boost);
        fill_and_shrink(g_inlined);
        fill_and_shrink(g_deque);
        fill_and_erase(g_flat);
        fill_and_erase(g_nodes);
        for (int i = kept; i < added; i++)
            g_watchers.push_back(std::make_shared<Request>(Request{new_connection()}));
        // Each connection gets the block of an image that has just been freed.
        for (int i = kept; i < added; i++) {
            g_viewers.push_back(std::shared_ptr<Image>(new Image));
            keep(new_connection().get());
        }
    }).join();
    hold();
}

// The vector has given up its last element, whose destructor has not got to its members yet.
void in_destructor() {
    std::thread([] { g_jobs.resize(3); }).join();
    g_jobs.back().waits = true;
    g_jobs.pop_back();
}

template <class Change>
std::function<void()> changing(Change change) {
    return [change, round = 0]() mutable { change(round++); };
}

void busy() {
    static absl::flat_hash_map<int, Job> table;
    static boost::container::vector<Job> row;
    static std::deque<Job> queue;
    const Background threads{changing([](int round) {
                                 table.try_emplace(round);
                                 table.erase(round - 50);
                                 if (round % 300 == 0) table.rehash(round % 1000);
                             }),
                             changing([](int round) {
                                 row.emplace(row.begin());
                                 if (round % 100 == 0) row.erase(row.begin(), row.end() - 1);
                                 g_jobs.emplace(g_jobs.begin());
                                 if (round % 70 == 0) g_jobs.clear();
                                 queue.emplace_back();
                                 if (queue.size() > 200) queue.pop_front();
                             })};
    hold();
}

NOINLINE void load_pages() {
    void* pages[64];
    for (void*& page : pages) page = calloc(1, 10000);
    keep(pages);
}

NOINLINE void wait_in_text_buffer() {
    char line[4096];
    say("ready");
    while (read(0, keep(line), 1) > 0) {
    }
}

void under_text() {
    load_pages();
    wait_in_text_buffer();
    keep(&g_handle);
}

// The loop leaves the blocks' addresses in vector registers only.
NOINLINE void copy_and_lose() {
    auto** blocks = static_cast<void**>(calloc(64, sizeof(void*)));
    std::thread([=] {
        for (int i = 0; i < 32; i++) blocks[i] = calloc(1, 10000);
    }).join();
    memmove(blocks + 32, blocks, *keep(std::array{32 * sizeof(void*)}.data()));
    explicit_bzero(blocks, 64 * sizeof(void*));
    free(blocks);
}

void in_vector_registers() {
    copy_and_lose();
    hold();
}

// As at exit, the vector has been destroyed in place. An array gets its block.
void in_old_buffer() {
    std::thread([] {
        g_vector.reserve(8);
        void* words[3];
        memcpy(words, static_cast<void*>(&g_vector), sizeof words);
        g_vector.~vector();
        memcpy(static_cast<void*>(keep(&g_vector)), words, sizeof words);
        g_pages = static_cast<void**>(malloc(8 * sizeof(Shared)));
        REQUIRE(static_cast<void*>(g_pages) == words[0]);
        for (int i = 0; i < 16; i++) g_pages[i] = malloc(1000);
    }).join();
    hold();
    say("ok");
    _exit(0);
}

void in_reserved_room() {
    std::thread([] {
        g_arena.reserve(4096);
        new (g_arena.data() + 64) Job;
    }).join();
    hold();
}

struct Page {
    Page *previous, *next;
};
// Each has its first page in a byte array, as a pugixml document does.
struct Document {
    long id;
    char first[64];
};
struct NamedDocument {
    long id;
    char first_memory[64];
};
Document* g_document;
NamedDocument g_named_document;

void in_embedded_page() {
    std::thread([] {
        for (char* bytes : {(*keep(&g_document) = new Document)->first, g_named_document.first_memory}) {
            auto* first = new (bytes) Page{};
            first->next = new Page{first, nullptr};
            keep(first);
        }
    }).join();
    hold();
}

void beside_shared_memory() {
    std::thread([] {
        g_pages = static_cast<void**>(
            mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
        keep(g_pages)[0] = calloc(1, 100);
        keep(calloc(1, 12344));
    }).join();
    hold();
}

void in_integer() {
    std::thread([] { g_handle = reinterpret_cast<uintptr_t>(calloc(1, 12344)); }).join();
    hold();
}

}  // namespace

int main(int /*count*/, char** words) {
    return run_scenario(words,
                        {SCENARIO(erased), SCENARIO(in_destructor), SCENARIO(busy), SCENARIO(under_text),
                         SCENARIO(in_vector_registers), SCENARIO(in_old_buffer), SCENARIO(in_reserved_room),
                         SCENARIO(in_embedded_page), SCENARIO(beside_shared_memory), SCENARIO(in_integer)});
}
