// Where glibc keeps a thread's data. A thread's "descriptor" is glibc's `struct pthread`. The offsets come
// from the symbols that glibc exports for debuggers (nptl_db/structs.def), so they match the glibc that is
// running.
#pragma once

#include <link.h>

#include <cstdint>

#include "system/range.h"
#include "system/scratch.h"

namespace mi::system::glibc {

// At start-up, on the main thread, while it is the only one.
void learn_layout();

// Learns the layout for system::other_process, in two steps. read_layout_of returns false if that glibc does
// not describe its threads. Then call try_main_thread with each candidate until it returns true; until it
// does, `stand_in` is treated as the main thread.
bool read_layout_of(const link_map& libc, const link_map& loader, uintptr_t stand_in);
bool try_main_thread(uintptr_t thread_pointer);
// Discards the layout, for when no candidate was the main thread.
void forget_layout();

// The descriptors in glibc's thread lists, in no particular order. Only for the copy.
ScratchVector<uintptr_t> listed_descriptors();

// Which parts of the layout are usable: glibc describes them, and the description held on the main thread.
struct Knowledge {
    bool descriptors;    // without these, no address is a descriptor, and nothing else is known
    bool stack_blocks;   // without these, stack_block is empty
    bool thread_locals;  // without these, no module has a thread-local block
    bool thread_lists;   // without these, no thread is listed, and none counts as joined
};
const Knowledge& knowledge();

uintptr_t main_thread_pointer();
uintptr_t main_stack_end();

// A thread's descriptor starts at its thread pointer, and points to itself twice.
bool is_descriptor(uintptr_t address);
inline constexpr uintptr_t descriptor_alignment = 64;
Range descriptor(uintptr_t thread_pointer);

// The kernel's thread id, which is positive while the thread runs. It is cleared when the thread ends, except
// perhaps for the main thread.
int thread_id_in(uintptr_t thread_pointer);

// Tells which threads have neither been joined nor ended while detached. Their descriptors still hold the
// start routine's argument and result. Only for the copy.
class UnjoinedThreads {
public:
    explicit UnjoinedThreads(pid_t process);
    bool contains(uintptr_t thread_pointer) const;
    // Whether glibc is known to keep the thread's stack until it is joined. In the child of a fork that is
    // false for the parent's other threads, whose stacks glibc reuses.
    bool is_listed(uintptr_t thread_pointer) const {
        return std::ranges::binary_search(listed_, thread_pointer);
    }

private:
    ScratchVector<uintptr_t> listed_;
    bool was_forked_;
};

// The memory that was allocated or supplied as the thread's stack; empty for the main thread.
Range stack_block(uintptr_t thread_pointer);

// Lists the ids of the threads that glibc has started. While they run, the list may be incomplete, and
// reading it faults if a stack is unmapped at that instant. So only the helper process calls this: the
// program survives a crash there.
void list_threads(ScratchVector<pid_t>& threads);

// The first 32 pthread_setspecific values, and the pointers to blocks of further ones.
Range first_specific_values(uintptr_t thread_pointer);
Range specific_blocks(uintptr_t thread_pointer);

// The word that points at the thread's table of thread-local blocks.
Range tls_table_pointer(uintptr_t thread_pointer);

// How far below the thread pointer the module's thread-local block starts; 0 if it is allocated on demand.
uintptr_t static_tls_offset(const link_map& module);

// Given our own instance of one of the library's thread-local variables, returns the instance in the thread
// whose thread pointer is `its_pointer`.
template <class T>
T& in_thread(uintptr_t its_pointer, T& own) {
    return *pointer_to<T>(its_pointer + (address_of(&own) - thread_pointer()));
}

// The block that was allocated on demand for this module and thread, or 0.
uintptr_t dynamic_tls_block(const link_map& module, uintptr_t thread_pointer);

}  // namespace mi::system::glibc
