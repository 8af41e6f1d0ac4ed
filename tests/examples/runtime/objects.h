// Objects and proxies, as the parts of the runtime see them.
#pragma once

#include <stdint.h>

#include "runtime.h"

// What a search has found out. It only rises during that search.
typedef enum Finding { REACHED, HELD_FROM_INSIDE, HELD_FROM_OUTSIDE } Finding;

struct Object {
    const Class* type;
    long references;
    Object* fields[MOST_FIELDS];
    bool is_held_by_peer;

    uintptr_t remote_address;  // 0 unless it is a proxy
    Object* next_proxy;

    long search;  // the last that reached it, to which the next two belong
    long references_from_inside;
    Finding finding;
};

// An object as messages name it. Its class tells in which process the address is valid.
typedef struct Handle {
    const Class* type;
    uintptr_t address;
} Handle;

static inline bool is_proxy(const Object* object) { return object->remote_address != 0; }

void clear_fields(Object* object);

Handle handle_of(const Object* object);
// For a handle that the peer will import. The caller keeps its own reference.
Handle export_reference(Object* object);
// Returns a reference that the caller owns.
Object* import_reference(Handle handle);
// The peer's proxy for it is gone.
void end_export(Object* object);
