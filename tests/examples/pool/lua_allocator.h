// Lua 5.4 on the pool, with each piece tagged by the kind of object in it.
#pragma once

#include <lua.h>

// For one state in a program. Null without memory.
lua_State* new_pooled_lua_state(void);
