#include "snapshot/join.h"

#include <set>

#include "support/error.h"
#include "support/name_table.h"
#include "support/text.h"

namespace mi {
namespace {

// The three runs of a snapshot's objects: heap blocks, declared objects, mappings.
constexpr size_t series_count = 3;

std::array<ObjectId, series_count + 1> series_of(const SnapshotFile& snapshot) {
    return {0, snapshot.heap_block_count, snapshot.block_count(), snapshot.objects.count()};
}

void check_parts(const std::vector<SnapshotFile>& parts) {
    if (parts.size() > most_processes) throw Error("at most {} snapshots can be joined", most_processes);
    if (std::ranges::adjacent_find(parts, std::not_equal_to(), &Snapshot::allocator) != parts.end())
        throw Error("snapshots that were taken with libmi.so and without it cannot be joined");
    uint64_t objects = 0, references = 0, bytes = 0, frames = 0;
    for (const SnapshotFile& part : parts) {
        for (const SnapshotFile& other : std::span(parts.data(), &part)) {
            const Process &one = other.process, &two = part.process;
            if (one.run == two.run)
                throw Error("{} and {} are of one process; `mi diff` compares such files", other.path,
                            part.path);
            if (!one.name.empty() && one.name == two.name)
                throw Error("the processes of {} and {} both call themselves '{}'", other.path, part.path,
                            one.name);
            if (other.names.empty() != part.names.empty())
                throw Error("of {} and {}, only one is symbolized; give both or neither", other.path,
                            part.path);
        }
        objects += part.objects.count();
        references += part.reference_count();
        frames += part.frames.size();
        bytes = std::min(bytes + part.total_size, limits::address + 1);
    }
    if (objects > limits::objects || references > limits::references || frames > limits::stack_frames ||
        bytes > limits::address)
        throw Error("together, the snapshots are above the limit for one");
}

// Appends one snapshot to the whole, renumbering as it goes.
class Part {
public:
    Part(SnapshotFile& part, SnapshotFile& whole, NameTable& names)
        : part_(part),
          whole_(whole),
          process_index_(whole.processes.size()),
          modules_(whole.modules.size()),
          threads_(whole.threads.size()),
          frames_(whole.frames.size() - 1),
          classes_(whole.classes.size() - 1),
          groups_(whole.equal_group_count) {
        whole.processes.push_back({part.process, modules_, threads_});
        whole.equal_group_count += part.equal_group_count;
        whole.heap_block_count += part.heap_block_count;
        whole.total_size += part.total_size;
        for (const std::string& name : part.hooked.names) names_.push_back(names.id_of(name));
        add_tables();
        add_stored_names();
    }

    ObjectId series_size(size_t series) const { return starts_[series + 1] - starts_[series]; }
    void place_series(size_t series, ObjectId first) { new_starts_[series] = first; }

    void add_series(size_t series) {
        const Objects& objects = part_.objects;
        for (ObjectId id = starts_[series]; id < starts_[series + 1]; id++) {
            whole_.objects.address.push_back(in_process(objects.address[id], process_index_));
            whole_.objects.size.push_back(objects.size[id]);
            whole_.objects.stack.push_back(shifted(objects.stack[id], frames_));
            whole_.objects.class_id.push_back(shifted(objects.class_id[id], classes_));
            whole_.objects.birth.push_back(objects.birth[id]);
            whole_.objects.equal_group.push_back(shifted(objects.equal_group[id], groups_));
            add_references(part_.references, id, whole_.references);
            if (const auto bytes = part_.string_bytes(id)) {
                whole_.strings.block.push_back(object(id));
                whole_.strings.bytes.push_back(*bytes);
            }
            if (const Declaration* declaration = part_.hooked.declaration(id))
                add_declaration(id, *declaration);
        }
        add_in_series(series, part_.unusual_blocks, whole_.unusual_blocks);
        add_in_series(series, part_.hooked.pools, whole_.hooked.pools);
    }

    void add_occupancy() {
        Occupancy& whole = whole_.occupancy;
        for (const NumberBeside& number : part_.occupancy.numbers)
            whole.numbers.emplace_back(object(number.block), object(number.source), uint32_t{number.from},
                                       int32_t{number.distance}, number.value);
        for (const FlatSlots& table : part_.occupancy.tables)
            whole.tables.push_back(
                {object(table.block), table.offset, table.count, table.first_byte + whole.slot_bits.size()});
        std::ranges::copy(part_.occupancy.slot_bits, std::back_inserter(whole.slot_bits));
    }

