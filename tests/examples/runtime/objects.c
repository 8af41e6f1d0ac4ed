// Reference counts, fields and proxies. Each change of the graph is declared here.
#include "objects.h"

#include <mi/hooks.h>
#include <stdlib.h>

#include "peer.h"

static Object* g_proxies;

// A proxy is not declared: an edge to it is declared as one to the object that it stands for. So `mi` names
// the field that crosses, and not a field of the proxy.
static const void* declared_as(const Object* object) {
    if (object == NULL || !is_proxy(object)) return object;
    return mi_hook_remote(peer_name(), (const void*)object->remote_address);
}

static Object* allocate(const Class* type) {
    Object* object = calloc(1, sizeof *object);
    if (object == NULL) abort();
    object->type = type;
    object->references = 1;
    return object;
}

Object* create(const Class* type) {
    if (type->tier != own_tier())
        return import_reference(ask_peer((Message){.kind = CREATE, .receiver = {.type = type}}));
    Object* object = allocate(type);
    mi_hook_object(object, mi_hook_type(type->name, MI_HOOK_OBJECT), sizeof *object, sizeof *object);
    return object;
}

static void destroy_proxy(Object* proxy) {
    Object** link = &g_proxies;
    while (*link != proxy) link = &(*link)->next_proxy;
    *link = proxy->next_proxy;
    ask_peer((Message){.kind = DESTRUCT, .receiver = handle_of(proxy)});
    free(proxy);
}

void clear_fields(Object* object) {
    for (int field = 0; field < MOST_FIELDS && object->type->fields[field] != NULL; field++)
        set_field(object, field, NULL);
}

static void destroy(Object* object) {
    clear_fields(object);
    free(object);  // which also ends its declaration
}

Object* retain(Object* object) {
    object->references++;
    return object;
}

bool drop_reference(Object* object) {
    if (--object->references > 0) return true;
    is_proxy(object) ? destroy_proxy(object) : destroy(object);
    return false;
}

// The references that remain may all come from a cycle.
void release(Object* value) {
    if (value != NULL && drop_reference(value)) collect_if_island(value);
}

Object* take(Variable* variable) {
    Object* value = variable->value;
    variable->value = NULL;
    mi_hook_root(variable->name, NULL, MI_HOOK_REF);
    return value;
}

void assign(Variable* variable, Object* value) {
    Object* old = variable->value;
    variable->value = value;
    mi_hook_root(variable->name, declared_as(value), MI_HOOK_REF);
    release(old);
}

void set_field(Object* object, int field, Object* value) {
    if (is_proxy(object)) {
        ask_peer((Message){.kind = SET_FIELD,
                           .receiver = handle_of(object),
                           .number = field,
                           .value = export_reference(value)});
        // Only now, since the last reference to a proxy keeps its object alive for the peer.
        release(value);
        return;
    }
    Object* old = object->fields[field];
    object->fields[field] = value;
    mi_hook_edge(object, object->type->fields[field], 0, declared_as(value), MI_HOOK_REF);
    release(old);
}

void call(Object* object, const Method* method, long argument) {
    if (is_proxy(object)) {
        ask_peer(
            (Message){.kind = CALL, .receiver = handle_of(object), .method = method, .number = argument});
    } else {
        method->run(object, argument);
    }
}

Handle handle_of(const Object* object) {
    return (Handle){object->type, is_proxy(object) ? object->remote_address : (uintptr_t)object};
}

Handle export_reference(Object* object) {
    if (object == NULL) return (Handle){0};
    if (!is_proxy(object) && !object->is_held_by_peer) {
        retain(object)->is_held_by_peer = true;
        mi_hook_held_by(object, peer_name(), true);
    }
    return handle_of(object);
}

Object* import_reference(Handle handle) {
    if (handle.type == NULL) return NULL;
    if (handle.type->tier == own_tier()) return retain((Object*)handle.address);
    for (Object* known = g_proxies; known != NULL; known = known->next_proxy) {
        if (known->remote_address == handle.address) return retain(known);
    }
    Object* proxy = allocate(handle.type);
    proxy->remote_address = handle.address;
    proxy->next_proxy = g_proxies;
    return g_proxies = proxy;
}

void end_export(Object* object) {
    object->is_held_by_peer = false;
    mi_hook_held_by(object, peer_name(), false);
    release(object);
}
