// GLib's containers, whose elements only a gpointer leads to. Each line of input names one to free.
#include <glib.h>
#include <stdio.h>
#include <string.h>

enum { count = 300 };

struct good {
    char* label;
    long numbers[5];
};

struct job {
    char* name;
    long numbers[8];
};

GPtrArray* g_pointers;
GArray* g_numbers;
GString* g_text;
GList* g_list;
GSList* g_single;
GQueue* g_queue;
GHashTable* g_table;
GTree* g_tree;
GPtrArray* g_jobs;
struct job* g_current;

__attribute__((noinline)) static gpointer new_good(void) {
    struct good* good = g_new0(struct good, 1);
    good->label = g_strnfill(100, 'g');
    return good;
}

static void free_good(gpointer good) {
    g_free(((struct good*)good)->label);
    g_free(good);
}

// No variable of the job's type receives it.
__attribute__((noinline)) static gpointer new_job(void) {
    gpointer job = g_malloc0(sizeof(struct job));
    const char* name = g_strnfill(50, 'j');
    return memcpy(job, (const void*)&name, sizeof name);
}

static int compare(gconstpointer first, gconstpointer second, gpointer unused) {
    (void)unused;
    return strcmp(first, second);
}

__attribute__((noinline)) static void stock(void) {
    g_pointers = g_ptr_array_new_with_free_func(free_good);
    g_numbers = g_array_new(FALSE, FALSE, sizeof(int));
    g_text = g_string_new("");
    g_queue = g_queue_new();
    g_table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_good);
    g_tree = g_tree_new_full(compare, NULL, g_free, free_good);
    g_jobs = g_ptr_array_new();
    for (int i = 0; i < count; i++) {
        g_ptr_array_add(g_pointers, new_good());
        g_array_append_val(g_numbers, i);
        g_string_append(g_text, "text");
        g_list = g_list_prepend(g_list, new_good());
        g_single = g_slist_prepend(g_single, new_good());
        g_queue_push_tail(g_queue, new_good());
        g_hash_table_insert(g_table, g_strdup_printf("%d", i), new_good());
        g_tree_insert(g_tree, g_strdup_printf("%d", i), new_good());
        g_ptr_array_add(g_jobs, new_job());
    }
    g_current = g_ptr_array_index(g_jobs, 0);
}

#define FREE_IF_NAMED(variable, call)        \
    if (strcmp(line, #variable "\n") == 0) { \
        call;                                \
        (variable) = NULL;                   \
    }

int main(void) {
    setvbuf(stdout, NULL, _IONBF, 0);
    setvbuf(stdin, NULL, _IONBF, 0);
    stock();
    puts("ready");
    for (char line[100]; fgets(line, sizeof line, stdin) != NULL; puts("destroyed")) {
        FREE_IF_NAMED(g_pointers, g_ptr_array_unref(g_pointers))
        FREE_IF_NAMED(g_numbers, g_array_unref(g_numbers))
        FREE_IF_NAMED(g_text, g_string_free(g_text, TRUE))
        FREE_IF_NAMED(g_list, g_list_free_full(g_list, free_good))
        FREE_IF_NAMED(g_single, g_slist_free_full(g_single, free_good))
        FREE_IF_NAMED(g_queue, g_queue_free_full(g_queue, free_good))
        FREE_IF_NAMED(g_table, g_hash_table_unref(g_table))
        FREE_IF_NAMED(g_tree, g_tree_unref(g_tree))
    }
    puts("ok");
}
