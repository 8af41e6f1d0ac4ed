// What mi-scan tells `mi`; see control/protocol.h.
#pragma once

#include "control/protocol.h"
#include "system/file.h"
#include "system/message.h"

namespace mi::replica {

enum Status : uint8_t {
    succeeded = 0,
    refused = 2,   // and has said why
    collided = 5,  // it has memory of its own where the subject has some
    lost_subject = 6,
};

template <class... Parts>
void tell(char kind, const Parts&... parts) {
    system::File errors(2);
    const system::Message message(std::string_view(&kind, 1), parts...);
    errors.write({message.c_str(), message.view().size() + 1});
    errors.release();
}

template <class... Parts>
Status refuse(const Parts&... parts) {
    tell(control::reply_failed, parts...);
    return refused;
}

}  // namespace mi::replica
