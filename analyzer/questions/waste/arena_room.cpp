// An arena does not know which of its pieces are still in use, and a pool keeps that in bits that a snapshot
// does not have. Pointers tell two things: a block that only its arena leads to is idle, and the arena's own
// cursor shows how much of its newest block it has not handed out yet.
#include "questions/waste/arena_room.h"

#include <unordered_set>

namespace mi {
namespace {

// In a monotonic_buffer_resource: from its cursor to its pointer to the newest block, and that block's
// footer.
constexpr uint64_t cursor_to_head = 48, footer = 16;
constexpr uint64_t block_unit = 64;  // its blocks are multiples of this
// In Protocol Buffers: the header that each thread has in its first block.
constexpr uint64_t serial_arena = 128;

class ArenaFinder {
public:
    ArenaFinder(const Heap& heap, Names& names, WasteTally& tally)
        : heap_(heap),
          references_(heap.references()),
          names_(names),
          tally_(tally),
          owners_(tally.owners()) {}

    void run() {
        for (const Node block : owners_.live_blocks()) {
            const View& view = heap_.typing().view(block);
            if (view.part == Reach::arenas || (is_of_pool(block) && view.type == no_type)) add_block(block);
        }
        if (arenas_.empty()) return;
        find_blocks_in_use();
        for (const auto& [key, arena] : arenas_) report(arena);
    }

private:
    struct Arena {
        enum class Kind : uint8_t { protobuf, monotonic, pool };
        Kind kind = Kind::protobuf;
        Node first = none;  // the first part that its own pointer leads to
        std::vector<Node> blocks = {};
    };

    bool is_of_pool(Node node) const {
        const View& view = heap_.typing().view(node);
        return view.part && view.part != Reach::arenas && view.name.starts_with("std::pmr::") &&
               view.name.find("pool") != std::string::npos;
    }

    void add_block(Node block) {
        Node first = block;
        while (is_of_pool(first) && is_of_pool(owners_.owner_of(first))) first = owners_.owner_of(first);
        const Arena::Kind kind = is_of_pool(block) ? Arena::Kind::pool
                                 : heap_.typing().view(block).name.starts_with("std::")
                                     ? Arena::Kind::monotonic
                                     : Arena::Kind::protobuf;
        if (!heap_.typing().label(owners_.edge_to(first)).owns()) return;
        Arena& arena = arenas_
                           .try_emplace({owners_.owner_of(first), references_.from[owners_.edge_to(first)]},
                                        Arena{kind, first})
                           .first->second;
        arena.blocks.push_back(block);
        arena_of_[block] = &arena;
    }

    bool is_arenas_own(Node source, Edge edge, const Arena& arena) const {
        const Node target = references_.target[edge];
        const uint64_t from = references_.from[edge], into = references_.into[edge];
        const Edge own = owners_.edge_to(arena.first);
        if (heap_.whole_of(source) == heap_.whole_of(owners_.owner_of(arena.first)) &&
            arena.kind != Arena::Kind::pool) {
            const uint64_t head = references_.from[own];
            if (from == head || (arena.kind == Arena::Kind::monotonic && from + cursor_to_head == head))
                return true;
        }
        switch (arena.kind) {
            case Arena::Kind::pool:
                return source == owners_.owner_of(target);
            case Arena::Kind::monotonic:
                return into + footer == heap_.amount(target).size && arena_of_.contains(source);
            case Arena::Kind::protobuf:
                break;
        }
        // No message starts where a block's header is. The thread's header leads to the newest block.
        return into == 0 || (target == arena.first && into == references_.into[own]) ||
               (source == arena.first && from < references_.into[own] + 8 * word_size);
    }

