// The messages between the two processes.
#pragma once

#include "objects.h"

typedef enum MessageKind {
    CREATE,
    SET_FIELD,
    CALL,
    DESTRUCT,
    SET_LOOP_DEPENDENCY,
    TEST_LOOP_DEPENDENCY,
    SNAPSHOT,
    REPLY
} MessageKind;

typedef struct Message {
    MessageKind kind;
    bool is_held;
    Handle receiver, value;
    const Method* method;
    long number;  // a field, a method's argument or a search
    char label[32];
} Message;

Tier own_tier(void);
const char* peer_name(void);

// Serves the peer's requests until the reply comes, and returns the value in that.
Handle ask_peer(Message request);
