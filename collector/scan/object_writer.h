// Writes the objects with their references. Each worker turns a work unit into XML blocks of its own, and
// hands them to the file when the work units before it are there.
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
