#include "stream_calls.h"

#include <cstdio>

#include "libc_results.h"
#include "system/dynamic_symbols.h"
#include "system/linkage.h"

namespace mi::preload {
namespace {

using waits::Call;
using waits::Cancellation;
using Transfer = ssize_t(FILE*, char*, ssize_t);

Transfer *glibcs_read = nullptr, *glibcs_write = nullptr;

Cancellation cancellation_of(const FILE& stream) {
    constexpr int is_no_cancellation_point = 2;  // the mode "c" of fopen
    return (stream._flags2 & is_no_cancellation_point) != 0 ? Cancellation::is_deferred : Cancellation::acts;
}

ssize_t read_stream(FILE* stream, char* buffer, ssize_t size) {
    return call_libc(
        Call::of(SYS_read, stream->_fileno, buffer, size), [=] { return glibcs_read(stream, buffer, size); },
        nullptr, cancellation_of(*stream));
}

// glibc's function continues after a short count. After a failure, it sets the stream's error flag and
// returns the number of bytes written. `call` starts at the first byte, so it may be repeated only if that
// number is 0.
ssize_t write_stream(FILE* stream, char* data, ssize_t size) {
    const int had_failed = stream->_flags & _IO_ERR_SEEN;
    for (ssize_t done = 0;;) {
        const Call call = Call::of(SYS_write, stream->_fileno, data + done, size - done);
        int error = 0;
        const long repeated = waits::make_call(call, nullptr, cancellation_of(*stream), [&]() -> long {
            const ssize_t written = glibcs_write(stream, data + done, size - done);
            done += written;
            if (done == size) return 0;
            if (written == 0) return -errno;
            const waits::CurrentWait& wait = waits::current_wait;
            if (errno != EINTR || !wait.was_disturbed || wait.was_ended) error = errno;
            return 0;
        });
        if (repeated < 0) error = static_cast<int>(-repeated);
        if (error != 0) {
            errno = error;
            return done;
        }
        stream->_flags = (stream->_flags & ~_IO_ERR_SEEN) | had_failed;
        done += repeated;
        if (done == size) return done;
    }
}

void replace_entries(const link_map& libc, uintptr_t table) {
    constexpr size_t entry_count = 21;
    for (Transfer* const& entry : std::span(system::pointer_to<Transfer* const>(table), entry_count)) {
        Transfer* ours = entry == glibcs_read ? read_stream : entry == glibcs_write ? write_stream : nullptr;
        if (ours != nullptr)
            system::store_in_module(libc, system::address_of(&entry), reinterpret_cast<uintptr_t>(ours));
    }
}

}  // namespace

void interpose_stream_calls(const link_map& libc) {
    glibcs_read = system::pointer_to<Transfer>(system::find_function(libc, "_IO_file_read"));
    glibcs_write = system::pointer_to<Transfer>(system::find_function(libc, "_IO_file_write"));
    if (glibcs_read == nullptr || glibcs_write == nullptr) return;
    for (const char* name : {"_IO_file_jumps", "_IO_wfile_jumps"}) {
        if (const uintptr_t table = system::find_definition(libc, name)) replace_entries(libc, table);
    }
}

}  // namespace mi::preload