    void find_blocks_in_use() {
        std::vector<Node> pending;
        const auto follow = [&](Node source) {
            heap_.all_references().for_edges_from(source, [&](Edge edge, Node target) {
                const View& view = heap_.typing().view(target);
                if (!view.part || view.type != no_type || heap_.reasons().strength(edge) == Strength::dead)
                    return;
                const auto arena = arena_of_.find(target);
                if (arena != arena_of_.end() && !is_arenas_own(source, edge, *arena->second) &&
                    in_use_.insert(target).second)
                    pending.push_back(target);
            });
        };
        for (Node source = 0; source < heap_.node_count(); source++) {
            if (heap_.is_live(source) && !arena_of_.contains(source)) follow(source);
        }
        while (!pending.empty()) {
            const Node block = pending.back();
            pending.pop_back();
            follow(block);
        }
    }

    // Of the newest block.
    uint64_t untouched_in(const Arena& arena) const {
        const Edge own = owners_.edge_to(arena.first);
        if (arena.kind == Arena::Kind::monotonic) {
            // A variable's fields have their references apart.
            const Node source = owners_.owner_of(arena.first);
            for (const Node holder : {source, heap_.whole_of(source)}) {
                for (Edge edge = references_.first[holder]; edge < references_.first[holder + 1]; edge++) {
                    if (references_.from[edge] + cursor_to_head == references_.from[own] &&
                        references_.target[edge] == references_.target[own] &&
                        references_.into[edge] <= references_.into[own])
                        return (references_.into[own] - references_.into[edge]) / block_unit * block_unit;
                }
            }
        }
        if (arena.kind != Arena::Kind::protobuf) return 0;
        // A snapshot has no pointers from a block into itself, but it tells which pages were never touched.
        if (arena.blocks.size() == 1) {
            const auto& unusual = heap_.snapshot().unusual_blocks;
            const auto found = std::ranges::lower_bound(unusual, arena.first, {}, &UnusualBlock::id);
            return found != unusual.end() && found->id == arena.first ? found->absent : 0;
        }
        // The header has the cursor and its limit side by side.
        for (Edge edge = references_.first[arena.first]; edge + 1 < references_.first[arena.first + 1];
             edge++) {
            const uint64_t from = references_.from[edge], cursor = references_.into[edge],
                           limit = references_.into[edge + 1];
            if (from >= references_.into[own] + serial_arena) break;
            if (from >= references_.into[own] && references_.from[edge + 1] == from + word_size &&
                cursor != 0 && cursor <= limit && references_.target[edge] == references_.target[edge + 1])
                return limit - cursor;
        }
        return 0;
    }

    void report(const Arena& arena) {
        uint64_t size = 0, idle = 0;
        for (const Node block : arena.blocks) {
            size += heap_.amount(block).size;
            if (!in_use_.contains(block)) idle += heap_.amount(block).size;
        }
        const bool is_protobufs = arena.kind == Arena::Kind::protobuf;
        const auto add = [&](std::string_view change, uint64_t saving) {
            const OwnerPaths::Id owner = owners_.id_of_container(arena.first);
            tally_.add(WasteRow::Kind::spare, names_.name_of(arena.first), owner, change, saving);
        };
        if (idle == size) {
            add(is_protobufs ? "call Reset: nothing points into it" : "call release: nothing points into it",
                idle);
        } else if (2 * idle > size) {
            add("move what is still in use to a new one: nothing points into most of its blocks", idle);
        } else if (const uint64_t untouched = untouched_in(arena); 4 * untouched > size) {
            add(is_protobufs ? "set start_block_size to what it uses"
                             : "give it an initial size of what it uses",
                untouched);
        }
    }

    const Heap& heap_;
    const References& references_;
    Names& names_;
    WasteTally& tally_;
    OwnerPaths& owners_;
    std::map<std::pair<Node, uint64_t>, Arena> arenas_;  // by where its pointer lies
    std::unordered_map<Node, const Arena*> arena_of_;
    std::unordered_set<Node> in_use_;
};

}  // namespace

void find_arena_room(const Heap& heap, Names& names, WasteTally& tally) {
    ArenaFinder(heap, names, tally).run();
}

}  // namespace mi