    void add_roots_and_edges() {
        for (uint32_t index = 0; index < part_.root_sources.size(); index++) {
            const RootSource& source = part_.root_sources[index];
            whole_.root_sources.push_back({source.kind, source.module + modules_, source.thread + threads_});
            add_references(part_.root_references, index, whole_.root_references);
        }
        Hooked& hooked = whole_.hooked;
        for (const DeclaredEdge& each : part_.declared_edges.span())
            whole_.declared_edges.push_back(edge(each));
        for (const RemoteEdge& remote : part_.hooked.remote_edges)
            hooked.remote_edges.push_back({edge(remote.edge), names_[remote.process], remote.address});
        for (const RemoteHold& hold : part_.hooked.remote_holds)
            hooked.remote_holds.push_back({object(hold.object), names_[hold.process]});
        for (auto& [type, layout] : part_.hooked.layouts) {
            for (DescribedLayout::Field& field : layout.fields) {
                field.name = names_[field.name];
                field.type = names_[field.type];
            }
            // Two processes may lay one type out differently, and then neither layout is right for all of it.
            const auto [known, is_new] = hooked.layouts.try_emplace(names_[type], layout);
            if (!is_new && known->second != layout) known->second = {};
        }
        for (const TierCalls& calls : part_.hooked.calls) {
            hooked.calls.push_back({names_[calls.method], names_[calls.from], names_[calls.to],
                                    shifted(calls.stack, frames_), calls.count});
        }
    }

private:
    // For ids that count from 1, with 0 for none.
    static uint32_t shifted(uint64_t id, uint32_t by) { return id != 0 ? id + by : 0; }

    ObjectId object(ObjectId id) const {
        if (id == no_object) return id;
        const size_t series = id >= starts_[2] ? 2 : id >= starts_[1] ? 1 : 0;
        return id - starts_[series] + new_starts_[series];
    }

    DeclaredEdge edge(DeclaredEdge edge) const {
        edge.source = edge.is_of_root ? names_[edge.source] : object(edge.source);
        edge.target = object(edge.target);
        edge.field = names_[edge.field];
        edge.process_index = process_index_;
        return edge;
    }

    void add_declaration(ObjectId id, Declaration declaration) {
        declaration.type = names_[declaration.type];
        declaration.tier = names_[declaration.tier];
        declaration.host = object(declaration.host);
        whole_.hooked.declare(object(id), declaration);
    }

    void add_references(const References& from, uint32_t source, References& to) const {
        to.begin_source();
        for (uint32_t index = from.first[source]; index < from.first[source + 1]; index++)
            to.add(from.from[index], object(from.target[index]), from.into[index]);
    }

    template <class Item>
    void add_in_series(size_t series, const std::vector<Item>& from, std::vector<Item>& to) const {
        for (const Item& item : from) {
            if (item.id >= starts_[series] && item.id < starts_[series + 1])
                to.emplace_back(item).id = object(item.id);
        }
    }

    void add_tables() {
        using Memory = ResidentMemory;
        for (const auto share :
             {&Memory::total, &Memory::allocator, &Memory::static_data, &Memory::stacks, &Memory::mappings,
              &Memory::profiler, &Memory::files, &Memory::shared, &Memory::declared, &Memory::swapped})
            whole_.resident.*share += part_.resident.*share;
        std::ranges::copy(part_.modules, std::back_inserter(whole_.modules));
        whole_.resident.slab =
            process_index_ == 0 ? part_.resident.slab : std::min(whole_.resident.slab, part_.resident.slab);
        for (const UnjoinedThread& thread : part_.unjoined_threads)
            whole_.unjoined_threads.emplace_back(thread).origin = shifted(thread.origin, frames_);
        std::ranges::copy(part_.memory_files, std::back_inserter(whole_.memory_files));
        whole_.allocator = part_.allocator;
        if (process_index_ == 0) whole_.malloc_settings = part_.malloc_settings;
        std::ranges::copy(part_.arenas, std::back_inserter(whole_.arenas));
        std::ranges::copy(part_.gaps, std::back_inserter(whole_.gaps));
        std::ranges::copy(part_.mappings, std::back_inserter(whole_.mappings));
        for (const StackFrame& frame : std::span(part_.frames).subspan(1)) {
            whole_.frames.push_back({{frame.place.module + modules_, frame.place.address},
                                     shifted(frame.caller, frames_),
                                     frame.kind});
        }
        for (const Class& each : std::span(part_.classes).subspan(1))
            whole_.classes.emplace_back(each).vtable.module += modules_;
        for (const Thread& thread : part_.threads) {
            for (Thread::Frame& frame : whole_.threads.emplace_back(thread).frames)
                frame.place.module += modules_;
        }
    }

