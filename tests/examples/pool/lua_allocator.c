// Lua's collector chains all objects together, and a scan would take its links for references: no table would
// retain its contents. Skipping them takes these facts about Lua 5.4, which are not in its manual:
//
// - Upvalues and prototypes are allocated with the two kinds that follow the public ones.
// - Where `next` and `gclist` are in each kind of object.
// - A string refers to nothing. The string table is allocated just before the first string, and owns none.
// - The strings that lua_newstate makes, such as the reserved words, are never collected.
//
// Still scanned are the heads of the collector's lists, values that Lua has dropped without erasing them, and
// a userdata's `gclist`, where data may lie instead. Each such word can give one object a false second owner.
#include "lua_allocator.h"

#include <string.h>

#include "pool.h"

#if LUA_VERSION_NUM != 504
#error "The layouts below are those of Lua 5.4"
#endif

enum { PART = 0, UPVALUE = LUA_NUMTYPES, PROTOTYPE, STRING_TABLE, KINDS };
enum { WORD = sizeof(void*) };

static const struct {
    const char* name;
    mi_hook_kind kind;
    size_t next, gclist;  // offsets; a gclist of 0 is none
} kinds[KINDS] = {
    [PART] = {"Lua part", MI_HOOK_DATA, 0, 0},  // of another object: a table's slots, a stack, code
    [LUA_TSTRING] = {"Lua string", MI_HOOK_STRING, 0, 0},
    [LUA_TTABLE] = {"Lua table", MI_HOOK_TABLE, 0, 6 * WORD},
    [LUA_TFUNCTION] = {"Lua function", MI_HOOK_OBJECT, 0, 2 * WORD},
    [LUA_TUSERDATA] = {"Lua userdata", MI_HOOK_OBJECT, 0, 0},
    [LUA_TTHREAD] = {"Lua thread", MI_HOOK_OBJECT, LUA_EXTRASPACE, LUA_EXTRASPACE + 9 * WORD},
    [UPVALUE] = {"Lua upvalue", MI_HOOK_BOX, 0, 0},
    [PROTOTYPE] = {"Lua prototype", MI_HOOK_OBJECT, 0, 15 * WORD},
    [STRING_TABLE] = {"Lua string table", MI_HOOK_DATA, 0, 0},
};

static mi_hook_tag g_tags[KINDS];
static void* g_string_table;

// What is known only while lua_newstate runs.
typedef struct Startup {
    void *state, *last_piece;
    size_t last_size, strings;
} Startup;

static void skip_collector_links(char* piece, size_t size, size_t kind) {
    if (kind == LUA_TSTRING || kind == STRING_TABLE) {
        mi_hook_skip(piece, size);
    } else if (kind != PART) {
        mi_hook_skip(piece + kinds[kind].next, WORD);
        if (kinds[kind].gclist != 0) mi_hook_skip(piece + kinds[kind].gclist, WORD);
    }
}

static void note_startup(Startup* startup, void* piece, size_t size, size_t kind) {
    if (startup->state == NULL) startup->state = piece;
    if (kind == LUA_TSTRING && startup->strings == 0) {
        g_string_table = startup->last_piece;
        mi_hook_block(g_string_table, g_tags[STRING_TABLE], startup->last_size);
        skip_collector_links(g_string_table, startup->last_size, STRING_TABLE);
    }
    if (kind == LUA_TSTRING) mi_hook_edge(startup->state, "fixed", startup->strings++, piece, MI_HOOK_REF);
    startup->last_piece = piece;
    startup->last_size = size;
}

// For a new piece, Lua passes its kind as the old size. Objects are never resized; only their parts are.
static size_t kind_of(const void* old, size_t old_size) {
    if (old != NULL) return old == g_string_table ? STRING_TABLE : PART;
    return old_size >= LUA_TSTRING && old_size <= PROTOTYPE ? old_size : PART;
}

static void* reallocate(void* startup, void* old, size_t old_size, size_t size) {
    void* piece = NULL;
    if (size > 0) {
        const size_t kind = kind_of(old, old_size);
        piece = pool_allocate(size, g_tags[kind]);
        if (piece == NULL) return NULL;
        skip_collector_links(piece, size, kind);
        if (old != NULL) memcpy(piece, old, old_size < size ? old_size : size);
        if (kind == STRING_TABLE) g_string_table = piece;
        if (startup != NULL) note_startup(startup, piece, size, kind);
    }
    if (old != NULL) pool_free(old, old_size);
    return piece;
}

lua_State* new_pooled_lua_state(void) {
    for (size_t kind = 0; kind < KINDS; kind++) {
        if (kinds[kind].name != NULL) g_tags[kind] = mi_hook_type(kinds[kind].name, kinds[kind].kind);
    }
    mi_hook_skip(&g_string_table, WORD);
    Startup startup = {0};
    lua_State* lua = lua_newstate(reallocate, &startup);
    if (lua != NULL) lua_setallocf(lua, reallocate, NULL);
    return lua;
}
