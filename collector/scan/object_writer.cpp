#include "scan/object_writer.h"

#include "scan/references.h"
#include "system/workers.h"

namespace mi::scan {
namespace {

using format::ObjectId;

// Enough for a work unit that is all pointers. With more text, a worker waits for its turn before it goes on.
constexpr size_t held_text = size_t{2} << 20;

class UnitWriter final : public ReferenceScanner, format::Sink {
public:
    UnitWriter(AddressSpace& space, const ObjectFacts& facts, system::Turns& turns, format::Output& output)
        : ReferenceScanner(space, facts.objects), facts_(facts), turns_(turns), output_(output) {}

    void write_unit(const WorkUnits& units, size_t index) {
        const WorkUnit& unit = units[index];
        turn_ = index;
        if (output_.error() == 0) {
            writer_.continue_at(unit.is_continuation() ? unit.first + 1 : unit.first);
            const Survey::Findings findings = facts_.survey.findings_in(index);
            look_for(facts_.survey.disguised_for(findings));
            if (findings.has_candidates || findings.has_disguised) units.scan(unit, *this);
            drain();
            start_objects_before(unit.end);
            writer_.flush();
        }
        turns_.pass_on(index);
    }

    uint64_t reference_count() const { return writer_.reference_count(); }

    void start_root(const format::RootRecord& /*root*/) override {}

private:
    void write(std::string_view text) override {
        turns_.wait_for(turn_);
        output_.write(text);
    }

    void write(std::span<const Reference> references) override {
        for (const Reference& each : references) {
            start_objects_before(each.source + 1);
            write_to(writer_, each);
        }
    }

    void start_objects_before(ObjectId end) {
        for (ObjectId id = writer_.next_object(); id < end; id++)
            id < objects_.blocks().size() ? write_block(id) : write_mapping(id);
    }

    void write_block(ObjectId id) {
        const Range block = objects_.blocks()[id];
        const Declared* declaration = objects_.declaration_of(id);
        format::BlockRecord record{};
        record.address = block.begin;
        record.size = block.size();
        record.absent = facts_.residency.absent_bytes(id);
        record.equal_group = facts_.equal_groups.of(id);
        record.piece_bytes = objects_.piece_bytes(id);
        record.is_heap_block = id < objects_.heap_block_count();
        if (record.is_heap_block) {
            objects_.prefetch_after(id);
            const BlockOrigin origin = objects_.origin_of(block);
            record.allocated = origin.slot;
            record.stack = facts_.stacks.id_of(origin.stack);
            record.birth = origin.birth;
            record.string_bytes = record.piece_bytes == 0 ? facts_.survey.strings().bytes_in_use(id) : 0;
            if (block.size() >= sizeof(void*) && record.piece_bytes == 0) {
                record.class_id = facts_.classes.id_for(block, origin.stack);
                add_numbers(block, record);
            }
        } else {
            record.stack = facts_.stacks.id_of(declaration->stack());
        }
        writer_.block(record);
        if (declaration != nullptr) writer_.declaration(declaration->as_record());
    }

    void add_numbers(Range block, format::BlockRecord& record) const {
        const auto add = [&record](uint32_t key, uint32_t value) {
            record.numbers[record.number_count++] = {key, value};
        };
        const auto counts = facts_.classes.counts_in(block, record.class_id);
        if (!counts) return Lengths::for_each_in_header(block, objects_.most_rounding(block), add);
        constexpr format::UseCounts usual;
        if (counts->strong != usual.strong) add(format::UseCounts::strong_key, counts->strong);
        if (counts->weak != usual.weak) add(format::UseCounts::weak_key, counts->weak);
    }

    void write_mapping(ObjectId id) {
        const Mapping& mapping = objects_.mappings()[id - objects_.blocks().size()];
        writer_.mapping({mapping.range, facts_.residency.resident_bytes(id),
                         facts_.stacks.id_of(mapping.stack), mapping.shared, mapping.file});
    }

    const ObjectFacts facts_;
    system::Turns& turns_;
    format::Output& output_;
    format::SnapshotWriter writer_{*this, held_text};
    size_t turn_ = 0;
};

}  // namespace

void write_objects(AddressSpace& space, const ObjectFacts& facts, const WorkUnits& units,
                   format::SnapshotWriter& writer, format::Output& output) {
    writer.flush();
    system::Turns turns;
    const system::PerWorker<UnitWriter> parts(space, facts, turns, output);
    system::share_out(units.size(), [&](size_t index) { parts.mine().write_unit(units, index); });
    writer.continue_at(facts.objects.count());
    parts.for_each([&](const UnitWriter& part) { writer.count_references(part.reference_count()); });
}

}  // namespace mi::scan
