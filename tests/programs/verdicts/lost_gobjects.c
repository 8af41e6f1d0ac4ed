// send_reply forgets to release its streams, which GLib would keep in one slab with the icons. g_recent has
// room for 64 notes, and has dropped 10 of its 50 without freeing them. 20 lost objects have a signal
// handler.
#include <gio/gio.h>
#include <stdio.h>

GInputStream* g_icons[10];
GObject* g_plain;
GPtrArray* g_recent;

__attribute__((noinline)) static GInputStream* new_stream(void) {
    return g_memory_input_stream_new_from_data(g_malloc0(4000), 4000, g_free);
}

__attribute__((noinline)) static void send_reply(void) {
    GInputStream* reply = new_stream();
    __asm__ volatile("" : : "r"(reply) : "memory");
}

static gpointer serve(gpointer unused) {
    g_plain = g_object_new(G_TYPE_OBJECT, NULL);
    g_recent = g_ptr_array_new();
    for (int i = 0; i < 500; i++) {
        if (i % 50 == 0) g_icons[i / 50] = new_stream();
        send_reply();
    }
    for (int i = 0; i < 20; i++)
        g_signal_connect(g_cancellable_new(), "cancelled", G_CALLBACK(g_thread_yield), NULL);
    for (int i = 0; i < 50; i++) g_ptr_array_add(g_recent, g_malloc0(777));
    g_ptr_array_set_size(g_recent, 40);
    return unused;
}

int main(void) {
    setvbuf(stdout, NULL, _IONBF, 0);
    g_thread_join(g_thread_new("serve", serve, NULL));
    puts("ready");
    while (getchar() != EOF) {
    }
    puts("ok");
}