    // A module or thread of 0 is left out of a record, so the elements that have one are listed.
    void add_stored_names() {
        const std::set<std::string> with_module{"described", "symbol",   "code",
                                                "call",      "variable", "allocation"};
        const auto types = static_cast<uint32_t>(std::ranges::count(whole_.names, "type", &Record::name));
        part_.read_names([&](const Record& record) {
            Record& copy = whole_.names.emplace_back(record);
            const auto renumber = [&copy](const char* attribute, uint64_t value) {
                std::erase_if(copy.attributes, [=](const auto& entry) { return entry.first == attribute; });
                copy.set(attribute, value);
            };
            if (with_module.contains(record.name))
                renumber("m", record.number("m", part_.modules.size()) + modules_);
            if (record.name == "local") renumber("thread", record.number("thread") + threads_);
            renumber("class", shifted(record.number("class", UINT32_MAX), classes_));
            renumber("type", shifted(record.number("type", UINT32_MAX), types));
        });
    }

    SnapshotFile& part_;
    SnapshotFile& whole_;
    const uint32_t process_index_, modules_, threads_, frames_, classes_, groups_;
    const std::array<ObjectId, series_count + 1> starts_ = series_of(part_);
    std::array<ObjectId, series_count> new_starts_{};
    std::vector<NameId> names_;
};

}  // namespace

SnapshotFile join_snapshots(std::vector<SnapshotFile> snapshots) {
    check_parts(snapshots);
    SnapshotFile whole;
    NameTable names;
    std::vector<Part> parts;
    std::vector<std::string> runs;
    for (SnapshotFile& snapshot : snapshots) {
        parts.emplace_back(snapshot, whole, names);
        runs.push_back(snapshot.process.run);
    }
    whole.process = snapshots[0].process;
    whole.process.run = joined(runs, ",");
    whole.hooked.names = names.names();
    ObjectId next = 0;
    for (size_t series = 0; series < series_count; series++) {
        for (Part& part : parts)
            part.place_series(series, std::exchange(next, next + part.series_size(series)));
    }
    for (size_t series = 0; series < series_count; series++) {
        for (Part& part : parts) part.add_series(series);
    }
    for (Part& part : parts) {
        part.add_occupancy();
        part.add_roots_and_edges();
    }
    whole.occupancy.sort_numbers();
    return whole;
}

void resolve_remote_edges(SnapshotFile& snapshot) {
    Hooked& hooked = snapshot.hooked;
    std::set<std::pair<ObjectId, uint32_t>> confirmed;  // with the member that refers to it
    std::erase_if(hooked.remote_edges, [&](const RemoteEdge& remote) {
        const auto process_index = snapshot.process_named(hooked.names[remote.process]);
        if (!process_index) return false;
        const uint64_t address =
            snapshot.is_joined() ? in_process(remote.address, *process_index) : remote.address;
        const auto target = snapshot.object_at(address);
        // Anything else at that address is not what the other process meant.
        if (!target || snapshot.objects.address[*target] != address) return false;
        snapshot.declared_edges.push_back(remote.edge);
        snapshot.declared_edges.back().target = *target;
        confirmed.emplace(*target, remote.edge.process_index);
        return true;
    });
    std::erase_if(hooked.remote_holds, [&](const RemoteHold& hold) {
        const auto process_index = snapshot.process_named(hooked.names[hold.process]);
        return process_index && confirmed.contains({hold.object, *process_index});
    });
}

}  // namespace mi
