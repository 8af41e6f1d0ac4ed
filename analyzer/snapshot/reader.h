#pragma once

#include <string>

#include "snapshot/snapshot.h"
#include "support/parallel.h"

namespace mi {

// Reads a plain, gzip or zstd snapshot from a file or pipe; "-" is standard input. Throws an Error that
// names the file and the cause. "a.xml,b.xml" joins the snapshots of several processes.
SnapshotFile read_snapshot(const std::string& path, unsigned threads = usable_cores());

// Reads only the contents. The files must have been read completely before.
StoredBytes read_contents(const std::string& path);

// The <process> block of a regular file, without reading on.
Process peek_process(const std::string& path);

// Splits a path such as "a.xml,b.xml" into its files.
std::vector<std::string> files_in(const std::string& path);

}  // namespace mi
