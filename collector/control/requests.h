// The process's side of control/protocol.h.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string_view>

#include "system/file.h"

namespace mi::control {

struct Request {
    uint64_t token;
    uid_t user;
};

// More requests than this during one snapshot are refused.
inline constexpr size_t max_requests = 64;

// Safe in any signal handler. False if there is no room, and for a probe.
bool queue_request(Request request);

bool has_queued_requests();

// The requests that one snapshot answers.
class Requests {
public:
    enum class Wanted { plain, with_contents, all };
    // Returns whether there were any.
    bool take_queued(Wanted wanted);

    // Call this early, so that `mi` sees the connection close at once if the copy is killed.
    void connect();
    void answer(char status, std::string_view text);

private:
    Request requests_[max_requests] = {};
    int channels_[max_requests] = {};
    size_t count_ = 0;
};

void refuse_request(Request request, std::string_view reason);

}  // namespace mi::control
