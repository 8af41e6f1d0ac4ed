// Scans the roots: everything that holds references but is not an object.
#pragma once

#include "scan/objects.h"
#include "scan/scanner.h"
#include "scan/threads.h"

namespace mi::scan {

// Empty if the module has none in this thread, or not yet.
Range tls_block(const LoadedModule& module, const Thread& thread);

// The parts of objects whose contents are roots, by rising address: thread-local data of dlopen'ed modules,
// and stacks that the program has supplied.
ScratchVector<Range> roots_inside_objects(const Modules& modules, const Threads& threads);

void scan_roots(const freeze::FrozenProcess& process, const AddressSpace& space, Modules& modules,
                const Threads& threads, const Objects& objects, Scanner& scanner);

}  // namespace mi::scan
