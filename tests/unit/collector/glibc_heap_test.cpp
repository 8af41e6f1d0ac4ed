// The walk over glibc's heap, on a copy of this process's own memory that is then damaged at random.
#include <gtest/gtest.h>
#include <link.h>
#include <malloc.h>

#include <cstring>
#include <fstream>
#include <random>
#include <sstream>
#include <thread>

#include "outside/glibc_heap/free_space.h"
#include "system/kernel.h"

namespace mi::glibc_heap {
namespace {

struct Libc {
    Range data, thread_locals;
};

Libc find_libc() {
    Libc found;
    dl_iterate_phdr(
        [](dl_phdr_info* module, size_t /*size*/, void* result) {
            if (strstr(module->dlpi_name, "libc.so") == nullptr) return 0;
            for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
                const uintptr_t begin = module->dlpi_addr + segment.p_vaddr,
                                own = system::address_of(module->dlpi_tls_data);
                if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0)
                    static_cast<Libc*>(result)->data = {begin, begin + segment.p_filesz};
                if (segment.p_type == PT_TLS)
                    static_cast<Libc*>(result)->thread_locals = {own, own + segment.p_memsz};
            }
            return 1;
        },
        &found);
    return found;
}

// It fails the test on a read that the walk has no right to make.
class CopiedImage final : public HeapImage {
public:
    // Nothing is allocated while the words are copied.
    explicit CopiedImage(Range libc_data) {
        std::ostringstream maps;
        maps << std::ifstream("/proc/self/maps").rdbuf();
        const std::string text = maps.str();
        for (std::string_view rest = text; const auto area = system::take_area(rest);) {
            if (area->file || !area->writable || area->name == "[stack]") continue;
            if (extents_.empty() || extents_.back().end != area->range.begin) extents_.push_back(area->range);
            extents_.back().end = area->range.end;
        }
        parts_.reserve(extents_.size() + 1);
        for (const Range range : extents_) add(range);
        add({system::page_down(libc_data.begin), system::page_up(libc_data.end)});
        for (const Part& part : parts_)
            memcpy(part.words, system::pointer_to(part.range.begin), part.range.size());
    }

    std::span<const Range> extents() const override { return extents_; }
    uintptr_t word(uintptr_t address) const override { return at(address); }
    uintptr_t distant_word(uintptr_t address) const override { return at(address); }
    void for_each_run(Range range, Pages /*wanted*/, const std::function<void(Range)>& visit) const override {
        if (!range.empty()) visit(range);
    }

    uintptr_t& at(uintptr_t address) const {
        for (const Part& part : parts_) {
            if (part.range.contains(address) && address % 8 == 0)
                return part.words[(address - part.range.begin) / 8];
        }
        throw std::out_of_range("a read of " + std::to_string(address));
    }

private:
    struct Part {
        Range range;
        uintptr_t* words;
    };

    void add(Range range) {
        parts_.push_back({range, static_cast<uintptr_t*>(system::map_pages(range.size()))});
    }

    std::vector<Range> extents_;
    std::vector<Part> parts_;
};

std::vector<void*> allocate_on_two_arenas() {
    std::vector<void*> blocks;
    blocks.reserve(1000);
    const auto allocate = [&blocks] {
        std::mt19937 random(blocks.size());
        void* freed[300];
        for (void*& each : freed) {
            each = malloc(random() % 400);
            blocks.push_back(malloc(random() % 200));
        }
        for (void* each : freed) free(each);
    };
    std::thread(allocate).join();
    allocate();
    blocks.push_back(memalign(4096, 1 << 20));
    return blocks;
}

void expect_order(const HeapWalk& walk, const HeapImage& image) {
    uintptr_t end = 0;
    for (const Range block : walk.blocks) {
        ASSERT_TRUE(block.begin > end && !block.empty() && image.extent_at(block.begin).covers(block));
        end = block.end;
    }
}

// MI_FUZZ_ROUNDS gives a longer run.
TEST(GlibcHeap, IsWalkedWithinBoundsWhateverIsOverwritten) {
    const std::vector<void*> blocks = allocate_on_two_arenas();
    const Libc libc = find_libc();
    const CopiedImage image(libc.data);
    const HeapWalk sound = walk_heap(image, libc.data);
    ASSERT_EQ(sound.unwalked_bytes, 0);
    const Uses uses = find_uses(image, sound, {&libc.thread_locals, 1});
    ASSERT_EQ(uses.broken_lists, 0);
    for (void* block : blocks) {
        const Range* found = std::ranges::find(sound.blocks, system::address_of(block), &Range::begin);
        ASSERT_NE(found, sound.blocks.end());
        EXPECT_NEAR(found->size(), malloc_usable_size(block), 8);
        EXPECT_EQ(uses.of_block[found - sound.blocks.begin()], Use::program);
    }

    // The chunks' headers and links, and as often the arenas and the headers of their heaps.
    std::vector<uintptr_t> places[2];
    for (const Range block : sound.blocks)
        places[0].insert(places[0].end(), {block.begin - 16, block.begin - 8, block.begin});
    for (const Arena& arena : sound.arenas.all) {
        for (uintptr_t at = 0; at < 16 * 8; at += 8)
            places[1].insert(places[1].end(), {arena.state.begin + at - 48, arena.state.end - 8 - at});
        places[1].push_back(arena.top + 8);
    }
    const char* asked = getenv("MI_FUZZ_ROUNDS");
    std::mt19937_64 random(1);
    const auto any_place = [&] {
        const std::vector<uintptr_t>& some = places[random() % 4 == 0 ? 1 : 0];
        return some[random() % some.size()];
    };
    for (int round = 0; round < (asked != nullptr ? std::stoi(asked) : 300) && !HasFailure(); round++) {
        std::vector<std::pair<uintptr_t, uintptr_t>> originals;
        for (int changes = 1 << random() % 6; changes > 0; changes--) {
            const uintptr_t place = any_place(), own = image.at(place);
            const uintptr_t values[] = {
                0,        17,  any_place(), image.at(any_place()), own + 16, own ^ 1UL << random() % 48,
                random(), ~0UL};
            originals.emplace_back(place,
                                   std::exchange(image.at(place), values[random() % std::size(values)]));
        }
        system::release_all_scratch();
        const HeapWalk walk = walk_heap(image, libc.data);
        expect_order(walk, image);
        measure_arenas(image, walk, find_uses(image, walk, {&libc.thread_locals, 1}));
        for (; !originals.empty(); originals.pop_back())
            image.at(originals.back().first) = originals.back().second;
    }
}

}  // namespace
}  // namespace mi::glibc_heap
