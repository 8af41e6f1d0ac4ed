// The program's data, for a snapshot that was asked to hold it.
#pragma once

#include "scan/duplicates.h"
#include "scan/survey.h"

namespace mi::scan {

// Of the modules' variables, the threads' and their stacks.
void write_contents_of_roots(AddressSpace& space, Modules& modules, const Threads& threads,
                             format::SnapshotWriter& writer);

void write_contents_of_objects(AddressSpace& space, const Objects& objects, const WorkUnits& units,
                               const Survey& survey, const EqualGroups& equal_groups, format::Output& output);

}  // namespace mi::scan
