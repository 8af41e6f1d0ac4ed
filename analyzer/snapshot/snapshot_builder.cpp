#include "snapshot/snapshot_builder.h"

#include <array>

#include "support/error.h"
#include "support/parallel.h"
#include "support/text.h"

namespace mi {
namespace {

constexpr std::array<std::string_view, 20> section_order{
    "process",  "memory", "modules", "stacks", "given", "objects", "tables", "classes", "threads", "roots",
    "contents", "edges",  "layouts", "calls",  "files", "history", "arenas", "gaps",    "names",   "end"};
constexpr uint64_t latest_time_ms = 253'402'300'799'999;  // the end of the year 9999

// Such a block comes exactly once and has only attributes. The others may repeat, and hold a list.
bool is_single(std::string_view section) {
    return section == "process" || section == "memory" || section == "end";
}

void check_room(size_t count, std::string_view what) {
    if (count >= limits::table_entries) {
        throw Error("more {} than the limit of {}", what, with_commas(limits::table_entries));
    }
}

}  // namespace

Process process_in(const Element& element) {
    return {.program = element.text("program"),
            .run = element.hex_digits("run"),
            .trigger = element.text("trigger"),
            .pid = element.number("pid", UINT32_MAX),
            .number = element.number("number", UINT32_MAX),
            .epoch = element.number("epoch", UINT32_MAX),
            .time_ms = element.number("time", latest_time_ms),
            .label = element.has("label") ? element.text("label") : "",
            .name = element.has("name") ? element.text("name") : "",
            .has_contents = element.flag("contents")};
}

void SnapshotBuilder::add(pugi::xml_node block, const ObjectBlock& objects, const EdgeBlock& edges) {
    const Element outer(block);
    const std::string_view name = outer.name();
    enter_section(name);
    if (is_single(name)) {
        outer.expect_leaf(name);
    } else if (block.first_child().empty()) {
        throw Error("<{}> is empty", name);
    }
    if (name == "process") return add_process(outer);
    if (name == "memory") return add_memory(outer);
    if (name == "objects") return objects.append_to(snapshot_);
    if (name == "edges") return edges.append_to(snapshot_);
    if (name == "end") return check_totals(outer);
    if (name == "contents" && !snapshot_.process.has_contents)
        throw Error("<process> announces no <contents>");
    if (name == "contents") return;
    for (const pugi::xml_node child : block.children()) {
        const Element element(child);
        if (name == "modules") add_module(element);
        if (name == "stacks") add_stack_frame(element);
        if (name == "tables") add_slots(element);
        if (name == "classes") add_class(element);
        if (name == "threads") add_thread_or_frame(element);
        if (name == "roots") add_root(element);
        if (name == "given") add_interned_string(element);
        if (name == "layouts") add_layout_or_field(element);
        if (name == "calls") add_calls(element);
        if (name == "files") add_memory_file(element);
        if (name == "history") snapshot_.history.add(element, snapshot_.frames.size());
        if (name == "arenas") add_arena(element);
        if (name == "gaps") add_gap(element);
        if (name == "names") add_record(child);
    }
}

void SnapshotBuilder::enter_section(std::string_view name) {
    const size_t section =
        std::find(section_order.begin(), section_order.end(), name) - section_order.begin();
    if (section == section_order.size()) throw Error("unexpected element <{:.40}>", name);
    if (section + (is_single(name) ? 0 : 1) < sections_entered_) {
        throw Error("<{}> is repeated or out of order", name);
    }
    for (; sections_entered_ < section; sections_entered_++) {
        const std::string_view skipped = section_order[sections_entered_];
        if (is_single(skipped)) throw Error("<{}> is missing", skipped);
    }
    sections_entered_ = section + 1;
}

Place SnapshotBuilder::place_of(const Element& element) const {
    return {element.index("m", snapshot_.modules.size()), element.hex_number("o")};
}

void SnapshotBuilder::add_process(const Element& element) {
    snapshot_.process = process_in(element);
    snapshot_.processes = {{snapshot_.process}};
    expect_objects(
        element.number("objects", limits::objects));  // only a hint, but it refuses a huge file at once
}

void SnapshotBuilder::add_memory(const Element& element) {
    const auto if_any = [&](const char* attribute) {
        return element.has(attribute) ? element.number(attribute) : 0;
    };
    snapshot_.resident = {.total = element.number("resident"),
                          .allocator = element.number("allocator"),
                          .static_data = element.number("static"),
                          .stacks = element.number("stacks"),
                          .mappings = element.number("mappings"),
                          .profiler = element.number("profiler"),
                          .files = element.number("files"),
                          .shared = element.number("shared"),
                          .declared = if_any("declared"),
                          .swapped = if_any("swapped"),
                          .slab = if_any("slab")};
    if (element.has("malloc"))
        snapshot_.allocator = static_cast<format::Allocator>(element.choice("malloc", {"jemalloc", "glibc"}));
    snapshot_.malloc_settings = {if_any("mmap-threshold"), if_any("trim-threshold"), if_any("arena-max")};
}

void SnapshotBuilder::add_module(const Element& element) {
    element.expect_leaf("module");
    element.expect_id(snapshot_.modules.size(), limits::table_entries);
    Module& module = snapshot_.modules.emplace_back();
    module.path = element.text("path");
    module.base = element.hex_number("base");
    module.main = element.flag("main");
    if (element.has("build-id")) module.build_id = element.hex_digits("build-id");
    if (element.has("checksum")) module.checksum = element.hex_number("checksum");
}

void SnapshotBuilder::add_stack_frame(const Element& element) {
    element.expect_leaf("s");
    element.expect_id(snapshot_.frames.size(), limits::stack_frames);
    StackFrame frame;
    if (element.has("p")) frame.caller = element.index("p", snapshot_.frames.size());
    if (element.has("k")) {
        const bool generated = element.choice("k", {"generated", "truncated"}) == 0;
        frame.kind = generated ? StackFrame::Kind::generated : StackFrame::Kind::truncated;
    } else {
        frame.place = place_of(element);
    }
    snapshot_.frames.push_back(frame);
}

// A large table takes several elements, all but the last of which fill their bytes.
void SnapshotBuilder::add_slots(const Element& element) {
    element.expect_leaf("slots");
    Occupancy& occupancy = snapshot_.occupancy;
    const FlatSlots part{element.index("o", snapshot_.heap_block_count), element.number("at"),
                         element.number("count"), occupancy.slot_bits.size()};
    const std::string digits = element.hex_digits("used");
    if (digits.size() != (part.count + 7) / 8 * 2 || part.offset + part.count > snapshot_.extent(part.block))
        throw Error("damaged: the slots of object {} do not fit it", part.block);
    FlatSlots* last = occupancy.tables.empty() ? nullptr : &occupancy.tables.back();
    if (last == nullptr || last->block < part.block) {
        occupancy.tables.push_back(part);
    } else if (last->block == part.block && last->count % 8 == 0 &&
               last->offset + last->count == part.offset) {
        last->count += part.count;
    } else {
        throw Error("the slots of object {} are out of order", part.block);
    }
    for (size_t at = 0; at < digits.size(); at += 2)
        occupancy.slot_bits.push_back(parse_number(std::string_view(digits).substr(at, 2), 16).value_or(0));
}

void SnapshotBuilder::add_class(const Element& element) {
    element.expect_leaf("class");
    element.expect_id(snapshot_.classes.size(), limits::table_entries);
    const std::string name = element.text("name");
    snapshot_.classes.push_back(element.has("m") || element.has("o")
                                    ? Class{name, place_of(element), false, element.flag("counted")}
                                    : Class{fmt::format("{}{}", name.size(), name), {}, true});
}

void SnapshotBuilder::add_thread_or_frame(const Element& element) {
    std::vector<Thread>& threads = snapshot_.threads;
    if (element.name() == "frame") {
        element.expect_leaf("frame");
        std::vector<Thread::Frame>& frames = threads[element.index("thread", threads.size())].frames;
        check_room(frames.size(), "frames in one thread");
        frames.push_back({place_of(element), element.number("end", UINT64_MAX)});
        return;
    }
    if (element.name() == "unjoined") {
        element.expect_leaf("unjoined");
        check_room(snapshot_.unjoined_threads.size(), "threads");
        const uint64_t size = element.number("n", limits::address / limits::table_entries);
        snapshot_.unjoined_threads.push_back(
            {element.has("s") ? element.index("s", snapshot_.frames.size()) : 0, size,
             element.number("resident", size)});
        return;
    }
    element.expect_leaf("thread");
    element.expect_id(threads.size(), limits::table_entries);
    threads.push_back({element.text("name"),
                       element.number("tid", UINT32_MAX),
                       element.flag("main"),
                       element.flag("ended"),
                       element.flag("waits"),
                       {}});
}

void SnapshotBuilder::add_root(const Element& element) {
    using Kind = RootSource::Kind;
    element.expect_leaf("root");
    RootSource source;
    source.kind = static_cast<Kind>(
        element.choice("kind", {"global", "tls", "specific", "stack", "registers", "loader", "overhead",
                                "epoll", "timers", "signal-stacks", "unjoined"}));
    if (source.kind == Kind::global || source.kind == Kind::tls) {
        source.module = element.index("m", snapshot_.modules.size());
    }
    if (source.kind != Kind::global && source.kind < Kind::loader) {
        source.thread = element.index("thread", snapshot_.threads.size());
    }
    std::vector<ParsedReference> references;
    append_references_in(element.required("r"), no_object, references, snapshot_.occupancy.numbers);
    if (references.empty()) return;
    snapshot_.root_sources.push_back(source);
    snapshot_.root_references.begin_source();
    append_references(references, snapshot_.root_references);
}

void SnapshotBuilder::add_interned_string(const Element& element) {
    element.expect_leaf("name");
    element.expect_id(snapshot_.hooked.names.size(), format::most_names);
    snapshot_.hooked.names.push_back(element.text("text"));
}

void SnapshotBuilder::add_layout_or_field(const Element& element) {
    const size_t names = snapshot_.hooked.names.size();
    const auto small = [&](const char* attribute) {
        return static_cast<uint32_t>(element.number(attribute, UINT32_MAX));
    };
    DescribedLayout& layout = snapshot_.hooked.layouts[element.index("t", names)];
    if (element.name() == "slot") {
        element.expect_leaf("slot");
        layout.fields.push_back({element.index("name", names), element.index("type", names), small("at"),
                                 small("size"), small("level"), element.flag("reference")});
        return;
    }
    element.expect_leaf("layout");
    layout = {
        small("header"), small("reference"), std::max(small("alignment"), 1U), element.flag("array"), {}};
}

void SnapshotBuilder::add_calls(const Element& element) {
    element.expect_leaf("call");
    const auto index = [&](const char* attribute, size_t count) {
        return element.has(attribute) ? element.index(attribute, count) : 0;
    };
    const size_t names = snapshot_.hooked.names.size();
    snapshot_.hooked.calls.push_back({index("method", names), index("from", names), index("to", names),
                                      index("s", snapshot_.frames.size()), element.number("count")});
}

void SnapshotBuilder::add_memory_file(const Element& element) {
    element.expect_leaf("file");
    check_room(snapshot_.memory_files.size(), "files");
    snapshot_.memory_files.push_back({element.text("path"), element.number("n")});
}

void SnapshotBuilder::add_arena(const Element& element) {
    element.expect_leaf("arena");
    check_room(snapshot_.arenas.size(), "arenas");
    snapshot_.arenas.push_back({element.number("threads"), element.number("used"), element.number("cached"),
                                element.number("free"), element.number("returned"),
                                element.number("trimmable"), element.number("top"),
                                snapshot_.arenas.empty()});
}

void SnapshotBuilder::add_gap(const Element& element) {
    element.expect_leaf("gap");
    check_room(snapshot_.gaps.size(), "gaps");
    Gap& gap = snapshot_.gaps.emplace_back();
    gap.kind = static_cast<Gap::Kind>(
        element.choice("kind", {"own-allocator", "sanitizer", "unreadable", "running-threads", "overrun",
                                "unanswered", "misuse", "glibc", "other-heap", "kernel", "sleeping-threads",
                                "inside-malloc", "unwalked", "broken-lists", "missing-module"}));
    if (element.has("amount")) gap.amount = element.number("amount");
    if (element.has("name")) gap.name = element.text("name");
}

void SnapshotBuilder::add_record(pugi::xml_node node) {
    const Element element(node);
    element.expect_leaf(element.name());
    Record& record = snapshot_.names.emplace_back(Record{node.name()});
    for (const pugi::xml_attribute attribute : node.attributes())
        record.attributes.emplace_back(attribute.name(), element.text(attribute.name()));
}

void SnapshotBuilder::check_totals(const Element& element) {
    const uint64_t references = snapshot_.references.target.size() + snapshot_.root_references.target.size();
    if (snapshot_.reference_count() > limits::references) {
        throw Error("more references than the limit of {}", with_commas(limits::references));
    }
    if (element.number("objects") != snapshot_.objects.count() ||
        element.number("references") != references) {
        throw Error("<end> counts {} objects and {} references, but the file has {} and {}",
                    element.number("objects"), element.number("references"), snapshot_.objects.count(),
                    references);
    }
    if (const uint64_t edges = element.has("edges") ? element.number("edges") : 0;
        edges != snapshot_.edge_count())
        throw Error("<end> counts {} edges, but the file has {}", edges, snapshot_.edge_count());
}

void SnapshotBuilder::check_targets(const References& references, size_t begin, size_t end) const {
    const Objects& objects = snapshot_.objects;
    for (size_t i = begin; i < end; i++) {
        const ObjectId target = references.target[i];
        if (target >= objects.count()) {
            throw Error("damaged: a reference leads to object {}, which does not exist", target);
        }
        if (const uint64_t into = references.into[i]; into != 0 && into > snapshot_.extent(target)) {
            throw Error("damaged: a reference leads beyond the object at {:#x}", objects.address[target]);
        }
    }
}

void SnapshotBuilder::check_equal_groups() const {
    const Objects& objects = snapshot_.objects;
    const auto refuse_lone = [] { throw Error("damaged: a group of equal blocks has fewer than two"); };
    if (snapshot_.equal_group_count > objects.count() / 2) refuse_lone();
    constexpr ObjectId none = UINT32_MAX;
    std::vector<ObjectId> first(snapshot_.equal_group_count, none);
    std::vector<bool> has_second(first.size());
    for (ObjectId id = 0; id < objects.count(); id++) {
        if (objects.equal_group[id] == 0) continue;
        const uint32_t index = objects.equal_group[id] - 1;
        if (first[index] == none) {
            first[index] = id;
        } else if (objects.size[first[index]] == objects.size[id]) {
            has_second[index] = true;
        } else {
            throw Error("damaged: the object at {:#x} differs in size from its equals", objects.address[id]);
        }
    }
    if (std::find(has_second.begin(), has_second.end(), false) != has_second.end()) refuse_lone();
}

void SnapshotBuilder::check_hosts() const {
    for (ObjectId id = 0; id < snapshot_.hooked.declarations.size(); id++) {
        const ObjectId host = snapshot_.hooked.declarations[id].host;
        if (host != no_object && (host >= snapshot_.objects.count() || host == id))
            throw Error("damaged: the object at {:#x} lies in one that does not exist",
                        snapshot_.objects.address[id]);
    }
}

void SnapshotBuilder::check_classes() const {
    const Objects& objects = snapshot_.objects;
    for (ObjectId id = 0; id < objects.count(); id++) {
        if (objects.class_id[id] >= snapshot_.classes.size()) {
            throw Error("damaged: the object at {:#x} has a class that does not exist", objects.address[id]);
        }
    }
}

SnapshotFile SnapshotBuilder::finish() {
    if (sections_entered_ != section_order.size()) throw Error("incomplete: <end> is missing");
    const References &of_objects = snapshot_.references, &of_roots = snapshot_.root_references;
    const size_t count = of_objects.target.size();
    run_together({[&] { check_targets(of_objects, 0, count / 2); },
                  [&] { check_targets(of_objects, count / 2, count); },
                  [&] { check_targets(of_roots, 0, of_roots.target.size()); },
                  [this] { check_equal_groups(); }, [this] { check_hosts(); }, [this] { check_classes(); },
                  [this] { snapshot_.occupancy.sort_numbers(); }});
    return std::move(snapshot_);
}

}  // namespace mi
