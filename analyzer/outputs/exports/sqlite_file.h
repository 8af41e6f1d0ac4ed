#pragma once

#include <sqlite3.h>

namespace mi {

// As sqlite3_open_v2, for an empty file that nobody else uses and that may have no name. The descriptor stays
// open. The database must not use a journal.
int open_database_in(int descriptor, sqlite3** database);

}  // namespace mi
