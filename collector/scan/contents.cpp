#include "scan/contents.h"

#include "scan/roots.h"
#include "system/workers.h"

namespace mi::scan {
namespace {

using format::ObjectId;
using format::RootKind;
using format::SnapshotWriter;

// Leading and trailing zeroes of each page are left out, since the reader assumes zeroes where nothing is
// written.
void write_bytes(const AddressSpace& space, Range range, SnapshotWriter& writer) {
    for (uintptr_t page = system::page_down(range.begin); page < range.end; page += system::page_size) {
        const Range part = range.within({page, page + system::page_size});
        const std::string_view bytes(system::pointer_to<const char>(part.begin), part.size());
        const size_t first = bytes.find_first_not_of('\0');
        if (space.is_hidden(page) || has_faulted(part)) {
            writer.missing_bytes(part);
        } else if (first != std::string_view::npos) {
            writer.bytes(part.begin + first, {&bytes[first], bytes.find_last_not_of('\0') + 1 - first});
        }
    }
}

// Pages that were never written are not read. They count as zeroes, unless they belong to a file or are
// unavailable, in which case they are recorded as missing.
void write_written_bytes(AddressSpace& space, Range range, SnapshotWriter& writer) {
    if (range.empty()) return;
    const bool has_zeroes_between = space.is_faithful(range);
    uintptr_t done = range.begin;
    const auto skip_to = [&](uintptr_t next) {
        if (!has_zeroes_between && done < next) writer.missing_bytes({done, next});
    };
    space.for_each_run(range, Pages::written, [&](Range run) {
        skip_to(run.begin);
        write_bytes(space, run, writer);
        done = run.end;
    });
    skip_to(range.end);
}

// What is left out of each object.
class Cuts {
public:
    Cuts(AddressSpace& space, const Objects& objects, const WorkUnits& units, const Survey& survey,
         const EqualGroups& equal_groups)
        : objects_(objects), strings_(survey.strings()) {
        auto* has_first = system::scratch_array<bool>(objects.blocks().size() + 1);
        for (ObjectId id = 0; id < objects.heap_block_count(); id++) {
            is_copy_[id] = equal_groups.of(id) != 0 && objects.declaration_of(id) == nullptr &&
                           std::exchange(has_first[equal_groups.of(id)], true);
        }
        system::share_out(units.size(), [&](size_t index) {
            if (!survey.findings_in(index).has_candidates) return;
            for (ObjectId id = units[index].first; id < units[index].end; id++) {
                const Range object = objects.range_of(id);
                if (object.size() > format::largest_whole_buffer && !has_pointers_[id] &&
                    has_pointer(space, object.within(units[index].window)))
                    has_pointers_[id] = true;
            }
        });
    }

    // Returns the part of the object that the reader expects bytes for, and the part of that which we write.
    std::pair<Range, Range> parts_of(ObjectId id) const {
        if (objects_.is_piece(id)) return {};
        const Range whole = objects_.range_of(id);
        const bool is_cut = !has_pointers_[id] && whole.size() > format::largest_whole_buffer;
        Range expected = whole;
        // A duplicate that looks like a string was compared only up to its terminator. Write the rest, in
        // case it is not a string.
        const bool is_string =
            is_copy_[id] && objects_.piece_bytes(id) == 0 && strings_.bytes_in_use(id) != 0;
        if (is_copy_[id]) expected.begin += is_string ? strings_.bytes_in_use(id) : whole.size();
        const uintptr_t cut = std::max(expected.begin, whole.begin + format::start_of_cut_buffer);
        return {expected, {expected.begin, is_cut ? cut : whole.end}};
    }

private:
    bool has_pointer(AddressSpace& space, Range range) const {
        constexpr uintptr_t word = sizeof(void*);
        bool found = false;
        space.for_each_run(range, Pages::written, [&](Range run) {
            for (uintptr_t place = run.begin; !found && place + word <= run.end; place += word)
                found = objects_.find(system::word_at(place)).has_value();
        });
        return found;
    }

    const Objects& objects_;
    const Strings& strings_;
    bool* is_copy_ = system::scratch_array<bool>(objects_.count());
    std::atomic<bool>* has_pointers_ = system::scratch_array<std::atomic<bool>>(objects_.count());
};

class UnitContents final : format::Sink {
public:
    UnitContents(AddressSpace& space, const Cuts& cuts, system::Turns& turns, format::Output& output)
        : space_(space), cuts_(cuts), turns_(turns), output_(output) {}

    void write_unit(const WorkUnit& unit, size_t index) {
        turn_ = index;
        for (ObjectId id = unit.first; id < unit.end && output_.error() == 0; id++) {
            const auto [expected, written] = cuts_.parts_of(id);
            if (expected.size() < Objects::smallest_untouched && space_.is_faithful(written)) {
                write_bytes(space_, written.within(unit.window), writer_);
            } else {
                write_written_bytes(space_, written.within(unit.window), writer_);
            }
            if (written.end < expected.end && !unit.is_continuation())
                writer_.missing_bytes({written.end, expected.end});
        }
        writer_.flush();
        turns_.pass_on(index);
    }

private:
    static constexpr size_t held_text = size_t{1} << 20;

    void write(std::string_view text) override {
        turns_.wait_for(turn_);
        output_.write(text);
    }

    AddressSpace& space_;
    const Cuts& cuts_;
    system::Turns& turns_;
    format::Output& output_;
    SnapshotWriter writer_{*this, held_text};
    size_t turn_ = 0;
};

}  // namespace

void write_contents_of_roots(AddressSpace& space, Modules& modules, const Threads& threads,
                             SnapshotWriter& writer) {
    for (const LoadedModule& module : modules.loaded()) {
        for (const auto& segment : module.image.segments()) {
            if (module.is_profiler || segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
            const Range range = module.image.range(segment);
            const uintptr_t end_of_file =
                std::min(system::page_up(range.begin + segment.p_filesz), range.end);
            writer.area({RootKind::global, modules.id_of(module.record)}, range);
            write_bytes(space, {range.begin, end_of_file}, writer);
            write_written_bytes(space, {end_of_file, range.end}, writer);
        }
    }
    const auto write_area = [&](const format::RootRecord& root, Range range) {
        if (range.empty()) return;
        writer.area(root, range);
        write_written_bytes(space, range, writer);
    };
    for (uint32_t id = 0; id < threads.all().size(); id++) {
        for (const LoadedModule& module : modules.loaded()) {
            if (const Range block = tls_block(module, threads.all()[id]); !block.empty())
                write_area({RootKind::tls, modules.id_of(module.record), id}, block);
        }
        write_area({RootKind::stack, std::nullopt, id}, threads.all()[id].stack);
    }
    writer.flush();
}

void write_contents_of_objects(AddressSpace& space, const Objects& objects, const WorkUnits& units,
                               const Survey& survey, const EqualGroups& equal_groups,
                               format::Output& output) {
    const Cuts cuts(space, objects, units, survey, equal_groups);
    system::Turns turns;
    const system::PerWorker<UnitContents> parts(space, cuts, turns, output);
    system::share_out(units.size(), [&](size_t index) { parts.mine().write_unit(units[index], index); });
}

}  // namespace mi::scan
