#include "outside/glibc_heap/arenas.h"

#include <set>

#include "outside/glibc_heap/chunk.h"

namespace mi::glibc_heap {
namespace {

// Offsets in struct malloc_state, counted from the field `top`. What precedes `top` depends on whether the
// release has fast bins.
constexpr uintptr_t bin_count = 127, first_bin = 2 * word, last_bin = first_bin + (bin_count - 1) * 2 * word;
constexpr uintptr_t next_arena = last_bin + 4 * word, attached_threads = next_arena + 2 * word,
                    system_mem = attached_threads + word, end_of_state = system_mem + 2 * word;
constexpr uintptr_t fast_bin_count = 10;
constexpr uintptr_t top_with_fast_bins = (2 + fast_bin_count) * word, top_without_fast_bins = word;

// An empty bin is a circular list whose head poses as a chunk.
bool is_empty_bin(const HeapImage& image, uintptr_t bin) {
    return image.word(bin) == bin - header_size && image.word(bin + word) == bin - header_size;
}

// Whether an array of bins follows `top_field`. glibc never uses the last bin, so it must be empty, and the
// words after it must not look like an empty bin.
bool has_bins(const HeapImage& image, uintptr_t top_field) {
    if (!is_empty_bin(image, top_field + last_bin) || is_empty_bin(image, top_field + last_bin + 2 * word))
        return false;
    uintptr_t plausible = 0;
    for (uintptr_t bin = top_field + first_bin; bin <= top_field + last_bin; bin += 2 * word)
        plausible += is_empty_bin(image, bin) || !image.extent_at(image.word(bin)).empty() ? 1 : 0;
    return plausible > bin_count / 2;
}

Arena read_arena(const HeapImage& image, uintptr_t state, uintptr_t top_offset) {
    constexpr uintptr_t not_contiguous = uintptr_t{2} << 32;
    const uintptr_t top_field = state + top_offset;
    return {.state = {state, top_field + end_of_state},
            .fast_bins = top_offset == top_with_fast_bins
                             ? Range{top_field - fast_bin_count * word, top_field}
                             : Range{},
            .top = image.word(top_field),
            .threads = image.word(top_field + attached_threads),
            .system_bytes = image.word(top_field + system_mem),
            .is_contiguous = (image.word(state) & not_contiguous) == 0};
}

// The arenas form a circular list, which closes only if `top_offset` is right.
Arenas follow_arenas(const HeapImage& image, uintptr_t main_top_field, uintptr_t top_offset) {
    const uintptr_t main = main_top_field - top_offset;
    Arenas found;
    std::set<uintptr_t> seen;
    for (uintptr_t state = main;;) {
        found.all.push_back(read_arena(image, state, top_offset));
        state = image.word(state + top_offset + next_arena);
        if (state == main) return found;
        const Range whole{state, state + top_offset + end_of_state};
        if (state % word != 0 || whole.empty() || !image.extent_at(state).covers(whole) ||
            !has_bins(image, state + top_offset) || !seen.insert(state).second)
            break;
    }
    found.is_list_broken = true;
    return found;
}

// Tests whether `sbrk_base` is that field of struct malloc_par. The fields at both ends of the structure are
// the same in all releases, which have only added others in between.
std::optional<Parameters> parameters_around(const HeapImage& image, Range libc_data, uintptr_t sbrk_base) {
    constexpr uintptr_t most_cache_bins = 128, most_arena_test = 1024;
    const uintptr_t first_break = image.word(sbrk_base), mapped = image.word(sbrk_base - 2 * word),
                    most_mapped = image.word(sbrk_base - word), cache_bins = image.word(sbrk_base + word);
    const bool has_only_mapped = first_break == 0 && mapped != 0;
    if ((image.extent_at(first_break).empty() && !has_only_mapped) || mapped > most_mapped ||
        (mapped | most_mapped) % system::page_size != 0 || cache_bins == 0 || cache_bins > most_cache_bins)
        return std::nullopt;
    // In glibc 2.43, 2.35 and 2.34.
    for (const uintptr_t distance : {13 * word, 12 * word, 9 * word}) {
        const uintptr_t start = sbrk_base - distance;
        if (start < libc_data.begin || image.word(start + 3 * word) - 1 >= most_arena_test) continue;
        return Parameters{image.word(start), image.word(start + 2 * word), image.word(start + 4 * word),
                          mapped, first_break};
    }
    return std::nullopt;
}

// Other data can have that shape, as a locale's constants do if the program has mapped address 0xffffffff. So
// the candidate whose first break fits the main arena wins. If none does, as after damage, the last is taken,
// since libc's variables follow its constants.
std::optional<Parameters> find_parameters(const HeapImage& image, Range libc_data, const Arena& main) {
    std::optional<Parameters> last;
    for (uintptr_t at = libc_data.begin + 2 * word; at + 2 * word <= libc_data.end; at += word) {
        const auto found = parameters_around(image, libc_data, at);
        if (!found) continue;
        if (main.system_bytes == 0 ? found->first_break == 0
                                   : main.top - found->first_break < main.system_bytes)
            return found;
        last = found;
    }
    return last;
}

}  // namespace

Arenas find_arenas(const HeapImage& image, Range libc_data) {
    libc_data = {(libc_data.begin + word - 1) & ~(word - 1), libc_data.end & ~(word - 1)};
    if (libc_data.size() < end_of_state) return {};
    // Downwards, since an earlier bin that is empty may pass for the last one.
    for (uintptr_t top_field = libc_data.end - end_of_state;
         top_field >= libc_data.begin + top_with_fast_bins; top_field -= word) {
        if (!has_bins(image, top_field)) continue;
        Arenas found = follow_arenas(image, top_field, top_with_fast_bins);
        if (found.is_list_broken) {
            Arenas newer = follow_arenas(image, top_field, top_without_fast_bins);
            if (!newer.is_list_broken || newer.all.size() > found.all.size()) found = std::move(newer);
        }
        found.parameters = find_parameters(image, libc_data, found.all[0]);
        return found;
    }
    return {};
}

// A heap is aligned to its maximum size. Its header has the arena's address, the previous heap, its size, and
// how much of it is writable. In an arena's first heap, the arena itself follows that header.
std::vector<ArenaHeap> heaps_of(const HeapImage& image, const Arena& arena) {
    constexpr uintptr_t mebibyte = 1 << 20, largest_header = 8 * word;
    // The last two are for the tunable glibc.malloc.hugetlb=2.
    constexpr uintptr_t spans[] = {64 * mebibyte, 8 * mebibyte, 4096 * mebibyte};
    const uintptr_t header = arena.state.begin % system::page_size;
    const auto is_heap = [&](uintptr_t start) {
        return start % spans[1] == 0 && image.extent_at(start).covers({start, start + system::page_size}) &&
               image.distant_word(start) == arena.state.begin;
    };
    const auto size_at = [&](uintptr_t place) {
        return std::min(image.distant_word(place), spans[2]) & ~(chunk_alignment - 1);
    };
    uintptr_t newest = 0;
    for (const uintptr_t span : spans) {
        const uintptr_t start = arena.top & ~(span - 1);
        if (newest == 0 && is_heap(start) && arena.top - start < size_at(start + 2 * word)) newest = start;
    }
    std::vector<ArenaHeap> heaps;
    std::set<uintptr_t> seen;
    for (uintptr_t start = newest; header <= largest_header && is_heap(start) && seen.insert(start).second;
         start = image.distant_word(start + word)) {
        const uintptr_t size = size_at(start + 2 * word);
        const uintptr_t first = start + header == arena.state.begin ? arena.state.end : start + header;
        heaps.push_back({{aligned_for_chunk(first), start + size},
                         {start, start + std::max(size, std::min(size_at(start + 3 * word), spans[0]))}});
    }
    return heaps;
}

}  // namespace mi::glibc_heap
