// The helper and the copy are children of the program. This keeps them out of what it learns of its children.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

namespace mi::freeze {

// Before the program can see it end.
void note_own_child(pid_t child);
// Also for a second after it has been reaped, since a wait of the program's may have seen it just before.
bool is_own_child(pid_t child);

// wait4, with what the child has used noted.
long reap_own_child(pid_t child, int* status, int options);
// For one that a wait of the program's has reaped.
void note_end_of_own_child(pid_t child, const rusage& used);

bool has_had_own_children();
// getrusage(RUSAGE_CHILDREN) without ours.
rusage usage_of_programs_children();

// In the child of a fork.
void forget_own_children();

}  // namespace mi::freeze
