#include "scan/snapshot.h"

#include "ledger/heap_errors.h"
#include "ledger/other_heaps.h"
#include "scan/faults.h"
#include "scan/hooked.h"
#include "scan/lent_memory.h"
#include "scan/object_writer.h"
#include "scan/references.h"
#include "scan/resident.h"
#include "scan/roots.h"
#include "system/text.h"

namespace mi::scan {
namespace {

using format::GapKind;
using format::SnapshotWriter;

class Scan {
public:
    Scan(const freeze::FrozenProcess& process, AddressSpace& space, format::Output& output)
        : process_(process),
          space_(space),
          output_(output),
          threads_(process, space, modules_),
          memory_(divide_memory()),
          objects_(space, threads_.origins_of_unjoined()),
          residency_(space, objects_, memory_),
          stacks_(objects_, modules_),
          writer_(output) {}

    void write(const format::ProcessRecord& header, const std::optional<format::GapRecord>& blind_spot) {
        writer_.header(header, objects_.count(), memory_);
        modules_.write(writer_, space_);
        stacks_.write(writer_);
        write_given_names(writer_);
        write_graph();
        if (output_.error() != 0) return;
        write_declared_edges(objects_, writer_);
        write_layouts(writer_);
        write_calls(stacks_.ids(), writer_);
        write_memory_files(process_, writer_);

        if (blind_spot) writer_.gap(*blind_spot);
        write_other_heaps(blind_spot ? blind_spot->name : "");
        write_gap(GapKind::unreadable, space_.hidden_bytes() + faulted_bytes());
        write_gap(GapKind::running_threads, process_.running_threads);
        write_gap(GapKind::overrun, objects_.overrun_blocks() + ledger::past_overruns);
        write_kernel_gaps();
        write_glibc_gaps(writer_);
        write_misuse(writer_);
        writer_.finish();
    }

private:
    format::MemoryRecord divide_memory() {
        lent_.claim_again();
        return measure_resident(process_, space_);
    }

    void write_other_heaps(std::string_view already_named) {
        for (const LoadedModule& module : modules_.loaded()) {
            const std::string_view name = system::base_name(module.map->l_name);
            if (name != already_named && ledger::other_heaps::is_in_use(*module.map))
                writer_.gap({GapKind::other_heap, 0, name});
        }
    }

    // The kernel does not list the requests that are under way, each of which has a word of the program's.
    void write_kernel_gaps() {
        if (process_.lacks_epoll_data) writer_.gap({GapKind::kernel, 0, "epoll"});
        if (process_.has_piped_data) writer_.gap({GapKind::kernel, 0, "a pipe to itself"});
        for (const auto& [name, mapping] :
             {std::pair{"io_uring", "anon_inode:[io_uring]\n"}, {"AIO", " /[aio] "}}) {
            if (process_.maps.find(mapping) != std::string_view::npos)
                writer_.gap({GapKind::kernel, 0, name});
        }
    }

    void write_graph() {
        const Portions portions(space_, objects_, roots_inside_objects(modules_, threads_));
        Survey survey(space_, objects_, portions);
        Survey::Pass survey_of_roots(survey);
        pass_over_roots(survey_of_roots);
        const EqualGroups equal_groups(space_, objects_, survey.strings(), portions);

        Classes classes(modules_, objects_);
        write_objects(space_, {objects_, residency_, stacks_, survey, equal_groups, classes}, portions,
                      writer_, output_);
        if (output_.error() != 0) return;
        survey.tables().write(writer_);
        classes.write(writer_);
        threads_.write(writer_, modules_, stacks_.ids());
        RootReferences references(space_, objects_, writer_);
        references.look_for(survey.disguised_for(survey_of_roots.findings()));
        pass_over_roots(references);
        references.drain();
    }

    void pass_over_roots(Scanner& pass) {
        with_sieve(space_, objects_, pass, [this](Scanner& sieved) {
            LentMemory::Filter filter(space_, lent_, sieved);
            scan_roots(process_, space_, modules_, threads_, objects_, filter);
        });
    }

    void write_gap(GapKind kind, uint64_t amount) {
        if (amount > 0) writer_.gap({kind, amount});
    }

    // In the order in which they are built: modules and threads claim memory before the rest is divided up.
    const freeze::FrozenProcess& process_;
    AddressSpace& space_;
    format::Output& output_;
    LentMemory lent_;
    Modules modules_;
    Threads threads_;
    format::MemoryRecord memory_;
    Objects objects_;
    DeclaredResidency residency_;
    UsedStacks stacks_;
    SnapshotWriter writer_;
};

// A sanitizer's terabytes of shadow memory are not worth a look.
void write_without_scan(const freeze::FrozenProcess& process, const format::ProcessRecord& header,
                        const format::GapRecord& reason, format::Output& output) {
    format::MemoryRecord memory{};
    memory.resident = system::status_bytes(process.status, "VmRSS");
    SnapshotWriter writer(output);
    writer.header(header, 0, memory);
    writer.gap(reason);
    writer.finish();
}

}  // namespace

void write_snapshot(const freeze::FrozenProcess& process, AddressSpace& space,
                    const format::ProcessRecord& header, const std::optional<format::GapRecord>& blind_spot,
                    format::Output& output) {
    if (blind_spot && blind_spot->kind == GapKind::sanitizer) {
        write_without_scan(process, header, *blind_spot, output);
    } else {
        Scan(process, space, output).write(header, blind_spot);
    }
    output.finish();
}

}  // namespace mi::scan
