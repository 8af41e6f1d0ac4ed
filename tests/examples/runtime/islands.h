// The two passes of a search for an island. Either may go on in the other process.
#pragma once

#include "objects.h"

// Counts one reference to the object as coming from inside the search.
void set_loop_dependency(Object* object, long search);
// `is_held`: the search has come here from an object that is held from outside.
void test_loop_dependency(Object* object, long search, bool is_held);
