#include "questions/summary/causes.h"

#include <fmt/core.h>

#include "questions/leaks/hidden_leaks.h"
#include "questions/summary/fragmentation.h"
#include "questions/summary/free_memory.h"
#include "questions/summary/suspects.h"
#include "support/text.h"

namespace mi {
namespace {

constexpr uint64_t mebibyte = 1 << 20;

template <class Key>
auto largest_of(const std::map<Key, Amount>& amounts) {
    return *std::ranges::max_element(amounts, {}, [](const auto& each) { return each.second.size; });
}

// "/dev/shm/frame-*" for "/dev/shm/frame-17".
std::string without_numbers(std::string_view path) {
    std::string pattern;
    for (const char letter : path) {
        const bool is_digit = letter >= '0' && letter <= '9';
        if (!is_digit || !pattern.ends_with('*')) pattern += is_digit ? '*' : letter;
    }
    return pattern;
}

class Causes {
public:
    Causes(Heap& heap, Names& names) : heap_(heap), names_(names), snapshot_(heap.snapshot()) {}

    void add_mappings(const TopHolders& holders) {
        const Bits lost = lost_mappings(heap_);
        const uint64_t in_lost = resident_in([&](Node mapping) { return lost[mapping]; });
        if (matters(in_lost))
            found.push_back({in_lost, {describe_lost(heap_, names_, lost).value_or(HiddenLeaks{}).sentence}});

        const uint64_t held = resident_in([&](Node mapping) {
            return heap_.holders().of[mapping] == holders.most_mapped_id && !lost[mapping];
        });
        const bool outweighs = held > snapshot_.total_size;
        if (outweighs ? held < whole_ / 100 : !matters(held)) return;
        found.push_back(
            {held,
             {fmt::format(fmt::runtime(outweighs ? "Mappings outweigh the heap: {} of them are held by {}."
                                                 : "{} of mappings are held by {}."),
                          human_bytes(held), holders.most_mapped_holder)}});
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
        const std::string origin =
            fmt::format("; {} started {}", names_.sites().site(site).text(),
                        by_site.size() == 1 ? "them" : with_commas(most.count) + " of them");
        found.push_back({resident,
                         {fmt::format("Threads that ended and were never joined keep {1} in {0}{2}.",
                                      counted(snapshot_.unjoined_threads.size(), "stack"),
                                      human_bytes(resident), snapshot_.is_from_outside() ? "" : origin),
                          fmt::format("Joining or detaching them returns that, and {} of address space.",
                                      human_bytes(reserved))}});
    }

    // An allocator at work always has a few free megabytes.
    void add_free_memory(uint64_t unused) {
        constexpr uint64_t usual = 4 * mebibyte;
        if (snapshot_.is_from_outside()) {
            const uint64_t kept = kept_by(sum_of(snapshot_.arenas));
            if (matters(kept) && kept >= usual) found.push_back({kept, explain_fragmentation(heap_, names_)});
            return;
        }
        if (!matters(unused) || unused < usual) return;
        const FreeMemory free = find_free_memory(heap_, names_, unused);
        if (!matters(free.size) || free.size < usual) return;
        Cause& cause = found.emplace_back(Cause{free.size, {}});
        cause.sentences.push_back(fmt::format("The allocator keeps about {} of free memory, {}.",
                                              human_bytes(free.size), of_process(free.size)));
        if (free.pinned >= free.size / 4 && free.kind != none) {
            cause.sentences.push_back(fmt::format(
                "About {} of it is pinned by blocks that lie scattered in it, above all {}.",
                human_bytes(free.pinned), counted_kind(free.count, names_.kind_name(free.kind), false)));
        } else if (free.pinned < free.size / 4) {
            cause.sentences.emplace_back("No block pins most of it, so malloc_trim(0) would return that.");
        }
        if (runs_on_glibcs_malloc(snapshot_))
            cause.sentences.emplace_back(
                "Without libmi.so that allocator is glibc's, and `mi snapshot --attach` measures it.");
    }

    void add_memory_files() {
        std::map<std::string, Amount> by_name;
        uint64_t size = 0;
        for (const MemoryFile& file : snapshot_.memory_files) {
            by_name[without_numbers(file.path)] += {1, file.size};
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

    // These are no causes of their own, so they come last.
    void add_remarks() {
        for (const HiddenLeaks& hidden : opaque_runtimes(heap_)) {
            if (matters(hidden.size)) found.push_back({0, {hidden.sentence}});
        }
        if (matters(snapshot_.resident.swapped))
            found.push_back({0,
                             {fmt::format("Besides what is resident, {} is swapped out.",
                                          human_bytes(snapshot_.resident.swapped))}});
    }

    std::vector<Cause> found;

private:
    // A shared mapping's pages count for any process that has touched them, and this one may have fewer.
    template <class IsMember>
    uint64_t resident_in(IsMember is_member) const {
        uint64_t own = 0, shared = 0, room = snapshot_.resident.shared;
        for (Node node = heap_.block_count(); node < heap_.first_root(); node++) {
            if (!is_member(node)) continue;
            const Mapping& mapping = snapshot_.mapping(node);
            (mapping.shared ? shared : own) += mapping.resident;
            if (mapping.shared && mapping.file) room = snapshot_.resident.shared + snapshot_.resident.files;
        }
        return own + std::min(shared, room);
    }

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
    causes.add_remarks();
    return std::move(causes.found);
}

}  // namespace mi
