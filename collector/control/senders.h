// Tells a user's signal from the ones that a program's processes send each other, as PostgreSQL's and
// nginx's do with SIGUSR1.
#pragma once

#include <csignal>

namespace mi::control {

// At start-up, so that all forked processes share the record.
void start_record_of_senders();

// This process is about to send the trigger signal.
void note_sender();

// False for the kernel, this process, its children, and any process that has the library loaded.
bool is_from_outside(const siginfo_t& info);

}  // namespace mi::control
