// A userfaultfd can ask to be told of each fork. The fork then waits until a thread has read that event,
// which no stopped thread does.
#pragma once

namespace mi::freeze {

void note_userfaultfd(int descriptor);
bool fork_would_wait();

}  // namespace mi::freeze
