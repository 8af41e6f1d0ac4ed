// The helper and the copy are children of the program. These functions hide them from its wait calls and from
// its children's resource usage.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

namespace mi::freeze {

// Must be called before the program could see the child end.
void note_own_child(pid_t child);
// Stays true for a second after the child has been reaped, since one of the program's waits may have seen it
// just before.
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
