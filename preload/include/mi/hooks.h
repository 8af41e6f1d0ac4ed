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

typedef enum mi_hook_hold {
    MI_HOOK_REF,
    MI_HOOK_VALUE,  /* copy-on-write */
    MI_HOOK_WEAK,   /* never counts */
    MI_HOOK_BORROW, /* counts only where nothing owns the target */
    MI_HOOK_ADDRESS /* a number: it owns a block that starts there or just before, and borrows any other */
} mi_hook_hold;

typedef struct mi_hook_field {
    const char* name;
    const char* type_name;
    uint32_t offset;
    uint32_t size;
    uint32_t level; /* how many base classes the class that declares it has */
    int is_reference;
} mi_hook_field;

typedef struct mi_hook_layout {
    uint32_t header;    /* bytes before any field */
    uint32_t reference; /* bytes of one */
    uint32_t alignment; /* of sizes */
    int is_array;       /* its one field is the element, which fills the used bytes */
    size_t field_count;
    const mi_hook_field* fields;
} mi_hook_layout;

/* The library's side of the calls below. It only ever grows at its end. */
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
    /* In a program that is not position-independent, the linker makes a plain weak reference 0 for good. */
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

/* Whether libmi.so is loaded, to skip work that only the hooks need. */
MI_HOOK_INLINE int mi_hook_active(void) { return mi_hook_library() != NULL; }

/* Objects */

/* The same name and kind always give the same tag. */
MI_HOOK_INLINE mi_hook_tag mi_hook_type(const char* name, mi_hook_kind kind) {
    return MI_HOOK_GET(type(name, kind), 0);
}

/* Names a heap block, or a piece of one or of a mapping. It is scanned like any block. */
MI_HOOK_INLINE void mi_hook_block(const void* at, mi_hook_tag type, size_t size) {
    MI_HOOK_DO(block(at, type, size));
}

/* Declares or updates a managed object: only declared edges and roots lead to it or from it. */
MI_HOOK_INLINE void mi_hook_object(const void* at, mi_hook_tag type, size_t size, size_t used) {
    MI_HOOK_DO(object(at, type, size, used));
}

/* Ends an object and its edges. Freeing or unmapping the memory around it does the same. */
MI_HOOK_INLINE void mi_hook_release(const void* at) { MI_HOOK_DO(release(at)); }

/* Stands for the address of a managed object that is known by a number, which must be below 2^47. */
MI_HOOK_INLINE const void* mi_hook_id(uint64_t id) {
    return (const void*)(uintptr_t)((id >> 47) == 0 ? UINT64_C(0x1d000000000000) | id : UINT64_C(1) << 62);
}

/* The object keeps its edges, those that lead to it, and its identity in `mi diff`. */
MI_HOOK_INLINE void mi_hook_move(const void* from, const void* to) { MI_HOOK_DO(move(from, to)); }

/* The words in this range are no references. A size of 0 undoes the call that gave the same address. */
MI_HOOK_INLINE void mi_hook_skip(const void* at, size_t size) { MI_HOOK_DO(skip(at, size)); }

/* References */

/* Sets the slot that `field` and `index` name; `field` may be null. A null `to` clears the slot. */
MI_HOOK_INLINE void mi_hook_edge(const void* from, const char* field, size_t index, const void* to,
                                 mi_hook_hold hold) {
    MI_HOOK_DO(edge(from, field, index, to, hold));
}

/* Replaces the root of that name. A null `to` removes it. */
MI_HOOK_INLINE void mi_hook_root(const char* name, const void* to, mi_hook_hold hold) {
    MI_HOOK_DO(root(name, to, hold));
}

/* Tiers and processes */

MI_HOOK_INLINE void mi_hook_tier(const void* at, const char* tier) { MI_HOOK_DO(tier(at, tier)); }

/* Counts one call across tiers, with the caller's stack. A null end stands for this process. */
MI_HOOK_INLINE void mi_hook_call(const void* from, const void* to, const char* method) {
    MI_HOOK_DO(call(from, to, method));
}

