// Finds garbage cycles by trial deletion.
//
// The first pass visits all that the start reaches, and counts the references among those objects. One that
// has more references than that is held from outside. The second pass spreads this finding along the
// references. If it never comes to the start, that is garbage. Each pass pays a call for each proxy.
#include "islands.h"

#include <stddef.h>

#include "peer.h"

static void reach(Object* object, long search) {
    if (object->search == search) return;
    object->search = search;
    object->references_from_inside = 0;
    object->finding = REACHED;
    if (is_proxy(object))
        ask_peer((Message){.kind = SET_LOOP_DEPENDENCY, .receiver = handle_of(object), .number = search});
    for (int field = 0; field < MOST_FIELDS; field++) {
        if (object->fields[field] != NULL) set_loop_dependency(object->fields[field], search);
    }
}

void set_loop_dependency(Object* object, long search) {
    reach(object, search);
    object->references_from_inside++;
}

void test_loop_dependency(Object* object, long search, bool is_held) {
    is_held = is_held || object->references > object->references_from_inside;
    const Finding finding = is_held ? HELD_FROM_OUTSIDE : HELD_FROM_INSIDE;
    if (finding <= object->finding) return;
    object->finding = finding;
    if (is_proxy(object)) {
        ask_peer((Message){.kind = TEST_LOOP_DEPENDENCY,
                           .receiver = handle_of(object),
                           .number = search,
                           .is_held = is_held});
    }
    for (int field = 0; field < MOST_FIELDS; field++) {
        if (object->fields[field] != NULL) test_loop_dependency(object->fields[field], search, is_held);
    }
}

// Once the cycles through it are open, the counts do the rest.
static void break_up(Object* garbage) {
    retain(garbage);
    clear_fields(garbage);
    release(garbage);
}

void collect_if_island(Object* start) {
    static long searches;
    const long search = 2 * ++searches + own_tier();  // unlike any of the peer's
    reach(start, search);
    test_loop_dependency(start, search, false);
    if (start->finding != HELD_FROM_OUTSIDE) break_up(start);
}
