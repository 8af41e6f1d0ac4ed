// How `mi snapshot` asks a profiled process for a snapshot.
//
// 1. `mi` draws a random token and listens on the abstract Unix stream socket named by it, in the
//    process's network namespace. If the process may be unable to reach that, as under a seccomp filter,
//    `mi` also makes a FIFO of that name in one of `fifo_directories`, which belongs to the process's user.
// 2. It queues `control_signal` to the process, with SI_QUEUE and the token as the signal's value. The
//    kernel lets only the process's user or root do that.
// 3. The process's copy (its child or grandchild), or the process itself if it could make no copy, opens
//    the FIFO and writes `reply_opened`, or else connects. It checks whose the FIFO or the listener is.
// 4. When the snapshot is whole or has failed, it sends a status byte, then the absolute path or the
//    reason, and closes. An end without a status byte means that the copy was killed.
//
// A process that takes no more snapshots has a page of libmi.so that its memory map lists as `-w-p`. It is
// sent nothing, since it no longer hides the signal from its waits.
//
// A request that arrives during a snapshot is answered by the next one. A repeated token counts once.
// One for contents gets a snapshot of its own, so that nobody else is handed those.
// A probe is a request that is refused at once. It tells a process that is busy from one that cannot answer.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace mi::control {

// glibc reserves this signal for changing the user of all threads. It keeps it out of every mask that
// a program sets and refuses handlers for it, so it reaches any program and no program sees it.
inline constexpr int control_signal = 33;

// Every token has this bit set. Values without it are the library's messages to itself.
inline constexpr uint64_t token_mark = uint64_t{1} << 63;

// A token that starts with these bits asks for a snapshot with contents. The mark is long, so that a random
// token is unlikely to have it.
inline constexpr uint64_t contents_mark = uint64_t{0xc0de5e} << 40;
constexpr uint64_t asking_for_contents(uint64_t token) { return token % (uint64_t{1} << 40) | contents_mark; }
constexpr bool asks_for_contents(uint64_t token) { return token == asking_for_contents(token); }

// A probe's token has none of these bits.
inline constexpr uint64_t snapshot_bits = UINT32_MAX;

// /dev/shm stays shared under systemd's PrivateTmp. A FIFO can be written even on a read-only mount.
inline constexpr std::string_view fifo_directories[] = {"/dev/shm", "/tmp"};

inline constexpr char reply_opened = 'O';
inline constexpr char reply_written = 'W';
inline constexpr char reply_failed = 'F';

// For a process without the library, `mi` runs mi-scan with one of these:
//
//     0 attach COMPRESSION PID PROGRAM NUMBER CONTENTS
//     0 core COMPRESSION NAME SYSROOT TIME_MS CONTENTS     with the core file as its standard input
//
// CONTENTS is 1 or 0. The snapshot goes to its standard output. On its standard error, each message starts
// with one of the status bytes above, or with one of these, and ends with a zero byte. SIGTERM makes it give
// up.
inline constexpr std::string_view scan_attached = "attach", scan_core = "core";
inline constexpr char reply_notice = 'N';
// mi-scan is about to close its standard error but still has to clean up, so `mi` should not wait for it to
// exit.
inline constexpr char reply_staying = 'S';

// The FIFO's name, and the socket's without the leading zero byte that makes it abstract.
constexpr std::array<char, 28> socket_name(uint64_t token) {
    constexpr std::string_view prefix = "mi-snapshot-";
    std::array<char, 28> name{};
    for (size_t i = 0; i < prefix.size(); i++) name[i] = prefix[i];
    for (size_t i = name.size(); i > prefix.size(); token >>= 4) name[--i] = "0123456789abcdef"[token & 15];
    return name;
}

}  // namespace mi::control
