#include "heap/names.h"

#include <fmt/core.h>

#include <functional>

#include "arch/code/abi.h"
#include "heap/values/values.h"
#include "runtimes/runtime.h"
#include "support/error.h"
#include "support/text.h"
#include "symbols/elf/source_names.h"

namespace mi {

Names::Names(Heap& heap)
    : heap_(heap),
      sites_(heap.snapshot(), heap.symbolizer()),
      kind_of_class_(heap.snapshot().classes.size(), none),
      kind_of_view_(heap.typing().views.size(), none) {}

Values& Names::required_values(std::string_view wanted) {
    if (heap_.image() == nullptr)
        throw Error("{} needs the program's data, and {} was taken without --contents", wanted,
                    heap_.snapshot().path);
    if (!values_) values_ = std::make_shared<Values>(heap_);
    return *values_;
}

bool Names::is_typed(Node object) const {
    const View& view = heap_.typing().view(object);
    return view.role != View::Role::untyped ? view.is_typed() : heap_.is_of_its_class(object);
}

KindId Names::kind_without_known_view(Node object) {
    if (heap_.is_root(object)) return kinds_.id_of(root_name(object));
    if (!is_typed(object) && heap_.snapshot().is_from_outside()) return anchored_kind(object);
    if (!is_typed(object) && is_emergency_pool(heap_.snapshot(), object))
        return kinds_.id_of(std::string(emergency_pools_block));
    if (!is_typed(object) && is_stream_buffer(object))
        return kinds_.id_of("stdio buffer from " + sites_.site(site_of(object)).text());
    if (!is_typed(object)) return site_kind(site_of(object), heap_.is_mapping(object));
    if (const View& view = heap_.typing().view(object); view.is_typed()) {
        KindId& kind = kind_of_view_[heap_.typing().view_of[object]];
        return kind != none ? kind : kind = kinds_.id_of(view.name);
    }
    const uint64_t id = heap_.class_of(object);
    if (kind_of_class_[id] == none) class_name_of(id);
    return kind_of_class_[id];
}

bool Names::is_stream_buffer(Node object) {
    constexpr uint64_t smallest = 1024;
    const Objects& objects = heap_.snapshot().objects;
    return objects.size[object] % smallest == 0 && objects.stack[object] != 0 &&
           sites_.frames_of(objects.stack[object]).back().function == "_IO_file_doallocate";
}

const std::string& Names::class_name_of(ClassId id) {
    KindId& kind = kind_of_class_[id];
    if (kind == none) kind = kinds_.id_of(class_name(heap_.classified().class_names[id]));
    return kind_name(kind);
}

KindId Names::anchored_kind(Node object) {
    if (!anchors_) anchors_.emplace(heap_, *this);
    const uint32_t group = anchors_->group_of(object);
    if (group >= kind_of_group_.size()) kind_of_group_.resize(group + 1, none);
    KindId& kind = kind_of_group_[group];
    return kind != none ? kind : kind = kinds_.id_of(anchors_->name_of(group));
}

KindId Names::site_kind(SiteId site, bool mapping) {
    const size_t index = size_t{site} * 2 + (mapping ? 1 : 0);
    if (index >= kind_of_site_.size()) kind_of_site_.resize(index + 1, none);
    KindId& kind = kind_of_site_[index];
    if (kind == none)
        kind = kinds_.id_of((mapping ? "mapping from " : "block from ") + sites_.site(site).text());
    return kind;
}

std::string Names::thread_name(ThreadId thread) const {
    const Thread& entry = heap_.snapshot().threads[thread];
    return fmt::format("thread {} ({})", entry.tid, entry.name);
}

std::string Names::variable_name(const Root& root) {
    if (root.symbol != nullptr) return source_name(root.symbol->name);
    if (root.kind == Root::Kind::global) return heap_.symbolizer().place_name({root.owner, root.address});
    return fmt::format("{}+tls+{:#x}", heap_.symbolizer().module_name(root.owner), root.address);
}

std::string Names::plain_root_name(Node root) {
    const Root& entry = heap_.root(root);
    if (entry.whole != none)
        return entry.kind == Root::Kind::thread ? std::string(entry.field)
                                                : joined_path(variable_name(entry), entry.field);
    if (entry.kind == Root::Kind::thread) return thread_name(entry.owner);
    if (entry.kind == Root::Kind::specific) return "pthread_setspecific values";
    if (entry.kind == Root::Kind::loader) return "dynamic loader";
    if (entry.kind == Root::Kind::overhead) return "the profiler";
    if (entry.kind == Root::Kind::runtime)
        return std::string(hosted_runtime_in(heap_.snapshot().modules[entry.owner].path)->root_name);
    if (entry.kind == Root::Kind::declared) return heap_.snapshot().hooked.names[entry.owner];
    if (entry.kind == Root::Kind::process) return "process " + heap_.snapshot().hooked.names[entry.owner];
    if (entry.kind == Root::Kind::emergency_pool) return "libstdc++'s emergency pool";
    if (entry.kind == Root::Kind::unjoined) return "threads that were never joined";
    if (entry.kind == Root::Kind::kernel) {
        constexpr const char* names[] = {"epoll data", "timers' values", "signal stacks"};
        return names[entry.owner - static_cast<uint32_t>(RootSource::Kind::epoll)];
    }
    if (entry.kind != Root::Kind::mapping) return variable_name(entry);
    if (entry.address > 1) return "mappings from " + sites_.site(site_of(entry.owner)).text();
    return "mapping " + hex_address(heap_.snapshot().objects.address[entry.owner]);
}

std::string Names::name_in_process(Node root) {
    const uint32_t process_index = heap_.snapshot().is_joined() ? heap_.process_of(root) : none;
    return (process_index != none ? heap_.snapshot().processes[process_index].title() + "/" : "") +
           plain_root_name(root);
}

std::string Names::root_name(Node root) {
    if (heap_.root(root).symbol == nullptr || heap_.is_field(root)) return name_in_process(root);
    if (!qualifiers_) qualify_namesakes();
    const auto qualifier = qualifiers_->find(root);
    if (qualifier == qualifiers_->end()) return name_in_process(root);
    return fmt::format("{} ({})", name_in_process(root), qualifier->second);
}

const std::string& Names::tier_of(Node node) const {
    const Snapshot& snapshot = heap_.snapshot();
    const Declaration* declaration = heap_.declaration(node);
    if (declaration == nullptr) return snapshot.hooked.names[0];
    return declaration->tier != 0 ? snapshot.hooked.names[declaration->tier]
                                  : snapshot.processes[heap_.process_of(node)].process.name;
}

// Namesakes get the first of these that tells them all apart.
void Names::qualify_namesakes() {
    const Symbolizer& symbolizer = heap_.symbolizer();
    const std::function<std::string(const Root&)> qualifiers[] = {
        [&](const Root& root) { return symbolizer.module_name(root.owner); },
        [&](const Root& root) {
            const std::string_view file = base_name(root.symbol->source_file);
            return file.empty() ? symbolizer.module_name(root.owner) : std::string(file);
        },
        [&](const Root& root) {
            return variable_name({root.kind, root.owner, root.address});
        },
        [&](const Root& root) {
            return hex_address(heap_.snapshot().modules[root.owner].base + root.address);
        }};

    std::unordered_map<std::string, std::vector<Node>> by_name;
    for (const Node root : heap_.roots()) {
        if (heap_.root(root).symbol != nullptr) by_name[name_in_process(root)].push_back(root);
    }
    qualifiers_.emplace();
    for (const auto& [name, namesakes] : by_name) {
        if (namesakes.size() == 1) continue;
        for (const auto& qualifier : qualifiers) {
            NameTable distinct;
            for (const Node root : namesakes)
                distinct.id_of((*qualifiers_)[root] = qualifier(heap_.root(root)));
            if (distinct.names().size() == namesakes.size()) break;
        }
    }
}

std::string Names::stack_word_name(ThreadId thread, uint64_t offset) {
    for (const Thread::Frame& frame : heap_.snapshot().threads[thread].frames) {
        if (offset < frame.end) return "stack frame of " + sites_.frames_at(frame.place).back().function;
    }
    return "stack";
}

bool Names::via_is_field(Node source, Edge edge) const {
    const Label label = heap_.typing().label(edge);
    if (label.is_declared()) return !heap_.is_root(source) || label.path == 0;
    const bool is_stack = heap_.is_root(source) && heap_.root(source).kind == Root::Kind::thread;
    return label.named != 0 && !is_stack && label.hold != Hold::link && label.hold != Hold::within &&
           label.hold != Hold::leftover && (!label.is_no_pointer() || label.path != 0);
}

std::string Names::via(Node source, Edge edge) {
    const Label label = heap_.typing().label(edge);
    if (label.is_declared()) return slot_name(heap_.typing(), label, heap_.references().from[edge]);
    if (via_is_field(source, edge)) return heap_.typing().path(edge);
    if (label.hold == Hold::within) return "lies in";
    if (label.hold == Hold::link) return "link";
    if (label.path != 0) return std::string(local_prefix) + heap_.typing().path(edge);
    const uint64_t from = heap_.references().from[edge];
    if (!heap_.is_root(source)) return fmt::format("+{}", from);
    const RootSource* place = heap_.source_of(edge);
    if (place == nullptr || heap_.root(source).kind == Root::Kind::runtime) return "";
    switch (place->kind) {
        case RootSource::Kind::global:
            return fmt::format("+{}", from - heap_.root(source).address);
        case RootSource::Kind::tls:
            return fmt::format("+{} in {}", from - heap_.root(source).address, thread_name(place->thread));
        case RootSource::Kind::specific:
            return thread_name(place->thread);
        case RootSource::Kind::stack:
            return stack_word_name(place->thread, from);
        case RootSource::Kind::registers:
            if (from / 8 >= std::size(arch::register_names)) return "register";
            return fmt::format("register {}", arch::register_names[from / 8]);
        default:
            break;
    }
    return "";
}

}  // namespace mi
