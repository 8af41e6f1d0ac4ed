// Writes the objects with their references. Each worker formats a work unit as XML blocks in its own buffer,
// and writes them to the file once all earlier work units have been written.
#pragma once

#include "scan/classes.h"
#include "scan/declared_residency.h"
#include "scan/duplicates.h"
#include "scan/survey.h"
#include "scan/used_stacks.h"
#include "scan/work_units.h"

namespace mi::scan {

// All that is said about an object, besides its references.
struct ObjectFacts {
    const Objects& objects;
    const DeclaredResidency& residency;
    const UsedStacks& stacks;
    const Survey& survey;
    const EqualGroups& equal_groups;
    Classes& classes;
};

// `writer` is the one of the whole snapshot, which goes to `output`.
void write_objects(AddressSpace& space, const ObjectFacts& facts, const WorkUnits& units,
                   format::SnapshotWriter& writer, format::Output& output);

}  // namespace mi::scan
