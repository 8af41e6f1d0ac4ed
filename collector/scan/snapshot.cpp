#include "scan/snapshot.h"

#include "scan/classes.h"
#include "scan/duplicates.h"
#include "scan/faults.h"
#include "scan/references.h"
#include "scan/resident.h"
#include "scan/roots.h"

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
          stacks_(objects_, modules_),
          writer_(output, header, objects_.count(), memory_) {}

    void write(const std::optional<format::GapRecord>& blind_spot) {
        modules_.write(writer_, space_);
        stacks_.write(writer_);
        find_strings();
        write_blocks();
        write_mappings();
        if (output_.error() != 0) return;
        classes_.write(writer_);
        threads_.write(writer_, modules_);
        scan_roots(space_, modules_, threads_, objects_, scanner_);

        if (blind_spot) writer_.gap(*blind_spot);
        write_gap(GapKind::unreadable, space_.hidden_bytes() + faulted_bytes());
        write_gap(GapKind::running_threads, process_.running_threads);
        write_gap(GapKind::overrun, objects_.overrun_blocks());
        writer_.finish();
    }

private:
    void find_strings() {
        for (format::ObjectId id = 0; id < objects_.blocks().size(); id++) {
            const Range block = objects_.blocks()[id];
            scan_object(strings_, block, id, block.size() >= Objects::may_be_untouched);
        }
        for (const Mapping& mapping : objects_.mappings())
            scan_object(strings_, mapping.range, Scanner::no_object, true);
        scan_roots(space_, modules_, threads_, objects_, strings_);
    }

    void write_blocks() {
        const uint32_t* equal_groups = find_equal_groups(space_, objects_, strings_);
        for (format::ObjectId id = 0; id < objects_.blocks().size() && output_.error() == 0; id++) {
            const Range block = objects_.blocks()[id];
            const size_t slot = ledger::live_map.find(block.begin)->slot_size(block.begin);
            const ledger::Record record = record_of(block.begin, slot);
            const bool is_large = block.size() >= Objects::may_be_untouched;
            const uint64_t absent = is_large ? block.size() - space_.present_bytes(block) : 0;
            const bool has_first_word = block.size() >= sizeof(void*);
            writer_.block({block.begin, block.size(), slot, absent, stacks_.id_of(record.stack), record.birth,
                           has_first_word ? classes_.id_for(system::word_at(block.begin)) : 0,
                           equal_groups[id], strings_.bytes_in_use(id)});
            scan_object(scanner_, block, id, absent > 0);
        }
    }

    template <class Pass>
    void scan_object(Pass& pass, Range object, format::ObjectId id, bool is_sparse) {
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

    void write_mappings() {
        format::ObjectId id = objects_.blocks().size();
        for (const Mapping& mapping : objects_.mappings()) {
            if (output_.error() != 0) return;
            writer_.mapping({mapping.range, space_.resident_bytes(mapping.range),
                             stacks_.id_of(mapping.stack), mapping.shared, mapping.file});
            scan_object(scanner_, mapping.range, id++, true);
        }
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
