// The subject's modules and glibc's data about its threads, read from the loader's lists in the replica.
#pragma once

#include <optional>

#include "outside/replica/replica.h"
#include "scan/address_space.h"
#include "system/other_process.h"

namespace mi::replica {

// Whether its dynamic symbols can be read.
bool has_symbols(const link_map& module);

class LoadedModules final : public system::OtherProcess {
public:
    // From here on, the functions of `system` answer for the subject.
    LoadedModules(const Subject& subject, const Replica& replica);

    bool is_readable(uintptr_t address) const override { return replica_.is_readable(address); }
    system::FoundModule find_module(uintptr_t address) const override;
    std::span<const link_map* const> modules() const override { return modules_; }

    // Null if it is not loaded, or cannot be read.
    const link_map* libc() const { return libc_; }
    const link_map* loader() const { return loader_; }
    // Whether a damaged link may hide modules.
    bool is_list_broken() const { return is_list_broken_; }

    // Whether a module other than libc uses this function.
    bool is_imported(std::string_view function) const;

    // Tells system::glibc where the subject keeps its threads' data.
    void learn_threads(scan::AddressSpace& space) const;
    // Claims the memory that the loader took before malloc was ready.
    void claim_loaders_pages() const;

private:
    struct Extent {
        Range range;
        const link_map* module;
    };

    const link_map* first_module() const;
    uintptr_t header_of(const link_map& module) const;
    void add(const link_map& module);
    void claim_targets_of_loader() const;

    const Subject& subject_;
    const Replica& replica_;
    std::vector<const link_map*> modules_;
    std::vector<Extent> extents_;  // by rising address
    const link_map *libc_ = nullptr, *loader_ = nullptr;
    bool is_list_broken_ = false;
};

}  // namespace mi::replica