/* What other processes call this one. It is also the tier of the objects that are given none. */
MI_HOOK_INLINE void mi_hook_process(const char* name) { MI_HOOK_DO(process(name)); }

/* Stands for the address or id `at` in another process, as the end of an edge, root or call. */
MI_HOOK_INLINE const void* mi_hook_remote(const char* process, const void* at) {
    return MI_HOOK_GET(remote(process, at), NULL);
}

/* Says whether another process refers to this object, so that it is no leak while that side is missing. */
MI_HOOK_INLINE void mi_hook_held_by(const void* at, const char* process, int is_held) {
    MI_HOOK_DO(held_by(at, process, is_held));
}

/* Snapshots */

/* Takes one and waits. 0 when the file is whole; -1 if it failed, or without libmi.so. */
MI_HOOK_INLINE int mi_hook_snapshot(const char* label) { return MI_HOOK_GET(snapshot(label), -1); }

/* From now on a snapshot waits, for at most `patience_ms`, until mi_hook_poll has run `prepare`.
 * `wake` may be null. It is called in a signal handler, on any thread, when a snapshot starts to wait.
 * Returns 0 without libmi.so, or if eight runtimes are registered. */
MI_HOOK_INLINE mi_hook_runtime mi_hook_before_snapshot(mi_hook_callback prepare, mi_hook_callback wake,
                                                       void* context, unsigned patience_ms) {
    return MI_HOOK_GET(before_snapshot(prepare, wake, context, patience_ms), 0);
}

/* If a snapshot waits, runs `prepare`, and returns 1 once the process is copied or another runtime is
 * awaited. Otherwise returns 0 after `wait_ms`, which is 0 at a safe point and -1 for no limit. Returns -1 if
 * `runtime` is not registered. */
MI_HOOK_INLINE int mi_hook_poll(mi_hook_runtime runtime, int wait_ms) {
    return MI_HOOK_GET(poll(runtime, wait_ms), -1);
}

/* Ends the registration. It waits, within the patience, for a `prepare` that runs on another thread. */
MI_HOOK_INLINE void mi_hook_leave(mi_hook_runtime runtime) { MI_HOOK_DO(leave(runtime)); }

/* Describing a heap for one snapshot: from any thread, while `prepare` runs, in any order */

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

/* The objects with ids lie in this mapped range. It is not scanned, and their bytes do not count again there.
 */
MI_HOOK_INLINE void mi_hook_describe_heap(mi_hook_runtime runtime, const void* at, size_t size) {
    MI_HOOK_DO(describe_heap(runtime, at, size));
}

/* Lets `mi waste` find equal objects. The snapshot tells which are equal, and nothing of the bytes. */
MI_HOOK_INLINE void mi_hook_describe_contents(mi_hook_runtime runtime, const void* at, const void* bytes,
                                              size_t size) {
    MI_HOOK_DO(describe_contents(runtime, at, bytes, size));
}

/* For `mi layout`, and for the boxes that `mi waste` finds. */
MI_HOOK_INLINE void mi_hook_describe_layout(mi_hook_runtime runtime, mi_hook_tag type,
                                            const mi_hook_layout* layout) {
    MI_HOOK_DO(describe_layout(runtime, type, layout));
}

/* Until `prepare` returns, what the calling thread allocates is the profiler's memory, not the program's. */
MI_HOOK_INLINE void mi_hook_overhead(mi_hook_runtime runtime) { MI_HOOK_DO(overhead(runtime)); }

/* Drops the description so far. The snapshot says that the runtime did not answer. */
MI_HOOK_INLINE void mi_hook_give_up(mi_hook_runtime runtime) { MI_HOOK_DO(give_up(runtime)); }

#undef MI_HOOK_DO
#undef MI_HOOK_GET
#undef MI_HOOK_INLINE

/* NOLINTEND(readability-identifier-naming, modernize-use-nullptr) */

#ifdef __cplusplus
}
#endif

#endif
