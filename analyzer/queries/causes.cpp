#include "queries/causes.h"

#include <fmt/core.h>

#include "queries/free_memory.h"
#include "queries/hidden_leaks.h"
#include "queries/suspects.h"
#include "support/text.h"

namespace mi {
namespace {

constexpr uint64_t mebibyte = 1 << 20;

template <class Key>
auto largest_of(const std::map<Key, Amount>& amounts) {
    return *std::ranges::max_element(amounts, {}, [](const auto& each) { return each.second.size; });
}

class Causes {
public:
    Causes(Heap& heap, Names& names) : heap_(heap), names_(names), snapshot_(heap.snapshot()) {}

    void add_mappings(const TopHolders& holders) {
        const std::optional<HiddenLeaks> lost = describe_lost(heap_, names_, lost_mappings(heap_));
        if (lost && matters(lost->size)) found.push_back({lost->size, {lost->sentence}});
        if (lost && matters(lost->size) && holders.are_most_mapped_unreached) return;
        const bool outweighs = holders.most_mapped > holders.total.size;
        if (outweighs ? holders.most_mapped < whole_ / 100 : !matters(holders.most_mapped)) return;
        found.push_back(
            {holders.most_mapped,
             {fmt::format(fmt::runtime(outweighs ? "Mappings outweigh the heap: {} of them are held by {}."
                                                 : "{} of mappings are held by {}."),
                          human_bytes(holders.most_mapped), holders.most_mapped_holder)}});
    }

    void add_unjoined_threads() {
        std::map<SiteId, Amount> by_site;
        uint64_t resident = 0, reserved = 0;
        for (const UnjoinedThread& thread : snapshot_.unjoined_threads) resident += thread.resident;
        if (!matters(resident)) return;
        for (const UnjoinedThread& thread : snapshot_.unjoined_threads) {
            by_site[names_.sites().site_of(thread.origin)] += {1, thread.resident};
            reserved += thread.size;
        }
        const auto [site, most] = largest_of(by_site);
        found.push_back(
            {resident,
             {fmt::format("Threads that ended and were never joined keep {1} in {0}; {2} started {3}.",
                          counted(snapshot_.unjoined_threads.size(), "stack"), human_bytes(resident),
                          names_.sites().site(site).text(),
                          by_site.size() == 1 ? "them" : with_commas(most.count) + " of them"),
              fmt::format("Joining or detaching them returns that, and {} of address space.",
                          human_bytes(reserved))}});
    }

    // An allocator at work always has a few free megabytes.
    void add_free_memory(uint64_t unused) {
        constexpr uint64_t usual = 4 * mebibyte;
        if (!matters(unused) || unused < usual) return;
        const FreeMemory free = find_free_memory(heap_, names_, unused);
        if (!matters(free.size) || free.size < usual) return;
        Cause& cause = found.emplace_back(free.size);
        cause.sentences.push_back(fmt::format("The allocator keeps about {} of free memory, {}.",
                                              human_bytes(free.size), of_process(free.size)));
        if (free.pinned >= free.size / 4 && free.kind != none) {
            cause.sentences.push_back(fmt::format(
                "About {} of it is pinned by blocks that lie scattered in it, above all {}.",
                human_bytes(free.pinned), counted_kind(free.count, names_.kind_name(free.kind), false)));
        } else if (free.pinned < free.size / 4) {
            cause.sentences.emplace_back("No block pins most of it, so malloc_trim(0) would return that.");
        }
    }

    void add_memory_files() {
        std::map<std::string, Amount> by_name;
        uint64_t size = 0;
        for (const MemoryFile& file : snapshot_.memory_files) {
            by_name[file.path] += {1, file.size};
            size += file.size;
        }
        if (!matters(size)) return;
        const auto [path, most] = largest_of(by_name);
        found.push_back(
            {size,
             {fmt::format(
                 "Open descriptors keep {} in {} in memory, which the resident size leaves out; {} is in {}.",
                 human_bytes(size), counted(snapshot_.memory_files.size(), "file"),
                 by_name.size() == 1 ? "all of it" : human_bytes(most.size), path)}});
    }

    // Every program has some of these, so they are told only where they are most of the process.
    void add_fixed_parts() {
        uint64_t stacks = snapshot_.resident.stacks;
        for (const UnjoinedThread& thread : snapshot_.unjoined_threads)
            stacks -= std::min(stacks, thread.resident);
        const uint64_t least = std::max(whole_ / 3, 4 * mebibyte), data = snapshot_.resident.static_data;
        if (stacks >= least)
            found.push_back({stacks,
                             {fmt::format("Stacks take {}, {}, for {}.", human_bytes(stacks),
                                          of_process(stacks), counted(snapshot_.threads.size(), "thread"))}});
        if (data >= least)
            found.push_back({data,
                             {fmt::format("Global variables themselves take {}, {}.", human_bytes(data),
                                          of_process(data))}});
    }

    // It is no cause of its own, so it comes last.
    void add_swap() {
        if (matters(snapshot_.resident.swapped))
            found.push_back({0,
                             {fmt::format("Besides what is resident, {} is swapped out.",
                                          human_bytes(snapshot_.resident.swapped))}});
    }

    std::vector<Cause> found;

private:
    bool matters(uint64_t bytes) const { return bytes >= std::max(whole_ / 10, mebibyte); }
    std::string of_process(uint64_t bytes) const { return share(bytes, whole_) + " of the process"; }

    Heap& heap_;
    Names& names_;
    const Snapshot& snapshot_;
    const uint64_t whole_ = snapshot_.resident.total;
};

}  // namespace

std::string share(uint64_t part, uint64_t whole) {
    if (part >= whole) return "all";
    const double percent = 100.0 * static_cast<double>(part) / static_cast<double>(whole);
    return percent > 99 ? "nearly all" : percent < 1 ? "under 1%" : fmt::format("{:.0f}%", percent);
}

std::vector<Cause> causes_outside_heap(Heap& heap, Names& names, const TopHolders& holders,
                                       uint64_t allocator_unused) {
    Causes causes(heap, names);
    causes.add_mappings(holders);
    causes.add_unjoined_threads();
    causes.add_free_memory(allocator_unused);
    causes.add_memory_files();
    causes.add_fixed_parts();
    causes.add_swap();
    return std::move(causes.found);
}

}  // namespace mi
