#pragma once

#include "snapshot/edge_block.h"
#include "snapshot/object_block.h"

namespace mi {

Process process_in(const Element& element);

// Takes a file's blocks in order, and checks what they say against each other.
class SnapshotBuilder {
public:
    // `objects` or `edges` is the parsed form of `block`, if it is such a block. Contents are the
    // caller's to keep.
    void add(pugi::xml_node block, const ObjectBlock& objects, const EdgeBlock& edges);
    SnapshotFile finish();

private:
    void enter_section(std::string_view name);
    Place place_of(const Element& element) const;
    void add_process(const Element& element);
    void add_memory(const Element& element);
    void add_module(const Element& element);
    void add_stack_frame(const Element& element);
    void add_slots(const Element& element);
    void add_class(const Element& element);
    void add_thread_or_frame(const Element& element);
    void add_root(const Element& element);
    void add_interned_string(const Element& element);
    void add_layout_or_field(const Element& element);
    void add_calls(const Element& element);
    void add_memory_file(const Element& element);
    void add_arena(const Element& element);
    void add_gap(const Element& element);
    void add_record(pugi::xml_node node);
    void check_totals(const Element& element);
    void check_targets(const References& references, size_t begin, size_t end) const;
    void check_equal_groups() const;
    void check_hosts() const;
    void check_classes() const;

    SnapshotFile snapshot_;
    size_t sections_entered_ = 0;
};

}  // namespace mi
