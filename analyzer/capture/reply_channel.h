#pragma once

#include <chrono>
#include <optional>

#include "capture/target.h"
#include "support/temporary_name.h"

namespace mi {

// Where the answer to one request arrives: the socket and the FIFO of control/protocol.h.
class ReplyChannel {
public:
    ReplyChannel(const Target& target, uint64_t token);

    // Returns the descriptor to read the answer from, once the process or its copy has opened the channel.
    // Until then, the returned Descriptor is not open.
    Descriptor accept(std::chrono::milliseconds patience);

private:
    bool make_fifo(Descriptor directory, const std::string& name);

    const Target& target_;
    Descriptor listener_, fifo_, fifo_directory_;
    std::optional<TemporaryName> fifo_name_;
};

}  // namespace mi
