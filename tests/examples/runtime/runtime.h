// A runtime whose objects live in two processes, with reference counts and a search for islands.
//
// Calls between the processes are synchronous and may nest, so only one process runs at a time. An object of
// the other process is represented by one proxy, which counts there as one reference.
#pragma once

#include <stdbool.h>

typedef enum Tier { CLIENT, SERVER } Tier;
enum { MOST_FIELDS = 2 };

typedef struct Object Object;

// The server is a fork of the client, so classes and methods have the same address in both.
typedef struct Class {
    const char* name;
    Tier tier;
    const char* fields[MOST_FIELDS];
} Class;

typedef struct Method {
    const char* name;
    void (*run)(Object* self, long argument);
} Method;

typedef struct Variable {
    const char* name;
    Object* value;
} Variable;

// Returns only in the client.
void start_server(void);
void stop_server(void);
// In both directions, by the runtime's own count.
long calls_so_far(void);
void snapshot_both_tiers(const char* label);

// These return a reference that the caller owns.
Object* create(const Class* type);
Object* retain(Object* object);
Object* take(Variable* variable);

// These take over the caller's reference to `value`, which may be null.
void assign(Variable* variable, Object* value);
void set_field(Object* object, int field, Object* value);
void release(Object* value);

void call(Object* object, const Method* method, long argument);

// The two halves of release. The first tells whether the object is still there.
bool drop_reference(Object* object);
void collect_if_island(Object* start);
