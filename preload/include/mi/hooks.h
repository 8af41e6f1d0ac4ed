/* Lets a runtime or an allocator tell Memory Inspector what a scan cannot see. docs/hooks.md is the manual.
 *
 * For C99 and C++. There is nothing to link: without libmi.so each call is one branch. All calls are
 * thread-safe, copy their strings and leave errno alone. Like malloc, they are not for signal handlers.
 */
#ifndef MI_HOOK_H
#define MI_HOOK_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming, modernize-use-nullptr): a C interface */

typedef uint32_t mi_hook_tag;
typedef uint32_t mi_hook_runtime;
typedef void (*mi_hook_callback)(void* context);

typedef enum mi_hook_kind {
    MI_HOOK_OBJECT,
    MI_HOOK_DATA,
    MI_HOOK_TABLE,
    MI_HOOK_STRING,
    MI_HOOK_BOX
} mi_hook_kind;

/* How a reference holds its target. */
typedef enum mi_hook_hold {
    MI_HOOK_REF,    /* owns its target */
    MI_HOOK_VALUE,  /* owns its target, which is copied on write */
    MI_HOOK_WEAK,   /* never keeps its target alive */
    MI_HOOK_BORROW, /* keeps its target alive only if nothing owns the target */
    /* An integer that may be an address. It owns a block that starts at that address or up to a page before
     * it, and borrows any other block that contains the address. */
    MI_HOOK_ADDRESS
} mi_hook_hold;

typedef struct mi_hook_field {
    const char* name;
    const char* type_name;
    uint32_t offset;
    uint32_t size;
    uint32_t level; /* inheritance depth of the class that declares the field; 0 without a base class */
    int is_reference;
} mi_hook_field;

typedef struct mi_hook_layout {
    uint32_t header;    /* size of the object header, which precedes the fields */
    uint32_t reference; /* size of a reference */
    uint32_t alignment; /* object sizes are multiples of this power of two */
    int is_array;       /* if set, the only field is the element, repeated to fill the used bytes */
    size_t field_count;
    const mi_hook_field* fields;
} mi_hook_layout;

/* The function table that libmi.so exports for the calls below. New entries are only added at the end. */
struct mi_hook_calls {
    size_t size;
    mi_hook_tag (*type)(const char*, int);
    void (*block)(const void*, mi_hook_tag, size_t);
    void (*object)(const void*, mi_hook_tag, size_t, size_t);
    void (*release)(const void*);
    void (*move)(const void*, const void*);
    void (*edge)(const void*, const char*, size_t, const void*, int);
    void (*root)(const char*, const void*, int);
    void (*skip)(const void*, size_t);
    void (*tier)(const void*, const char*);
    void (*call)(const void*, const void*, const char*);
    void (*process)(const char*);
    const void* (*remote)(const char*, const void*);
    void (*held_by)(const void*, const char*, int);
    int (*snapshot)(const char*);
    mi_hook_runtime (*before_snapshot)(mi_hook_callback, mi_hook_callback, void*, unsigned);
    int (*poll)(mi_hook_runtime, int);
    void (*leave)(mi_hook_runtime);
    void (*describe_object)(mi_hook_runtime, const void*, mi_hook_tag, size_t, size_t);
    void (*describe_edge)(mi_hook_runtime, const void*, const char*, size_t, const void*, int);
    void (*describe_root)(mi_hook_runtime, const char*, const char*, const void*, int);
    void (*describe_heap)(mi_hook_runtime, const void*, size_t);
    void (*describe_contents)(mi_hook_runtime, const void*, const void*, size_t);
    void (*describe_layout)(mi_hook_runtime, mi_hook_tag, const mi_hook_layout*);
    void (*overhead)(mi_hook_runtime);
    void (*give_up)(mi_hook_runtime);
};

/* Inlined even without optimization, so that recorded stacks start in the caller. */
#define MI_HOOK_INLINE static __inline__ __attribute__((__always_inline__, __unused__))

MI_HOOK_INLINE const struct mi_hook_calls* mi_hook_library(void) {
#if defined(__x86_64__) && defined(__ELF__)
    /* Load the address from the GOT. In a program that is not position-independent, the linker would resolve
     * a plain weak reference to 0, and preloading libmi.so could not change that. */
    const struct mi_hook_calls* calls;
    __asm__(
        ".weak mi_hook_entry\n\t{movq mi_hook_entry@GOTPCREL(%%rip), %0|mov %0, [rip + "
        "mi_hook_entry@GOTPCREL]}"
        : "=r"(calls));
    return calls;
#else
    return NULL;
#endif
}

