// What is known of the process at the moment of a snapshot, besides its memory. It lives in scratch memory.
#pragma once

#include <string_view>

#include "arch/freeze/thread_state.h"
#include "system/headroom.h"
#include "system/scratch.h"
#include "system/text.h"

namespace mi::freeze {

struct ThreadName {
    pid_t thread;
    system::Text<16> text;
};

// An open memfd, or file of a tmpfs.
struct MemoryFile {
    uint64_t device, inode, bytes;
    system::Text<256> path;
};

struct FrozenProcess {
    pid_t id = 0;
    system::ScratchVector<ThreadState> threads;
    system::ScratchVector<ThreadName> names;  // by rising id; also of threads that have not stopped
    size_t running_threads = 0;               // that did not stop in time
    size_t sleeping_threads = 0;  // those left asleep, since a stop would have disturbed their call
    std::string_view maps;        // /proc/PID/maps
    std::string_view status;      // /proc/PID/status
    system::Headroom headroom;
    system::ScratchVector<uintptr_t> timer_values, epoll_data;
    bool lacks_epoll_data = false, has_piped_data = false, has_data_in_own_socket = false;
    system::ScratchVector<MemoryFile> memory_files;  // one for each descriptor

    ThreadState& add_thread(pid_t thread) {
        threads.resize(threads.size() + 1);
        threads.back().id = thread;
        return threads.back();
    }

    std::string_view name_of(pid_t thread) const {
        const ThreadName* found = std::ranges::lower_bound(names, thread, {}, &ThreadName::thread);
        return found != names.end() && found->thread == thread ? found->text.view() : "";
    }
};

}  // namespace mi::freeze
