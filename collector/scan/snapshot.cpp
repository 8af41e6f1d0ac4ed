#include "scan/snapshot.h"

#include "scan/contents.h"
#include "scan/faults.h"
#include "scan/hooked.h"
#include "scan/lent_memory.h"
#include "scan/object_writer.h"
#include "scan/references.h"
#include "scan/resident.h"
#include "scan/roots.h"

namespace mi::scan {
namespace {

using format::GapKind;
using format::SnapshotWriter;

class Scan {
public:
    Scan(const freeze::FrozenProcess& process, AddressSpace& space, HeapSource& heap, format::Output& output)
        : process_(process),
          space_(space),
          heap_(heap),
          output_(output),
          lent_(heap),
          threads_(process, space, modules_),
          memory_(divide_memory()),
          objects_(space, heap, threads_),
          residency_(space, objects_, memory_),
          stacks_(objects_, modules_),
          writer_(output) {}

    void write(const format::ProcessRecord& header, std::span<const format::GapRecord> gaps) {
        writer_.header(header, objects_.count(), memory_);
        modules_.write(writer_, space_);
        stacks_.write(writer_);
        write_interned_strings(writer_);
        write_graph(header.has_contents);
        if (output_.error() != 0) return;
        write_declared_edges(objects_, writer_);
        write_layouts(writer_);
        write_calls(stacks_.ids(), writer_);
        write_memory_files(process_, writer_);

        heap_.write_state(modules_, stacks_.ids(), writer_);
        for (const format::GapRecord& gap : gaps) writer_.gap(gap);
        write_gap(GapKind::unreadable, space_.hidden_bytes() + faulted_bytes());
        write_gap(GapKind::running_threads, process_.running_threads - process_.sleeping_threads);
        write_gap(GapKind::sleeping_threads, process_.sleeping_threads);
        write_kernel_gaps();
        write_glibc_gaps(writer_);
        write_misuse(writer_);
        writer_.finish();
    }

private:
    format::MemoryRecord divide_memory() {
        lent_.claim_again();
        format::MemoryRecord memory = measure_resident(process_, space_);
        memory.served_by = heap_.allocator();
        heap_.describe(memory);
        return memory;
    }

    // Reports pointers that the kernel may hold but that we cannot read. For example, each io_uring or AIO
    // request in flight carries a word of the program's, and the kernel does not list them.
    void write_kernel_gaps() {
        if (process_.lacks_epoll_data) writer_.gap({GapKind::kernel, 0, "epoll"});
        if (process_.has_piped_data) writer_.gap({GapKind::kernel, 0, "a pipe to itself"});
        if (process_.has_data_in_own_socket) writer_.gap({GapKind::kernel, 0, "a socket to itself"});
        for (const auto& [name, mapping] :
             {std::pair{"io_uring", "anon_inode:[io_uring]\n"}, {"AIO", " /[aio] "}}) {
            if (process_.maps.find(mapping) != std::string_view::npos)
                writer_.gap({GapKind::kernel, 0, name});
        }
    }

    void write_graph(bool with_contents) {
        const WorkUnits units(space_, objects_, roots_inside_objects(modules_, threads_));
        Survey survey(space_, objects_, units);
        Survey::Pass survey_of_roots(survey);
        pass_over_roots(survey_of_roots);
        const EqualGroups equal_groups(space_, objects_, survey.strings(), units);

        Classes classes(modules_, objects_);
        write_objects(space_, {objects_, residency_, stacks_, survey, equal_groups, classes}, units, writer_,
                      output_);
        if (output_.error() != 0) return;
        survey.tables().write(writer_);
        classes.write(writer_);
        threads_.write(writer_, modules_, stacks_.ids());
        RootReferences references(space_, objects_, writer_);
        references.look_for(survey.disguised_for(survey_of_roots.findings()));
        pass_over_roots(references);
        references.drain();
        if (!with_contents) return;
        write_contents_of_roots(space_, modules_, threads_, writer_);
        write_contents_of_objects(space_, objects_, units, survey, equal_groups, output_);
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

    // The order matters: modules and threads must claim their memory before the rest is divided up.
    const freeze::FrozenProcess& process_;
    AddressSpace& space_;
    HeapSource& heap_;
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

}  // namespace

void write_snapshot(const freeze::FrozenProcess& process, AddressSpace& space, HeapSource& heap,
                    const format::ProcessRecord& header, std::span<const format::GapRecord> gaps,
                    format::Output& output) {
    Scan(process, space, heap, output).write(header, gaps);
    output.finish();
}

void write_without_scan(const freeze::FrozenProcess& process, const format::ProcessRecord& header,
                        const format::GapRecord& reason, format::Output& output) {
    format::MemoryRecord memory{};
    memory.resident = system::status_bytes(process.status, "VmRSS");
    SnapshotWriter writer(output);
    writer.header(header, 0, memory);
    writer.gap(reason);
    writer.finish();
    output.finish();
}

}  // namespace mi::scan
