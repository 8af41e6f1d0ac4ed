#include "outside/replica/loaded_modules.h"

#include <sys/auxv.h>

#include <cstring>

#include "system/dynamic_symbols.h"
#include "system/elf_image.h"
#include "system/glibc_layout.h"
#include "system/linkage.h"
#include "system/regions.h"

namespace mi::replica {
namespace {

namespace glibc = system::glibc;
using system::address_of;
using system::ElfImage;
using system::pointer_to;

bool is_pointer(const void* pointer) {
    return address_of(pointer) % sizeof(void*) == 0 && system::is_readable(address_of(pointer));
}

// Whether the module's symbols are usable: the pages from its file, where they lie, can be read, and its
// dynamic section, which is read-only once relocated, still points into the module.
bool has_symbols(const link_map& module, const ElfImage& image) {
    return std::ranges::all_of(
               image.segments(),
               [&](const ElfImage::Segment& segment) {
                   const uintptr_t begin = image.range(segment).begin;
                   return segment.p_type != PT_LOAD || segment.p_filesz == 0 ||
                          (system::is_readable(begin) && system::is_readable(begin + segment.p_filesz - 1));
               }) &&
           system::Linkage(module).lies_within(image.extent());
}

void claim_unowned_pages(Range range) {
    std::vector<Range> pieces;
    system::for_each_piece({system::page_down(range.begin), system::page_up(range.end)},
                           [&](const system::Region& piece) {
                               if (piece.owner == system::Owner::nobody) pieces.push_back(piece.range);
                           });
    for (const Range piece : pieces) system::claim_region({piece, system::Owner::loader});
}

}  // namespace

bool has_symbols(const link_map& module) { return has_symbols(module, *ElfImage::of(module)); }

LoadedModules::LoadedModules(const Subject& subject, const Replica& replica)
    : subject_(subject), replica_(replica) {
    system::other_process = this;
    const link_map* previous = nullptr;
    // The links back rule out a circle.
    for (const link_map* module = first_module(); module != nullptr;
         previous = std::exchange(module, module->l_next)) {
        is_list_broken_ = !is_pointer(module) || module->l_prev != previous;
        if (is_list_broken_) break;
        add(*module);
    }
}

// A program that was started as an argument of the loader has no AT_BASE, and its AT_PHDR points at the
// loader's headers.
const link_map* LoadedModules::first_module() const {
    const uintptr_t base = subject_.auxiliary(AT_BASE) != 0 ? subject_.auxiliary(AT_BASE)
                                                            : system::page_down(subject_.auxiliary(AT_PHDR));
    const auto image = ElfImage::at(base, base);
    const ElfImage::Segment* dynamic = image ? image->find(PT_DYNAMIC) : nullptr;
    if (dynamic == nullptr || !is_readable(image->range(*dynamic).begin)) return nullptr;
    link_map loader{};
    loader.l_addr = base;
    loader.l_ld = pointer_to<ElfW(Dyn)>(image->range(*dynamic).begin);
    const auto* debug = has_symbols(loader, *image)
                            ? pointer_to<r_debug>(system::find_definition(loader, "_r_debug"))
                            : nullptr;
    return is_pointer(debug) ? debug->r_map : nullptr;
}

// The start of the file that its dynamic section is mapped from.
uintptr_t LoadedModules::header_of(const link_map& module) const {
    const Area* dynamic = system::find_by_address(replica_.areas(), address_of(module.l_ld));
    for (const Area* area = dynamic; area != nullptr;
         area = area != replica_.areas().begin() ? area - 1 : nullptr) {
        if (area->name == dynamic->name && area->offset == 0 &&
            ElfImage::by_header(module, area->range.begin).has_value())
            return area->range.begin;
    }
    return 0;
}

void LoadedModules::add(const link_map& module) {
    const auto image = ElfImage::by_header(module, header_of(module));
    if (!image || !is_readable(address_of(module.l_name)) || image->extent().empty()) return;
    const Range extent = image->extent();
    const auto after = std::ranges::upper_bound(extents_, extent.begin, {},
                                                [](const Extent& each) { return each.range.end; });
    if (after != extents_.end() && after->range.begin < extent.end) return;
    extents_.insert(after, {extent, &module});
    modules_.push_back(&module);
    if (!has_symbols(module, *image)) return;
    if (libc_ == nullptr && system::Linkage(module).defines("gnu_get_libc_version")) libc_ = &module;
    if (system::find_definition(module, "_rtld_global") != 0) loader_ = &module;
}

system::FoundModule LoadedModules::find_module(uintptr_t address) const {
    const auto found =
        std::ranges::upper_bound(extents_, address, {}, [](const Extent& each) { return each.range.end; });
    if (found == extents_.end() || !found->range.contains(address)) return {};
    return {found->module, found->range.begin};
}

bool LoadedModules::is_imported(std::string_view function) const {
    return std::ranges::any_of(modules_, [&](const link_map* module) {
        return module != libc_ && has_symbols(*module) && system::Linkage(*module).imports(function);
    });
}

// If a thread other than the main one forked this process, glibc no longer lists the original main thread.
// Its descriptor still lies in the loader's memory, so the last resort is a search.
void LoadedModules::learn_threads(scan::AddressSpace& space) const {
    const auto& threads = subject_.process.threads;
    if (!glibc::read_layout_of(*libc_, *loader_, threads.empty() ? 0 : threads[0].thread_pointer)) return;
    const auto is_main = [](const freeze::ThreadState& each) {
        return glibc::try_main_thread(each.thread_pointer);
    };
    if (std::ranges::any_of(threads, is_main) ||
        std::ranges::any_of(glibc::listed_descriptors(), glibc::try_main_thread))
        return;
    bool is_found = false;
    for (const Area& area : space.areas()) {
        if (area.file || area.shared || !area.writable || is_found) continue;
        space.for_each_run(area.range, scan::Pages::written, [&](Range run) {
            for (uintptr_t at = run.begin; at < run.end && !is_found; at += glibc::descriptor_alignment)
                is_found = glibc::try_main_thread(at);
        });
    }
    if (!is_found) glibc::forget_layout();
}

void LoadedModules::claim_loaders_pages() const {
    uintptr_t static_tls_size = 0;
    for (const link_map* module : modules_) {
        claim_unowned_pages(
            {address_of(module), address_of(module->l_name) - address_of(module) < system::page_size
                                     ? address_of(module->l_name)
                                     : address_of(module + 1)});
        static_tls_size = std::max(static_tls_size, glibc::static_tls_offset(*module));
    }
    if (!glibc::knowledge().descriptors) return;
    const uintptr_t main = glibc::main_thread_pointer();
    claim_unowned_pages({main - static_tls_size, glibc::descriptor(main).end});
    claim_targets_of_loader();
}

// Claims the anonymous pages that the loader's data points at. Two kinds of target are not the loader's: the
// main stack, whose area has a name, and thread descriptors, whose list links point back into the loader's
// data.
void LoadedModules::claim_targets_of_loader() const {
    const auto is_loaders = [&](uintptr_t target, Range data) {
        const Range link{target & ~(sizeof target - 1), target + 2 * sizeof target};
        const auto area = std::ranges::upper_bound(subject_.areas, target, {},
                                                   [](const Area& each) { return each.range.end; });
        return area != subject_.areas.end() && area->range.covers(link) && area->name.empty() &&
               area->writable && is_readable(link.begin) && is_readable(link.end - 1) &&
               !data.contains(system::word_at(link.begin)) &&
               !data.contains(system::word_at(link.begin + sizeof target));
    };
    const ElfImage image = *ElfImage::of(*loader_);
    for (const ElfImage::Segment& segment : image.segments()) {
        if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
        const Range data = image.range(segment);
        for (uintptr_t at = system::page_down(data.begin); at < data.end && is_readable(at);
             at += sizeof at) {
            const uintptr_t target = system::word_at(at);
            if (is_loaders(target, data)) claim_unowned_pages({target, target + 1});
        }
    }
}

}  // namespace mi::replica
