// Lua on a pool allocator. It runs each line of input as Lua code, and answers with the bytes that Lua has in
// use. Its script never forgets a session. docs/hooks-examples.md shows how to find that out.
#include <err.h>
#include <errno.h>
#include <lauxlib.h>
#include <lualib.h>
#include <mi/hooks.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "pool/lua_allocator.h"

enum { PATIENCE_MS = 10000, INSTRUCTIONS_BETWEEN_POLLS = 10000, SPARE_SLOTS = 2 * LUA_MINSTACK };

static const char script[] =
    "prices, sessions = {}, {}\n"
    "for product = 1, 1000 do prices['product ' .. product] = product end\n"
    "function serve(requests)\n"
    "  for _ = 1, requests do\n"
    "    local user = 'user ' .. #sessions\n"
    "    local page = ('<p>Hello, ' .. user .. '</p>'):rep(10)\n"
    "    sessions[#sessions + 1] = {user = user, page = page, cart = {1, 2, 3}}\n"
    "  end\n"
    "end\n";

static lua_State* g_lua;
static mi_hook_runtime g_runtime;
static int g_wakeup;

// A scan finds these references too, but not their names.
static void name_global_tables(void) {
    lua_pushglobaltable(g_lua);
    const void* globals = lua_topointer(g_lua, -1);
    for (lua_pushnil(g_lua); lua_next(g_lua, -2) != 0; lua_pop(g_lua, 1)) {
        if (lua_type(g_lua, -2) != LUA_TSTRING || !lua_istable(g_lua, -1)) continue;
        mi_hook_describe_edge(g_runtime, globals, lua_tostring(g_lua, -2), 0, lua_topointer(g_lua, -1),
                              MI_HOOK_REF);
    }
    lua_pop(g_lua, 1);
}

// Lua pops a value without erasing it, and a scan would find a second owner there.
static void overwrite_popped_values(void) {
    for (int slot = 0; slot < SPARE_SLOTS; slot++) lua_pushinteger(g_lua, 0);
    lua_pop(g_lua, SPARE_SLOTS);
}

// Garbage that Lua has not collected yet would show as leaks.
static void prepare_for_snapshot(void* unused) {
    (void)unused;
    lua_gc(g_lua, LUA_GCCOLLECT);
    if (!lua_checkstack(g_lua, SPARE_SLOTS)) return;
    name_global_tables();
    overwrite_popped_values();
}

// Runs in a signal handler.
static void wake_main_loop(void* unused) {
    (void)unused;
    eventfd_write(g_wakeup, 1);
}

static void poll_while_running(lua_State* lua, lua_Debug* event) {
    (void)lua, (void)event;
    mi_hook_poll(g_runtime, 0);
}

static void poll_until_input(void) {
    struct pollfd sources[] = {{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = g_wakeup, .events = POLLIN}};
    do {
        if (poll(sources, 2, -1) < 0 && errno != EINTR) err(1, "poll");
        eventfd_t ignored;
        eventfd_read(g_wakeup, &ignored);
        mi_hook_poll(g_runtime, 0);
    } while (sources[0].revents == 0);
}

static void run(const char* code) {
    if (luaL_dostring(g_lua, code)) warnx("%s", lua_tostring(g_lua, -1));
    lua_settop(g_lua, 0);
}

int main(void) {
    g_wakeup = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    g_lua = new_pooled_lua_state();
    if (g_wakeup < 0 || g_lua == NULL) err(1, "cannot start");
    luaL_openlibs(g_lua);
    run(script);

    g_runtime = mi_hook_before_snapshot(prepare_for_snapshot, wake_main_loop, NULL, PATIENCE_MS);
    if (mi_hook_active()) lua_sethook(g_lua, poll_while_running, LUA_MASKCOUNT, INSTRUCTIONS_BETWEEN_POLLS);

    setvbuf(stdin, NULL, _IONBF, 0);  // poll would not see a line in the buffer
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    char line[1024];
    while (poll_until_input(), fgets(line, sizeof line, stdin) != NULL) {
        run(line);
        printf("%ld bytes\n", lua_gc(g_lua, LUA_GCCOUNT) * 1024L + lua_gc(g_lua, LUA_GCCOUNTB));
    }
    mi_hook_leave(g_runtime);
    lua_close(g_lua);
}