#define MI_HOOK_DO(call) \
    if (__builtin_expect(mi_hook_library() != NULL, 0)) mi_hook_library()->call
#define MI_HOOK_GET(call, otherwise) (mi_hook_library() != NULL ? mi_hook_library()->call : (otherwise))

/* Returns whether libmi.so is loaded. Use it to skip work that only the hooks need. */
MI_HOOK_INLINE int mi_hook_active(void) { return mi_hook_library() != NULL; }

/* Objects */

/* Returns the tag that identifies a type in the calls below. The same name and kind always give the same
 * tag. */
MI_HOOK_INLINE mi_hook_tag mi_hook_type(const char* name, mi_hook_kind kind) {
    return MI_HOOK_GET(type(name, kind), 0);
}

/* Declares an object that is scanned for pointers like any heap block. It may be a whole heap block, or a
 * piece: a part of a block or mapping, such as one that a pool hands out. */
MI_HOOK_INLINE void mi_hook_block(const void* at, mi_hook_tag type, size_t size) {
    MI_HOOK_DO(block(at, type, size));
}

/* Declares a managed object, or updates its type and sizes. A managed object is not scanned: only declared
 * edges and roots lead to it or from it. `used` is the part of `size` that holds data. */
MI_HOOK_INLINE void mi_hook_object(const void* at, mi_hook_tag type, size_t size, size_t used) {
    MI_HOOK_DO(object(at, type, size, used));
}

/* Removes a declared object and its edges. Freeing or unmapping the memory that contains it does the same. */
MI_HOOK_INLINE void mi_hook_release(const void* at) { MI_HOOK_DO(release(at)); }

/* Returns a value to pass in place of an address, for a managed object that the runtime identifies by a
 * number. `id` must be below 2^47. */
MI_HOOK_INLINE const void* mi_hook_id(uint64_t id) {
    return (const void*)(uintptr_t)((id >> 47) == 0 ? UINT64_C(0x1d000000000000) | id : UINT64_C(1) << 62);
}

/* Reports that an object has moved. It keeps its outgoing and incoming edges, and its identity in `mi
 * diff`. */
MI_HOOK_INLINE void mi_hook_move(const void* from, const void* to) { MI_HOOK_DO(move(from, to)); }

/* Excludes a range from the scan, so that its words never count as references. A `size` of 0 undoes an
 * earlier call with the same address. */
MI_HOOK_INLINE void mi_hook_skip(const void* at, size_t size) { MI_HOOK_DO(skip(at, size)); }

/* References */

/* Declares a reference from the declared object `from` to `to`. `field` and `index` identify a slot of
 * `from`, and the reference replaces the one in that slot. `field` may be null. A null `to` clears the
 * slot. */
MI_HOOK_INLINE void mi_hook_edge(const void* from, const char* field, size_t index, const void* to,
                                 mi_hook_hold hold) {
    MI_HOOK_DO(edge(from, field, index, to, hold));
}

/* Points the root called `name` at `to`, replacing its previous target. A null `to` removes the root. */
MI_HOOK_INLINE void mi_hook_root(const char* name, const void* to, mi_hook_hold hold) {
    MI_HOOK_DO(root(name, to, hold));
}

/* Tiers and processes */

/* Assigns an object to a tier: a named part of the application, such as its client or server side. */
MI_HOOK_INLINE void mi_hook_tier(const void* at, const char* tier) { MI_HOOK_DO(tier(at, tier)); }

/* Counts one call from the tier of `from` to the tier of `to`, and records the caller's stack. A null `from`
 * or `to` means this process. */
MI_HOOK_INLINE void mi_hook_call(const void* from, const void* to, const char* method) {
    MI_HOOK_DO(call(from, to, method));
}

/* Sets the name by which other processes refer to this one. It is also the default tier of declared
 * objects. */
MI_HOOK_INLINE void mi_hook_process(const char* name) { MI_HOOK_DO(process(name)); }

/* Returns a value that represents the address or id `at` in another process. Pass it as the target of an edge
 * or root, or as either end of a call. */
MI_HOOK_INLINE const void* mi_hook_remote(const char* process, const void* at) {
    return MI_HOOK_GET(remote(process, at), NULL);
}

/* Records whether `process` refers to this object. While it does, the object is not reported as a leak, even
 * if that process's snapshot is missing. */
MI_HOOK_INLINE void mi_hook_held_by(const void* at, const char* process, int is_held) {
    MI_HOOK_DO(held_by(at, process, is_held));
}

/* Snapshots */

