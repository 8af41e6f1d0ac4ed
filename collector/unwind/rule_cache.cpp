#include "unwind/rule_cache.h"

#include <sys/mman.h>

#include <mutex>
#include <span>

#include "system/chunked_table.h"
#include "unwind/libunwind_probe.h"

namespace mi::unwind {
namespace {

using detail::RuleTable;

constexpr SiteId max_sites = 1 << site_bits;
constexpr Rule last_frame(SiteId site) { return {Rule::outermost, site, 0, 0}; }
constexpr Rule unknown_code = last_frame(generated_site);

constinit system::Lock lock;
constinit system::SideStack<64 << 10> learning_stack;
constinit system::ChunkedTable<Site, max_sites, 1 << 13> sites;
SiteId next_site = truncated_site + 1;

RuleTable::Entry first_entries[512];
constinit const RuleTable first_table{first_entries, std::size(first_entries) - 1};
size_t used_entries = 0;

std::span<RuleTable::Entry> entries_of(const RuleTable& table) { return {table.entries, table.mask + 1}; }

// The key under which an unloaded module's rule stays in the table, so that the module gets the same sites if
// it is loaded again at another address.
uintptr_t place_key(ModuleId module, uintptr_t pc_in_file) {
    return uintptr_t{1} << 62 | uintptr_t{module} << 40 | pc_in_file;
}

bool replace_table() {
    const RuleTable& old = *detail::rule_table;
    const size_t live =
        std::ranges::count_if(entries_of(old), [](const auto& entry) { return entry.rule != 0; });
    const size_t count = std::bit_ceil(std::max(3 * live, std::size(first_entries)));
    auto* entries = static_cast<RuleTable::Entry*>(system::map_table((count + 1) * sizeof(RuleTable::Entry)));
    if (entries == nullptr) return false;
    const auto* table = new (entries + count) RuleTable{entries, count - 1};
    for (const RuleTable::Entry& entry : entries_of(old)) {
        if (entry.rule == 0) continue;
        RuleTable::Entry& moved = table->entry_for(entry.key);
        moved.key = entry.key.load();
        moved.rule = entry.rule.load();
    }
    used_entries = live;
    detail::rule_table = table;
    // Other threads may still be reading the old entries, so they stay mapped. A reader that finds zeroes
    // just takes the slow path.
    if (&old != &first_table)
        system::call(SYS_madvise, old.entries, entries_of(old).size_bytes(), MADV_DONTNEED);
    return true;
}

void remember(uintptr_t key, Rule rule) {
    if (2 * used_entries > detail::rule_table.load()->mask && !replace_table()) return;
    RuleTable::Entry& entry = detail::rule_table.load()->entry_for(key);
    if (entry.key.exchange(key) == 0) used_entries++;
    entry.rule = std::bit_cast<uint64_t>(rule);
}

Rule compact(const GeneralRule& full, SiteId site) {
    constexpr int word = sizeof(void*);
    Rule rule{.kind = Rule::general, .site = site, .bp_words_below = 0, .frame_words = 0};
    const auto words_below_caller = [&full](const Source& source) {
        const int64_t distance = int64_t{full.sp.offset} - source.offset;
        return source.stored && source.from_bp == full.sp.from_bp && distance % word == 0 ? distance / word
                                                                                          : -1;
    };
    const bool keeps_bp = !full.bp.stored && full.bp.from_bp && full.bp.offset == 0;
    const int64_t bp_words = keeps_bp ? 0 : words_below_caller(full.bp), frame_words = full.sp.offset / word;
    if (full.signal_frame || full.sp.stored || full.sp.offset % word != 0 || !full.pc_below_callers_sp ||
        frame_words <= 0 || frame_words >= 1 << 24 || (!keeps_bp && bp_words <= 0) || bp_words >= 1 << 16) {
        return rule;
    }
    rule.kind = full.sp.from_bp ? Rule::from_bp : Rule::from_sp;
    rule.bp_words_below = bp_words;
    rule.frame_words = frame_words;
    return rule;
}

Rule new_site(ModuleId module, const system::ElfImage& image, uintptr_t pc) {
    Site* site = sites.provide(next_site);
    if (site == nullptr) return unknown_code;
    const SiteId id = next_site++;
    const bool is_return_address = (pc & interrupted) == 0;
    const uintptr_t address = is_return_address ? pc - 1 : pc & ~interrupted;
    const auto full = probe_rule(image, address);
    *site = {address - image.bias(), module, full.value_or(GeneralRule{})};

    // A return address that follows no call is the start of a trampoline, such as makecontext's. The byte
    // before it belongs to another function, so the site must be the address itself.
    const bool is_trampoline = is_return_address && !follows_a_call(image, pc);
    if (is_trampoline) site->offset++;
    return full && (!is_trampoline || site->rule.signal_frame) ? compact(site->rule, id) : last_frame(id);
}

Rule learn_in_module(const link_map& loaded, uintptr_t pc) {
    const auto image = system::ElfImage::of(loaded);
    const auto* segment = image ? image->segment_at((pc & ~interrupted) - 1) : nullptr;
    if (segment == nullptr || (segment->p_flags & PF_X) == 0) return unknown_code;
    const auto module = record_module(loaded, *image);
    if (!module) return unknown_code;

    // Another thread may have learnt it while this one waited for the lock.
    const RuleTable& table = *detail::rule_table;
    if (const uint64_t known = table.find(pc)) return std::bit_cast<Rule>(known);
    auto rule = std::bit_cast<Rule>(table.find(place_key(*module, pc - image->bias())));
    if (rule.site == 0) rule = new_site(*module, *image, pc);
    remember(pc, rule);
    return rule;
}

// Moves the module's rules from their addresses to their place_key. Returns false if that replaced the table
// before all were moved, and the caller must then try again.
bool retire_addresses(ModuleId id, const Module& module) {
    const RuleTable* table = detail::rule_table;
    for (RuleTable::Entry& entry : entries_of(*table)) {
        const uintptr_t pc = entry.key;
        if (entry.rule == 0 || !module.extent.contains((pc & ~interrupted) - 1)) continue;
        remember(place_key(id, pc - module.bias), std::bit_cast<Rule>(entry.rule.exchange(0)));
        if (table != detail::rule_table) return false;
    }
    return true;
}

}  // namespace

constinit std::atomic<const RuleTable*> detail::rule_table{&first_table};

Rule detail::learn_rule(uintptr_t pc) {
    // An address outside all modules is not cached: generated code keeps using new addresses, and a module
    // may be loaded there later.
    const link_map* loaded = system::module_at((pc & ~interrupted) - 1);
    if (loaded == nullptr) return unknown_code;

    const std::lock_guard guard(lock);
    Rule rule{};
    learning_stack.run([&] {
        const system::ErrnoKept errno_kept;
        rule = learn_in_module(*loaded, pc);
    });
    return rule;
}

const Site& site_record(SiteId id) { return sites[id]; }

system::Lock& learning_lock() { return lock; }

void loader_frees(const void* block) {
    const auto id = block != nullptr ? find_loaded_module(static_cast<const link_map*>(block)) : std::nullopt;
    if (!id) return;
    const std::lock_guard guard(lock);
    Module& module = module_record(*id);
    module.loaded = nullptr;
    while (!retire_addresses(*id, module)) {
    }
    code_generation++;
}

}  // namespace mi::unwind
