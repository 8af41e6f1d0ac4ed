#include "scan/snapshot.h"

#include "scan/classes.h"
#include "scan/declared_residency.h"
#include "scan/duplicates.h"
#include "scan/faults.h"
#include "scan/hooked.h"
#include "scan/references.h"
#include "scan/resident.h"
#include "scan/roots.h"
#include "scan/sieve.h"

namespace mi::scan {
namespace {

using format::GapKind;
using format::SnapshotWriter;
using unwind::stack_table;

// The stacks that objects use, numbered without gaps.
class UsedStacks {
public:
    UsedStacks(const Objects& objects, Modules& modules) : objects_(objects), modules_(modules) {
        for_each([this](unwind::StackId id) { place_of(stack_table[id].site); });
    }

    void write(SnapshotWriter& writer) {
        for_each([&](unwind::StackId id) {
            const unwind::SiteId site = stack_table[id].site;
            const auto kind = site == unwind::generated_site   ? format::FrameKind::generated
                              : site == unwind::truncated_site ? format::FrameKind::truncated
                                                               : format::FrameKind::code;
            ids_[id] = writer.stack_frame(ids_[stack_table[id].parent], kind, place_of(site));
        });
    }

    uint32_t id_of(unwind::StackId stack) const { return ids_[stack]; }
    const uint32_t* ids() const { return ids_; }

private:
    template <class Visit>
    void for_each(Visit visit) {
        for (unwind::StackId id = unwind::no_stack + 1; id < stack_table.end(); id++) {
            if (objects_.is_stack_used(id)) visit(id);
        }
    }

    format::Place place_of(unwind::SiteId site) {
        return site > unwind::truncated_site ? modules_.place_of(site) : format::Place{};
    }

    const Objects& objects_;
    Modules& modules_;
    uint32_t* ids_ = system::scratch_array<uint32_t>(stack_table.end());
};

class Scan {
public:
    Scan(const freeze::FrozenProcess& process, AddressSpace& space, const format::ProcessRecord& header,
         format::Output& output)
        : process_(process),
          space_(space),
          output_(output),
          threads_(process, space, modules_),
          memory_(measure_resident(process, space)),
          objects_(space),
          residency_(space, objects_, memory_),
          stacks_(objects_, modules_),
          writer_(output, header, objects_.count(), memory_) {}

    void write(const std::optional<format::GapRecord>& blind_spot) {
        modules_.write(writer_, space_);
        stacks_.write(writer_);
        write_given_names(writer_);
        const Declarations& declarations = objects_.declarations();
        if (declarations.by_address().items().empty() && declarations.skipped().empty()) {
            write_graph(strings_, scanner_);
        } else {
            Sieve strings(space_, objects_, strings_), references(space_, objects_, scanner_);
            write_graph(strings, references);
        }
        if (output_.error() != 0) return;
        write_declared_edges(objects_, writer_);
        write_layouts(writer_);
        write_calls(stacks_.ids(), writer_);

        if (blind_spot) writer_.gap(*blind_spot);
        write_gap(GapKind::unreadable, space_.hidden_bytes() + faulted_bytes());
        write_gap(GapKind::running_threads, process_.running_threads);
        write_gap(GapKind::overrun, objects_.overrun_blocks());
        write_misuse(writer_);
        writer_.finish();
    }

private:
    template <class StringPass, class ReferencePass>
    void write_graph(StringPass& strings, ReferencePass& references) {
        for (format::ObjectId id = 0; id < objects_.count(); id++) scan_object(strings, id);
        scan_roots(space_, modules_, threads_, objects_, strings);

        const uint32_t* equal_groups = find_equal_groups(space_, objects_, strings_);
        for (format::ObjectId id = 0; id < objects_.count(); id++) {
            if (output_.error() != 0) return;
            id < objects_.blocks().size() ? write_block(id, equal_groups[id]) : write_mapping(id);
            scan_object(references, id);
        }
        classes_.write(writer_);
        threads_.write(writer_, modules_);
        scan_roots(space_, modules_, threads_, objects_, references);
    }

    void write_block(format::ObjectId id, uint32_t equal_group) {
        const Range block = objects_.blocks()[id];
        const Declared* declaration = objects_.declaration_of(id);
        format::BlockRecord record{};
        record.address = block.begin;
        record.size = block.size();
        record.absent = residency_.absent_bytes(id);
        record.equal_group = equal_group;
        record.piece_bytes = objects_.piece_bytes(id);
        record.is_heap_block = id < objects_.heap_block_count();
        if (record.is_heap_block) {
            record.allocated = ledger::live_map.find(block.begin)->slot_size(block.begin);
            const ledger::Record trailer = record_of(block.begin, record.allocated);
            record.stack = stacks_.id_of(trailer.stack);
            record.birth = trailer.birth;
            record.string_bytes = record.piece_bytes == 0 ? strings_.bytes_in_use(id) : 0;
            if (block.size() >= sizeof(void*) && record.piece_bytes == 0)
                record.class_id = classes_.id_for(system::word_at(block.begin));
        } else {
            record.stack = stacks_.id_of(declaration->stack());
        }
        writer_.block(record);
        if (declaration != nullptr) writer_.declaration(declaration->as_record());
    }

    void write_mapping(format::ObjectId id) {
        const Mapping& mapping = objects_.mappings()[id - objects_.blocks().size()];
        writer_.mapping({mapping.range, residency_.resident_bytes(id), stacks_.id_of(mapping.stack),
                         mapping.shared, mapping.file});
    }

    template <class Pass>
    void scan_object(Pass& pass, format::ObjectId id) {
        if (objects_.is_managed(id)) return;
        const Range object = objects_.range_of(id);
        const bool is_sparse =
            id >= objects_.heap_block_count() || object.size() >= Objects::may_be_untouched;
        const auto scan = [&](Range part) {
            is_sparse ? pass.scan_written(part, object.begin, id) : pass.scan(part, object.begin, id);
        };
        Range rest = object;
        const Range* root = std::ranges::lower_bound(inner_roots_, object.begin, {}, &Range::begin);
        for (; root != inner_roots_.end() && root->begin < object.end; root++) {
            scan({rest.begin, root->begin});
            rest.begin = root->end;
        }
        scan(rest);
    }

    void write_gap(GapKind kind, uint64_t amount) {
        if (amount > 0) writer_.gap({kind, amount});
    }

    // In the order in which they are built: modules and threads claim memory before the rest is divided up.
    const freeze::FrozenProcess& process_;
    AddressSpace& space_;
    format::Output& output_;
    Modules modules_;
    Threads threads_;
    format::MemoryRecord memory_;
    Objects objects_;
    DeclaredResidency residency_;
    UsedStacks stacks_;
    SnapshotWriter writer_;
    ScratchVector<Range> inner_roots_ = roots_inside_objects(modules_, threads_);
    Classes classes_{modules_};
    Strings strings_{space_, objects_};
    ReferenceScanner scanner_{space_, objects_, writer_};
};

}  // namespace

void write_snapshot(const freeze::FrozenProcess& process, AddressSpace& space,
                    const format::ProcessRecord& header, const std::optional<format::GapRecord>& blind_spot,
                    format::Output& output) {
    if (!blind_spot || blind_spot->kind != GapKind::sanitizer) {
        Scan(process, space, header, output).write(blind_spot);
        return;
    }
    // A sanitizer's terabytes of shadow memory are not worth a look.
    format::MemoryRecord memory{};
    memory.resident = system::status_bytes(process.status, "VmRSS");
    SnapshotWriter writer(output, header, 0, memory);
    writer.gap(*blind_spot);
    writer.finish();
}

}  // namespace mi::scan
