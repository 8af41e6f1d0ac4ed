// Writes the program's data into a snapshot that was asked to include contents.
#pragma once

#include "scan/duplicates.h"
#include "scan/survey.h"

namespace mi::scan {

// Writes the modules' global variables, the thread-local variables and the stacks.
void write_contents_of_roots(AddressSpace& space, Modules& modules, const Threads& threads,
                             format::SnapshotWriter& writer);

void write_contents_of_objects(AddressSpace& space, const Objects& objects, const WorkUnits& units,
                               const Survey& survey, const EqualGroups& equal_groups, format::Output& output);

}  // namespace mi::scan
