// Caches the unwind rule and the site of each return address. A lookup takes no lock. Learning a rule, which
// happens once for each address, does.
#pragma once

#include <atomic>
#include <bit>
#include <cstdint>

#include "arch/unwind/frame_rule.h"
#include "system/lock.h"
#include "unwind/modules.h"

namespace mi::unwind {

// A site is a code location given as a module and an offset, so it stays valid when other code is loaded at
// the same address.
using SiteId = uint32_t;
inline constexpr SiteId generated_site = 1;  // code outside any module
inline constexpr SiteId truncated_site = 2;  // stands for outer frames that were dropped

struct Site {
    uintptr_t offset;  // within the call, or of the interrupted instruction
    ModuleId module;
    GeneralRule rule;
};

const Site& site_record(SiteId id);

// Guards learning and the module records. Taken before regions_lock().
system::Lock& learning_lock();

// Called when the loader frees `block`. If that is a module's link_map, the module has been unloaded, and its
// rules are retired. The loader still holds its lock, so no other code can be at those addresses yet.
void loader_frees(const void* block);

// Incremented when a module is unloaded, after which a remembered return address may belong to other code.
alignas(64) inline constinit std::atomic<uint32_t> code_generation{0};

namespace detail {

struct RuleTable {
    struct Entry {
        std::atomic<uintptr_t> key;
        std::atomic<uint64_t> rule;  // 0 once its module is unloaded
    };
    Entry* entries;
    size_t mask;

    // The entry with this key, or the empty one where it belongs.
    Entry& entry_for(uintptr_t key) const {
        for (size_t index = key * 0x9e3779b97f4a7c15 >> 32;; index++) {
            Entry& entry = entries[index & mask];
            const uintptr_t found = entry.key.load(std::memory_order_acquire);
            if (found == key || found == 0) [[likely]]
                return entry;
        }
    }
    uint64_t find(uintptr_t key) const {
        const Entry& entry = entry_for(key);
        // An empty entry may be filled for another key at any moment.
        const uint64_t rule = entry.rule.load(std::memory_order_acquire);
        return entry.key.load(std::memory_order_relaxed) == key ? rule : 0;
    }
};

// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is constinit
extern constinit std::atomic<const RuleTable*> rule_table;
Rule learn_rule(uintptr_t pc);

}  // namespace detail

inline Rule rule_for(uintptr_t pc) {
    const uint64_t rule = detail::rule_table.load(std::memory_order_acquire)->find(pc);
    return rule != 0 ? std::bit_cast<Rule>(rule) : detail::learn_rule(pc);
}

}  // namespace mi::unwind