/* Takes a snapshot and waits for it. Returns 0 once the file is complete, and -1 on failure or without
 * libmi.so. */
MI_HOOK_INLINE int mi_hook_snapshot(const char* label) { return MI_HOOK_GET(snapshot(label), -1); }

/* Registers a runtime that must prepare for snapshots. Each snapshot then waits, for at most `patience_ms`,
 * until the runtime calls mi_hook_poll and that has run `prepare`. `wake`, which may be null, is called when
 * a snapshot starts to wait; it runs in a signal handler, on any thread. Returns the runtime's handle, or 0
 * without libmi.so or if eight runtimes are already registered. */
MI_HOOK_INLINE mi_hook_runtime mi_hook_before_snapshot(mi_hook_callback prepare, mi_hook_callback wake,
                                                       void* context, unsigned patience_ms) {
    return MI_HOOK_GET(before_snapshot(prepare, wake, context, patience_ms), 0);
}

/* Waits up to `wait_ms` for a snapshot that needs this runtime. Pass 0 to check without blocking, as at a
 * safe point, or -1 to wait without limit. If a snapshot is waiting, this runs `prepare` and returns 1,
 * either when the process has been copied for the snapshot or when the snapshot is waiting for another
 * runtime. Returns 0 if no snapshot came, and -1 if `runtime` is not registered. */
MI_HOOK_INLINE int mi_hook_poll(mi_hook_runtime runtime, int wait_ms) {
    return MI_HOOK_GET(poll(runtime, wait_ms), -1);
}

/* Unregisters the runtime. If its `prepare` is running on another thread, this waits for it to return, for at
 * most `patience_ms` or one second, whichever is longer. */
MI_HOOK_INLINE void mi_hook_leave(mi_hook_runtime runtime) { MI_HOOK_DO(leave(runtime)); }

/* Describing a heap for one snapshot. Call these while `prepare` runs, from any thread and in any order. */

MI_HOOK_INLINE void mi_hook_describe_object(mi_hook_runtime runtime, const void* at, mi_hook_tag type,
                                            size_t size, size_t used) {
    MI_HOOK_DO(describe_object(runtime, at, type, size, used));
}

MI_HOOK_INLINE void mi_hook_describe_edge(mi_hook_runtime runtime, const void* from, const char* field,
                                          size_t index, const void* to, mi_hook_hold hold) {
    MI_HOOK_DO(describe_edge(runtime, from, field, index, to, hold));
}

/* Adds one more reference to the root of that name; `field` may be null. */
MI_HOOK_INLINE void mi_hook_describe_root(mi_hook_runtime runtime, const char* name, const char* field,
                                          const void* to, mi_hook_hold hold) {
    MI_HOOK_DO(describe_root(runtime, name, field, to, hold));
}

/* Reports a mapped range in which the objects identified by mi_hook_id live. The range is not scanned, and
 * the objects' bytes are not counted a second time as part of the mapping. */
MI_HOOK_INLINE void mi_hook_describe_heap(mi_hook_runtime runtime, const void* at, size_t size) {
    MI_HOOK_DO(describe_heap(runtime, at, size));
}

/* Passes an object's contents, so that `mi waste` can find duplicates. The snapshot records only which
 * objects are equal, never the bytes. */
MI_HOOK_INLINE void mi_hook_describe_contents(mi_hook_runtime runtime, const void* at, const void* bytes,
                                              size_t size) {
    MI_HOOK_DO(describe_contents(runtime, at, bytes, size));
}

/* Describes a type's header and fields, for `mi layout` and for the boxed values that `mi waste` reports. */
MI_HOOK_INLINE void mi_hook_describe_layout(mi_hook_runtime runtime, mi_hook_tag type,
                                            const mi_hook_layout* layout) {
    MI_HOOK_DO(describe_layout(runtime, type, layout));
}

/* Counts what the calling thread allocates, until `prepare` returns, as the profiler's memory rather than the
 * program's. */
MI_HOOK_INLINE void mi_hook_overhead(mi_hook_runtime runtime) { MI_HOOK_DO(overhead(runtime)); }

/* Discards what has been described for this snapshot, which then reports that the runtime did not answer. */
MI_HOOK_INLINE void mi_hook_give_up(mi_hook_runtime runtime) { MI_HOOK_DO(give_up(runtime)); }

#undef MI_HOOK_DO
#undef MI_HOOK_GET
#undef MI_HOOK_INLINE

/* NOLINTEND(readability-identifier-naming, modernize-use-nullptr) */

#ifdef __cplusplus
}
#endif

#endif
