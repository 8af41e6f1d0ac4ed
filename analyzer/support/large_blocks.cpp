#include "support/large_blocks.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <new>

#include "support/address.h"
#include "support/descriptor.h"

namespace mi {
namespace {

struct LargeBlock {
    size_t size = 0;
    bool is_private = true;
    Descriptor file = Descriptor();  // kept while the block may grow
};

struct LargeBlocks {
    std::recursive_mutex mutex;  // the map's own nodes are freed through here
    std::map<void*, LargeBlock> all;
    // Freed private blocks. They count against the budget, and save the kernel from zeroing new pages.
    std::map<void*, LargeBlock> spare;
    size_t private_bytes = 0, budget = size_t{16} << 20;
};

// Never destroyed, since other static objects may own blocks.
LargeBlocks& large_blocks() {
    static LargeBlocks& blocks = *new LargeBlocks;
    return blocks;
}

// Blocks on the disk are reserved, or a full disk would be a SIGBUS. Past its limit, the kernel would kill
// the process.
bool extend(const Descriptor& file, size_t size) {
    rlimit limit{};
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size < limit.rlim_cur &&
           fallocate(file.get(), 0, 0, static_cast<off_t>(size)) == 0;
}

// /tmp comes last, since it is often in memory.
Descriptor nameless_file(size_t size) {
    for (const char* directory : {static_cast<const char*>(std::getenv("TMPDIR")), "/var/tmp", "/tmp"}) {
        Descriptor file(directory != nullptr
                            ? open(directory, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)
                            : -1);
        if (file && extend(file, size)) return file;
    }
    return Descriptor();
}

// These arrays are reached at random, and filled once. Both are slow with small pages.
void* map_pages(void* place, size_t size, int protection, int flags, int file, uint64_t offset = 0) {
    void* pages = mmap(place, size, protection, flags | (place != nullptr ? MAP_FIXED : 0), file,
                       static_cast<off_t>(offset));
    if (pages == MAP_FAILED) return nullptr;
    madvise(pages, size, MADV_HUGEPAGE);
    return pages;
}

// Unmaps spare blocks until `size` more bytes fit into the budget. Returns whether they do.
bool make_room(LargeBlocks& blocks, size_t size) {
    while (blocks.private_bytes + size > blocks.budget && !blocks.spare.empty()) {
        const auto spare = blocks.spare.extract(blocks.spare.begin());
        munmap(spare.key(), spare.mapped().size);
        blocks.private_bytes -= spare.mapped().size;
    }
    return blocks.private_bytes + size <= blocks.budget;
}

// Resizes the spare block that is nearest in size, and takes it out of the budget. Null if there is none.
void* take_spare(LargeBlocks& blocks, size_t size) {
    if (blocks.spare.empty()) return nullptr;
    const auto spare =
        blocks.spare.extract(std::ranges::min_element(blocks.spare, {}, [size](const auto& each) {
            return std::max(each.second.size, size) - std::min(each.second.size, size);
        }));
    const size_t old_size = spare.mapped().size;
    blocks.private_bytes -= old_size;
    void* pages = make_room(blocks, size) ? mremap(spare.key(), old_size, size, MREMAP_MAYMOVE) : MAP_FAILED;
    if (pages != MAP_FAILED) return pages;
    munmap(spare.key(), old_size);
    return nullptr;
}

void* map_block(size_t size, bool prefers_file) {
    LargeBlocks& blocks = large_blocks();
    const std::lock_guard lock(blocks.mutex);
    LargeBlock block{size};
    const auto in_memory = [&] {
        return map_pages(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    };
    void* pages = prefers_file ? nullptr : take_spare(blocks, size);
    if (pages == nullptr && !prefers_file && make_room(blocks, size)) pages = in_memory();
    if (pages == nullptr && (block.file = nameless_file(size))) {
        pages = map_pages(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, block.file.get());
        block.is_private = pages == nullptr;
        if (!prefers_file || block.is_private) block.file = Descriptor();
    }
    if (pages == nullptr && (pages = in_memory()) == nullptr) throw std::bad_alloc();
    blocks.private_bytes += block.is_private ? size : 0;
    blocks.all.emplace(pages, std::move(block));
    return pages;
}

// Null unless it is a large block that can grow without a copy.
void* remap_block(void* pages, size_t size) {
    LargeBlocks& blocks = large_blocks();
    const std::lock_guard lock(blocks.mutex);
    const auto found = blocks.all.find(pages);
    if (found == blocks.all.end() || (!found->second.is_private && !extend(found->second.file, size)))
        return nullptr;
    void* moved = mremap(pages, found->second.size, size, MREMAP_MAYMOVE);
    if (moved == MAP_FAILED) return nullptr;
    auto entry = blocks.all.extract(found);
    blocks.private_bytes += entry.mapped().is_private ? size - entry.mapped().size : 0;
    entry.key() = moved;
    entry.mapped().size = size;
    blocks.all.insert(std::move(entry));
    return moved;
}

bool write_whole(const Descriptor& file, const char* bytes, size_t size) {
    for (ssize_t written = 0; size > 0; bytes += written, size -= written) {
        if ((written = write(file.get(), bytes, size)) <= 0) return false;
    }
    return true;
}

}  // namespace

void expect_objects(uint64_t count) {
    constexpr size_t bytes_per_object = 24;
    const size_t memory = sysconf(_SC_PHYS_PAGES) * page_size;
    LargeBlocks& blocks = large_blocks();
    const std::lock_guard lock(blocks.mutex);
    blocks.budget =
        std::max(blocks.budget, std::min((size_t{16} << 20) + count * bytes_per_object, memory / 2));
}

void* allocate_block(size_t size) {
    if (size > PTRDIFF_MAX) throw std::bad_alloc();
    void* block = size < large_block ? std::malloc(size) : map_block(rounded_up(size, page_size), false);
    if (block == nullptr) throw std::bad_alloc();
    return block;
}

void* grow_block(void* block, size_t old_size, size_t size) {
    if (size > PTRDIFF_MAX) throw std::bad_alloc();
    void* moved =
        size < large_block ? std::realloc(block, size) : remap_block(block, rounded_up(size, page_size));
    if (moved != nullptr) return moved;
    if (size < large_block) throw std::bad_alloc();
    moved = map_block(rounded_up(size, page_size), true);
    if (old_size > 0) std::memcpy(moved, block, old_size);
    free_block(block);
    return moved;
}

void free_block(void* block) noexcept {
    if (block != nullptr && reinterpret_cast<uintptr_t>(block) % page_size == 0) [[unlikely]] {
        LargeBlocks& blocks = large_blocks();
        const std::lock_guard lock(blocks.mutex);
        if (auto entry = blocks.all.extract(block)) {
            if (entry.mapped().is_private) {
                blocks.spare.insert(std::move(entry));
                make_room(blocks, 0);
            } else {
                munmap(block, entry.mapped().size);
            }
            return;
        }
    }
    std::free(block);
}

void move_blocks_to_files() {
    LargeBlocks& blocks = large_blocks();
    const std::lock_guard lock(blocks.mutex);
    for (auto& [pages, block] : blocks.all) {
        const Descriptor file = block.is_private ? nameless_file(block.size) : Descriptor();
        if (!file || !write_whole(file, static_cast<const char*>(pages), block.size)) continue;
        if (map_pages(pages, block.size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get()) == nullptr)
            throw std::bad_alloc();
        block.is_private = false;
        blocks.private_bytes -= block.size;
    }
}

bool map_over_block(void* block, size_t size, int file, uint64_t offset) {
    LargeBlocks& blocks = large_blocks();
    const std::lock_guard lock(blocks.mutex);
    const auto found = blocks.all.find(block);
    if (found == blocks.all.end()) return false;
    if (map_pages(block, size, PROT_READ, MAP_SHARED, file, offset) == nullptr) throw std::bad_alloc();
    blocks.private_bytes -= std::exchange(found->second.is_private, false) ? found->second.size : 0;
    found->second.file = Descriptor();
    return true;
}

}  // namespace mi
