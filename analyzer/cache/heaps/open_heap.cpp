// An entry is found by the snapshot's files, the options and the build of `mi`. It also names the symbol
// files that its analysis read, and counts only while a search finds the same ones. It never holds a
// snapshot's contents, which are read again each time.
#include "cache/heaps/open_heap.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "cache/heaps/archive.h"
#include "cache/heaps/code_entry.h"
#include "cache/heaps/entry_file.h"
#include "cache/heaps/fields.h"
#include "cache/tables/cache_directory.h"
#include "libraries/description.h"
#include "snapshot/memory_image.h"
#include "snapshot/reader.h"
#include "support/error.h"
#include "support/file_stamp.h"
#include "support/output_file.h"

namespace mi {
namespace {

// Empty for what is read from a pipe.
std::string key_of(const std::string& path, const HeapOptions& options) {
    std::string key = fmt::format("{}{}\n", file_stamp("/proc/self/exe"), options.every_edge);
    key += options.symbol_paths.sysroot + '\n';
    for (const std::string& directory : options.symbol_paths.debug_dirs) key += directory + '\n';
    if (options.description) key += options.description->path + '\n' + options.description->text + '\n';
    for (const std::string& file : files_in(path)) {
        const std::string stamp = file == "-" ? "" : file_stamp(file);
        if (stamp.empty()) return "";
        key += stamp;
        if (options.contents == ContentsUse::ignored && peek_process(file).has_contents)
            key += "without contents\n";
    }
    return key;
}

std::unique_ptr<Heap> load(const std::string& entry, const std::string& key, const std::string& path,
                           const HeapOptions& options) {
    Descriptor file(open(entry.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!file) return nullptr;
    futimens(file.get(), nullptr);
    EntryReader reader(std::move(file));
    Archive each(reader);
    std::string stored_key;
    SymbolSources sources;
    Snapshot snapshot;
    Classified classified;
    Derived derived;
    try {
        each(stored_key);
        if (stored_key != key) return nullptr;
        each(sources, snapshot);
        expect_objects(snapshot.objects.count());
        each(classified, derived);
    } catch (const Error&) {
        return nullptr;
    }
    snapshot.path = path;
    auto heap = std::make_unique<Heap>(std::move(snapshot), options);
    if (!heap->restore(sources, std::move(classified), std::move(derived))) return nullptr;
    if (heap->snapshot().has_contents()) heap->add_contents(read_contents(path));
    return heap;
}

// Both tasks use the dominators, which must have been found.
void derive(Heap& heap, bool needs_holders) {
    // Beyond this, holders may cost more than all the rest.
    constexpr size_t few_roots = 10'000;
    run_together({[&] { heap.retained_sizes(); },
                  [&] {
                      if (needs_holders || heap.roots().size() <= few_roots) heap.holders();
                  }});
}

// Past that limit, the kernel would kill the process.
bool may_write(uint64_t bytes) {
    rlimit limit{};
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           (limit.rlim_cur == RLIM_INFINITY || bytes < limit.rlim_cur / 4);
}

// The entry is written while the question is answered. If that fails, the next question is only slower.
void store(Heap& heap, const CacheDirectory& cache, const std::string& key, bool needs_holders) {
    constexpr uint64_t derived_per_node = 24;
    const std::optional<SymbolSources> sources = heap.symbolizer().sources();
    const uint64_t bytes =
        archived_size(heap.snapshot(), heap.classified()) + derived_per_node * heap.node_count();
    if (!sources || !may_write(bytes) || !cache.make_room(bytes)) return;
    std::future<void> writing;  // it waits for the promises, so it must be destroyed after those
    std::promise<void> tree_found, all_derived;
    writing = std::async([&heap, key, sources, entry = cache.entry(key), has_tree = tree_found.get_future(),
                          has_all = all_derived.get_future()]() mutable {
        write_file(entry, {}, [&](std::FILE* file) {
            EntryWriter writer(file);
            write_parts(writer, key, *sources, heap.snapshot(), heap.classified());
            const auto& [dominators, retained_sizes, holders] = heap.derived();
            has_tree.get();
            write_parts(writer, dominators);
            has_all.get();
            write_parts(writer, retained_sizes, holders);
            writer.finish();
        });
    });
    heap.dominators();
    tree_found.set_value();
    derive(heap, needs_holders);
    all_derived.set_value();
    heap.share_with(std::move(writing));
}

}  // namespace

std::unique_ptr<Heap> open_heap(const std::string& path, const HeapOptions& options, bool needs_holders) {
    const std::string key = key_of(path, options);
    const std::optional<CacheDirectory> cache = key.empty() ? std::nullopt : CacheDirectory::open();
    if (auto known = cache ? load(cache->entry(key), key, path, options) : nullptr) return known;
    std::optional<CodeEntry> code;
    std::unique_ptr<Heap> heap = analysed(read_snapshot(path), options, [&](Heap& unanalysed) {
        if (cache) code.emplace(*cache, unanalysed, options.symbol_paths);
    });
    if (code) code->store();
    move_blocks_to_files();
    if (cache && std::ranges::all_of(files_in(path), is_settled) && key_of(path, options) == key)
        store(*heap, *cache, key, needs_holders);
    return heap;
}

}  // namespace mi
