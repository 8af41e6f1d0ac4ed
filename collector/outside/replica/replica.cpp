#include "outside/replica/replica.h"

#include <sys/mman.h>

#include <cstring>
#include <mutex>

#include "outside/replica/outcome.h"
#include "scan/faults.h"

namespace mi::replica {
namespace {

using system::call;
using system::page_size;

Replica* the_replica = nullptr;

long map_nothing(Range range, int protection, int placement) {
    return call(SYS_mmap, range.begin, range.size(), protection,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | placement, -1, 0);
}

long unless_refused(long result) {
    if (system::failed(result)) system::exit_process(system::exit_out_of_memory);
    return result;
}

// Runtimes reserve terabytes.
bool is_only_reserved(const Area& area) {
    return !area.file && !area.writable && !area.is_module && area.anonymous + area.swapped == 0;
}

// Without address randomisation, the kernel gives these the same place in every process.
void unmap_first_stack_and_vdso() {
    std::string_view maps = system::File::open("/proc/self/maps").read_into_scratch();
    while (const auto own = system::take_area(maps)) {
        if (own->name == "[stack]" || own->name == "[vdso]" || own->name.starts_with("[vvar"))
            call(SYS_munmap, own->range.begin, own->range.size());
    }
}

}  // namespace

Replica::Replica(const Subject& subject) : source_(*subject.source) {
    for (const Area& area : subject.areas) areas_.push_back(area);
    for (const Range range : subject.hidden) hidden_.push_back({range});
    unmap_first_stack_and_vdso();
    reserve();

    constexpr size_t size = slot_count * part_size;
    slots_file_ = system::File(unless_refused(call(SYS_memfd_create, "mi-scan", MFD_CLOEXEC)));
    unless_refused(call(SYS_ftruncate, slots_file_.descriptor(), size));
    slot_bytes_ = system::pointer_to<char>(unless_refused(
        call(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, slots_file_.descriptor(), 0)));

    the_replica = this;
    system::set_signal_action(SIGSEGV, system::SignalAction::calling(on_fault, 0, system::all_signals));
    system::set_signal_mask(system::signal_bit(SIGSEGV), SIG_UNBLOCK);
}

// The kernel maps nothing at the lowest addresses and in the highest page, so the parts there are cut.
void Replica::reserve() {
    constexpr Range usable{0x10000, (uintptr_t{1} << system::address_bits) - page_size};
    for (const Area& area : areas_) {
        const Range parts = usable.within(
            {area.range.begin & ~(part_size - 1), (area.range.end + part_size - 1) & ~(part_size - 1)});
        if (is_only_reserved(area) || parts.empty()) continue;
        if (reserved_.empty() || reserved_.back().range.end < parts.begin) reserved_.push_back({parts});
        reserved_.back().range.end = parts.end;
    }
    for (const Reserved& each : reserved_) {
        const long mapped = map_nothing(each.range, PROT_NONE, MAP_FIXED_NOREPLACE);
        if (mapped == -EEXIST || static_cast<uintptr_t>(unless_refused(mapped)) != each.range.begin)
            system::exit_process(collided);
    }
}

std::span<const Area> Replica::areas_in(Range range) const { return system::overlapping(areas_, range); }

bool Replica::is_readable(uintptr_t address) const {
    const Area* area = system::find_by_address(areas_, address);
    return area != nullptr && !area->device && !is_only_reserved(*area) &&
           system::find_by_address(hidden_, address) == nullptr;
}

void Replica::fill(Range pages, char* bytes) const {
    uintptr_t done = pages.begin;
    for (const Area& area : areas_in(pages)) {
        const Range part = pages.within(area.range);
        if (!is_readable(part.begin)) continue;
        memset(bytes + (done - pages.begin), 0, part.begin - done);
        source_.read(area, part, bytes + (part.begin - pages.begin));
        done = part.end;
    }
    memset(bytes + (done - pages.begin), 0, pages.end - done);
}

// A damaged pointer may lead anywhere, and then finds zeroes.
void Replica::on_fault(int /*signal*/, siginfo_t* info, void* context) {
    if (info->si_code <= 0) return;  // sent by a process
    Replica& replica = *the_replica;
    const uintptr_t address = system::address_of(info->si_addr), part = address & ~(part_size - 1);
    if (!system::was_reading(*static_cast<ucontext_t*>(context))) system::exit_process(scan::exit_faulted);
    if (system::find_by_address(replica.reserved_, address) == nullptr) {
        constexpr int most_strays = 1 << 14;
        static std::atomic<int> strays;
        const Range page{system::page_down(address), system::page_down(address) + page_size};
        const long mapped = page.begin != 0 ? map_nothing(page, PROT_READ, MAP_FIXED_NOREPLACE) : -EFAULT;
        if ((system::failed(mapped) && mapped != -EEXIST) || strays++ == most_strays)
            system::exit_process(scan::exit_faulted);
    } else if (std::ranges::any_of(replica.areas_in({part, part + part_size}), &Area::is_module)) {
        replica.fetch_for_good(part);
    } else {
        replica.fetch_into_slot(part);
    }
}

// Parts that overlap a module are never dropped, since vtables and unwind tables are read throughout the
// scan.
void Replica::fetch_for_good(uintptr_t part) {
    const Range pages =
        system::overlapping(reserved_, {part, part + part_size})[0].range.within({part, part + part_size});
    const long fresh = unless_refused(map_nothing({0, pages.size()}, PROT_READ | PROT_WRITE, 0));
    fill(pages, system::pointer_to<char>(fresh));
    unless_refused(
        call(SYS_mremap, fresh, pages.size(), pages.size(), MREMAP_MAYMOVE | MREMAP_FIXED, pages.begin));
}

// A part appears only when it is whole. A worker that reads it before then faults again.
void Replica::fetch_into_slot(uintptr_t part) {
    const auto pages_of = [this](uintptr_t start) {
        const Range whole{start, start + part_size};
        return system::overlapping(reserved_, whole)[0].range.within(whole);
    };
    // A slot stores its part's last address, since 0 marks an empty slot and the lowest part starts at 0.
    const uintptr_t key = part + part_size - 1;
    size_t index = 0;
    {
        const std::lock_guard guard(lock_);
        if (is_in_slot(part)) return void(call(SYS_sched_yield));
        do {
            index = next_slot_++ % slot_count;
        } while (slots_[index].is_filling);
        slots_[index].is_filling = true;
        if (const uintptr_t old = slots_[index].part.exchange(key))
            unless_refused(map_nothing(pages_of(old + 1 - part_size), PROT_NONE, MAP_FIXED));
    }
    const Range pages = pages_of(part);
    fill(pages, slot_bytes_ + index * part_size);
    unless_refused(call(SYS_mmap, pages.begin, pages.size(), PROT_READ, MAP_SHARED | MAP_FIXED | MAP_POPULATE,
                        slots_file_.descriptor(), index * part_size));
    slots_[index].is_filling = false;
}

bool Replica::is_in_slot(uintptr_t address) const {
    return std::ranges::any_of(slots_, [key = address | (part_size - 1)](const Slot& slot) {
        return slot.part.load(std::memory_order_relaxed) == key;
    });
}

const char* Replica::peek(Range range) const {
    if (range.size() > PeekCache::longest || (is_in_slot(range.begin) && is_in_slot(range.end - 1)))
        return system::pointer_to<const char>(range.begin);
    return caches_.mine().read(range, [this](Range part, char* bytes) {
        if (part.size() < page_size)
            return is_readable(part.begin) && source_.read_part(areas_in(part)[0], part, bytes);
        fill(part, bytes);
        return true;
    });
}

}  // namespace mi::replica
