// A client and a server on the runtime in runtime/, and what their objects cost in calls.
// docs/hooks-examples.md walks through the scenarios.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/runtime.h"

enum { ORDER_VIEW = 0, VIEW_ORDER = 0, HELPER_ORDER = 0 };

static const Class order_class = {"Order", SERVER, {[ORDER_VIEW] = "view"}};
static const Class view_class = {"View", CLIENT, {[VIEW_ORDER] = "order"}};
static const Class helper_class = {"RowHelper", SERVER, {[HELPER_ORDER] = "order"}};

static Variable g_order = {.name = "order"};

// All of this runs on the server, and none of it mentions the client.
static void price_rows(Object* order, long rows) {
    Variable helper = {.name = "helper"};
    for (long row = 0; row < rows; row++) {
        assign(&helper, create(&helper_class));
        set_field(helper.value, HELPER_ORDER, retain(order));
        assign(&helper, NULL);
    }
}
static const Method price_rows_method = {"price_rows", price_rows};

static void open_order(bool with_view) {
    assign(&g_order, create(&order_class));
    if (with_view) set_field(g_order.value, ORDER_VIEW, create(&view_class));
}

static void report(const char* moment) {
    snapshot_both_tiers(moment);
    printf("%s: %ld calls\n", moment, calls_so_far());
}

static void open_and_release(bool with_view) {
    open_order(with_view);
    assign(&g_order, NULL);
    report("released");
}

static void open_and_price(bool with_view, long rows) {
    open_order(with_view);
    call(g_order.value, &price_rows_method, rows);
    report("priced");
    assign(&g_order, NULL);
}

static void abandon_cycle(void) {
    open_order(false);
    Object* view = create(&view_class);
    set_field(view, VIEW_ORDER, retain(g_order.value));
    set_field(g_order.value, ORDER_VIEW, view);

    // A release, with a stop before its search.
    Object* order = take(&g_order);
    drop_reference(order);
    report("abandoned");
    collect_if_island(order);
    report("collected");
}

int main(int count, char** words) {
    const bool with_view = count > 1 && strcmp(words[count - 1], "--view") == 0;
    const int word_count = count - with_view;
    int status = 0;
    start_server();
    if (word_count == 2 && strcmp(words[1], "release") == 0) {
        open_and_release(with_view);
    } else if (word_count == 3 && strcmp(words[1], "rows") == 0) {
        open_and_price(with_view, strtol(words[2], NULL, 10));
    } else if (count == 2 && strcmp(words[1], "cycle") == 0) {
        abandon_cycle();
    } else {
        fputs("usage: two_tiers release [--view] | rows COUNT [--view] | cycle\n", stderr);
        status = 2;
    }
    stop_server();
    return status;
}
