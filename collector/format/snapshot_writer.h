// Streams a snapshot. The functions must be called in the order in which they are declared here. Ids are
// assigned in the order of the calls.
#pragma once

#include "format/records.h"
#include "format/xml_writer.h"

namespace mi::format {

class SnapshotWriter {
public:
    // Text is held back until it amounts to `held_bytes`.
    explicit SnapshotWriter(Sink& sink, size_t held_bytes = 0) : xml_(sink, held_bytes) {}

    void header(const ProcessRecord& process, uint64_t objects, const MemoryRecord& memory);
    void module(const ModuleRecord& module);
    // Returns the frame's id.
    uint32_t stack_frame(uint32_t caller, FrameKind kind, Place place);

    void interned_string(uint32_t id, std::string_view text);

    // A block, its declaration if it has one, and then its references. Mappings likewise.
    void block(const BlockRecord& block);
    void declaration(const DeclarationRecord& declaration);
    void mapping(const MappingRecord& mapping);

    void slots(const SlotsRecord& slots);

    // A class of GLib's has no vtable.
    void class_name(std::string_view name, std::optional<Place> vtable, bool is_counted = false);
    void thread(const ThreadRecord& thread);
    // Of the last thread.
    void thread_frame(Place place, uint64_t end);

    void unjoined_thread(uint32_t stack, uint64_t size, uint64_t resident);

    // Starts a root. Its references follow, and the root is written only if it has any.
    void root(const RootRecord& root);

    // These three in any order. `bytes` takes at most a page.
    void area(const RootRecord& root, system::Range range);
    void bytes(uintptr_t address, std::string_view bytes);
    void missing_bytes(system::Range range);

    // These two in any order.
    void edge(EdgeSource source, const EdgeRecord& edge);
    void held_by(ObjectId object, uint32_t process);

    void layout(const LayoutRecord& layout);
    void field(const FieldRecord& field);
    void call(const CallRecord& call);
    void memory_file(std::string_view path, uint64_t bytes);
    void life(uint64_t time, uint64_t peak, uint64_t peak_time, uint64_t midway);
    void birth(uint64_t time);
    void moment(uint64_t time, uint64_t highest, uint64_t last);
    void sampled(const SampledRecord& sampled);
    void arena(const ArenaRecord& arena);
    void gap(const GapRecord& gap);
    void finish();

    [[gnu::always_inline]] void reference(uint64_t from, ObjectId target, uint64_t into) {
        if (source_ == Source::listing && !xml_.is_full()) [[likely]] {
            xml_.raw(" ");
        } else {
            start_references();
        }
        xml_.number("", from).number(":", target);
        if (into != 0) xml_.number("+", into);
        references_++;
    }

    // A number that lies `distance` bytes from the last reference.
    void number_beside(int distance, uint64_t value) {
        xml_.raw(distance < 0 ? ";-" : ";").number("", std::abs(distance)).number("=", value);
    }

    // These let several writers produce runs of objects for one file. Flush at each change of writer.
    // References that come before a run's first object belong to the last object of the previous run.
    void flush();
    void continue_at(ObjectId next) { objects_ = next; }
    ObjectId next_object() const { return objects_; }
    uint64_t reference_count() const { return references_; }
    void count_references(uint64_t of_other_writer) { references_ += of_other_writer; }

private:
    // The state of the last object's or root's element.
    enum class Source { closed, open, listing };

    void start(std::string_view block, std::string_view element);
    void close_source();
    void start_references();
    void write_place(Place place);
    void write_root(const RootRecord& root);

    XmlWriter xml_;
    Source source_ = Source::closed;
    std::optional<RootRecord> root_;
    std::optional<EdgeSource> edge_source_;
    uint32_t modules_ = 0, stack_frames_ = 0, classes_ = 0, threads_ = 0;
    ObjectId objects_ = 0;
    uint32_t birth_ = 0;  // the last in this block
    uint64_t references_ = 0, edges_ = 0;
};

}  // namespace mi::format
