// The library's side of <mi/hooks.h>. Arguments are checked here, and trusted below.
#include <mi/hooks.h>

#include <bit>

#include "control/service.h"
#include "declared/calls.h"
#include "declared/contents.h"
#include "declared/edges.h"
#include "declared/objects.h"
#include "declared/runtimes.h"
#include "ledger/blocks.h"
#include "next.h"
#include "unwind/capture.h"

namespace mi::preload {
namespace {

using namespace declared;
using Entry = Description::Entry;
using system::address_of;

static_assert(MI_HOOK_BOX == static_cast<int>(format::Kind::box));
static_assert(MI_HOOK_ADDRESS == static_cast<int>(Hold::address));

bool check(bool is_valid) {
    if (!is_valid) count(Misuse::bad_call);
    return is_valid;
}

// Runs `action` if the arguments are valid, and the thread has not been interrupted in another hook.
template <class Action>
[[gnu::always_inline]] inline void attempt(bool is_valid, Action action) {
    if (const Visit visit; check(is_valid && visit)) action();
}

bool is_object(Key key, mi_hook_tag type, size_t size) {
    return is_local(key) && Tag::from(type).is_valid() && size <= key_mask;
}

bool is_range(Key begin, size_t size) { return is_address(begin) && size <= key_mask; }

bool is_end(Key key) {
    return key == 0 || is_local(key) || (Remote::is_one(key) && process_name(Remote::from(key).process) != 0);
}

bool is_reference(Key to, int hold) { return is_end(to) && hold >= MI_HOOK_REF && hold <= MI_HOOK_ADDRESS; }

// With MI_HOOK_ADDRESS the caller may pass any integer. One that cannot be an address is treated as null.
Key target_of(const void* to, int hold) {
    return hold != MI_HOOK_ADDRESS || is_address(address_of(to)) ? address_of(to) : 0;
}

void note_if_block(const void* at) {
    if (ledger::find(at)) note_block(address_of(at));
}

// Drops the marks for the profiler's own allocations: a declared object always belongs to the program.
unwind::StackId programs(unwind::StackId stack) {
    return stack < unwind::overhead_stack ? stack : unwind::no_stack;
}

mi_hook_tag hook_type(const char* name, int kind) {
    const bool is_valid = name != nullptr && *name != '\0' && kind >= MI_HOOK_OBJECT && kind <= MI_HOOK_BOX;
    return check(is_valid) ? Tag{name_id(name), static_cast<format::Kind>(kind)}.bits() : 0;
}

void hook_block(const void* at, mi_hook_tag type, size_t size) {
    const unwind::StackId stack = programs(unwind::capture(MI_CALLER()));
    const Key key = address_of(at);
    attempt(is_address(key) && is_object(key, type, size), [&] {
        declare(key, {Form::scanned, type, size, size, stack});
    });
}

void hook_object(const void* at, mi_hook_tag type, size_t size, size_t used) {
    const unwind::StackId stack = programs(unwind::capture(MI_CALLER()));
    const Key key = address_of(at);
    check(used <= size);
    attempt(is_object(key, type, size), [&] { declare(key, {Form::managed, type, size, used, stack}); });
}

void hook_release(const void* at) {
    if (at != nullptr) attempt(is_local(address_of(at)), [&] { release(address_of(at)); });
}

void hook_move(const void* from, const void* to) {
    attempt(is_local(address_of(from)) && is_local(address_of(to)),
            [&] { declared::move(address_of(from), address_of(to)); });
}

void hook_edge(const void* from, const char* field, size_t index, const void* to, int hold) {
    const Key target = target_of(to, hold);
    attempt(is_local(address_of(from)) && is_reference(target, hold), [&] {
        note_if_block(to);
        set_edge(address_of(from), {name_id(field), index}, target, static_cast<Hold>(hold));
    });
}

void hook_root(const char* name, const void* to, int hold) {
    const Key target = target_of(to, hold);
    const NameId root = name_id(name);
    attempt(root != 0 && is_reference(target, hold), [&] {
        note_if_block(to);
        set_root(root, target, static_cast<Hold>(hold));
    });
}

void hook_skip(const void* at, size_t size) {
    const Key key = address_of(at);
    attempt(is_range(key, size), [&] {
        size == 0 ? stop_skipping(key) : declare(key, {Form::skipped, 0, size, 0, unwind::no_stack});
    });
}

void hook_tier(const void* at, const char* tier) {
    attempt(is_local(address_of(at)), [&] { set_tier(address_of(at), name_id(tier)); });
}

void hook_call(const void* from, const void* to, const char* method) {
    const unwind::StackId stack = programs(unwind::capture(MI_CALLER()));
    attempt(is_end(address_of(from)) && is_end(address_of(to)),
            [&] { count_call(address_of(from), address_of(to), name_id(method), stack); });
}

void hook_process(const char* name) { own_process = name_id(name); }

const void* hook_remote(const char* process, const void* at) {
    const NameId name = name_id(process);
    if (!check(name != 0 && (at == nullptr || is_local(address_of(at))))) return nullptr;
    const uint32_t number = process_number(name);
    return number != 0 ? system::pointer_to(Remote{number, address_of(at)}.key()) : nullptr;
}

void hook_held_by(const void* at, const char* process, int is_held) {
    const Key key = address_of(at);
    const NameId name = name_id(process);
    attempt(is_local(key) && name != 0, [&] {
        set_edge(key, {name, 0, true}, is_held != 0 ? key : 0, Hold::ref);
    });
}

int hook_snapshot(const char* label) {
    // Inside a callback, it would wait for the snapshot that waits for the callback.
    if (!check(!Runtime::is_caller_preparing() && Visit())) return -1;
    const system::ErrnoKept errno_kept;
    return control::take_labelled_snapshot(label != nullptr ? label : "") ? 0 : -1;
}

mi_hook_runtime hook_before_snapshot(mi_hook_callback prepare, mi_hook_callback wake, void* context,
                                     unsigned patience_ms) {
    if (!check(prepare != nullptr)) return 0;
    const uint32_t handle = Runtime::enter({prepare, wake, context, patience_ms * system::millisecond});
    if (handle == 0) count(Misuse::no_room);
    return handle;
}

int hook_poll(mi_hook_runtime handle, int wait_ms) {
    Runtime* runtime = Runtime::find(handle);
    if (runtime == nullptr) return -1;
    if (!runtime->wait_until_asked(wait_ms * system::millisecond)) return 0;
    const system::ErrnoKept errno_kept;
    if (!runtime->prepare()) return Runtime::find(handle) != nullptr ? 0 : -1;
    control::serve_prepared(*runtime);
    return 1;
}

void hook_leave(mi_hook_runtime handle) {
    Runtime* runtime = Runtime::find(handle);
    if (!check(runtime != nullptr)) return;
    runtime->leave();
    control::catch_up();
}

void describe(mi_hook_runtime handle, bool is_valid, const Entry& entry) {
    // A runtime may leave while its callback still runs.
    if (Runtime* runtime = Runtime::find(handle)) attempt(is_valid, [&] { runtime->describe(entry); });
}

void describe_object(mi_hook_runtime handle, const void* at, mi_hook_tag type, size_t size, size_t used) {
    check(used <= size);
    describe(handle, is_object(address_of(at), type, size),
             {Description::Kind::object, address_of(at), {type, size, size - std::min(size, used)}});
}

void describe_reference(mi_hook_runtime handle, Description::Kind kind, Key source, const char* field,
                        size_t index, const void* to, int hold) {
    const Key target = target_of(to, hold);
    if (target == 0) return;
    describe(handle, is_local(source) && is_reference(target, hold),
             {kind, source, {uint64_t{name_id(field)} << 3 | static_cast<unsigned>(hold), target, index}});
}

void describe_edge(mi_hook_runtime handle, const void* from, const char* field, size_t index, const void* to,
                   int hold) {
    describe_reference(handle, Description::Kind::edge, address_of(from), field, index, to, hold);
}

void describe_root(mi_hook_runtime handle, const char* name, const char* field, const void* to, int hold) {
    describe_reference(handle, Description::Kind::root, name_id(name), field, 0, to, hold);
}

void describe_heap(mi_hook_runtime handle, const void* at, size_t size) {
    describe(handle, is_range(address_of(at), size), {Description::Kind::heap, address_of(at), {size}});
}

void describe_contents(mi_hook_runtime handle, const void* at, const void* bytes, size_t size) {
    const bool is_valid = is_local(address_of(at)) && (bytes != nullptr || size == 0);
    const auto [low, high] = content_hash(bytes, is_valid ? size : 0);
    describe(handle, is_valid, {Description::Kind::contents, address_of(at), {low, high}});
}

void describe_layout(mi_hook_runtime handle, mi_hook_tag type, const mi_hook_layout* layout) {
    if (!check(layout != nullptr && Tag::from(type).is_valid() && std::has_single_bit(layout->alignment) &&
               layout->field_count <= format::most_fields &&
               (layout->fields != nullptr || layout->field_count == 0)))
        return;
    const auto pair = [](uint64_t high, uint32_t low) { return high << 32 | low; };
    const NameId name = Tag::from(type).name;
    describe(handle, true,
             {Description::Kind::layout,
              name,
              {pair(layout->header, layout->reference), layout->alignment, layout->is_array != 0}});
    for (const mi_hook_field& field : std::span(layout->fields, layout->field_count)) {
        describe(handle, true,
                 {Description::Kind::field,
                  pair(name, field.is_reference != 0),
                  {pair(name_id(field.name), name_id(field.type_name)), pair(field.offset, field.size),
                   field.level}});
    }
}

void hook_overhead(mi_hook_runtime handle) {
    if (Runtime* runtime = Runtime::find(handle)) runtime->count_as_overhead();
}

void hook_give_up(mi_hook_runtime handle) {
    if (Runtime* runtime = Runtime::find(handle)) attempt(true, [runtime] { runtime->give_up(); });
}

}  // namespace

extern "C" {
MI_EXPORT extern const mi_hook_calls mi_hook_entry;
const mi_hook_calls mi_hook_entry{.size = sizeof(mi_hook_calls),
                                  .type = hook_type,
                                  .block = hook_block,
                                  .object = hook_object,
                                  .release = hook_release,
                                  .move = hook_move,
                                  .edge = hook_edge,
                                  .root = hook_root,
                                  .skip = hook_skip,
                                  .tier = hook_tier,
                                  .call = hook_call,
                                  .process = hook_process,
                                  .remote = hook_remote,
                                  .held_by = hook_held_by,
                                  .snapshot = hook_snapshot,
                                  .before_snapshot = hook_before_snapshot,
                                  .poll = hook_poll,
                                  .leave = hook_leave,
                                  .describe_object = describe_object,
                                  .describe_edge = describe_edge,
                                  .describe_root = describe_root,
                                  .describe_heap = describe_heap,
                                  .describe_contents = describe_contents,
                                  .describe_layout = describe_layout,
                                  .overhead = hook_overhead,
                                  .give_up = hook_give_up};
}

}  // namespace mi::preload
