// Sends and serves messages. Each call is recorded here, on the side that sends it.
#include "peer.h"

#include <err.h>
#include <mi/hooks.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "islands.h"

static const char* const tier_names[] = {[CLIENT] = "client", [SERVER] = "server"};
static const char* const call_names[] = {[CREATE] = "create",
                                         [SET_FIELD] = "set_field",
                                         [DESTRUCT] = "destruct",
                                         [SET_LOOP_DEPENDENCY] = "set_loop_dependency",
                                         [TEST_LOOP_DEPENDENCY] = "test_loop_dependency"};

static Tier g_tier;
static int g_socket;
static long g_calls;

Tier own_tier(void) { return g_tier; }
const char* peer_name(void) { return tier_names[g_tier == CLIENT ? SERVER : CLIENT]; }
long calls_so_far(void) { return g_calls; }

static void send_message(const Message* message) {
    if (send(g_socket, message, sizeof *message, MSG_NOSIGNAL) < 0)
        err(1, "cannot reach the %s", peer_name());
    if (message->kind < SNAPSHOT) g_calls++;
}

// False once the peer has closed its end.
static bool receive_message(Message* message) {
    const ssize_t size = recv(g_socket, message, sizeof *message, 0);
    if (size < 0) err(1, "cannot hear the %s", peer_name());
    if (size > 0 && message->kind < SNAPSHOT) g_calls++;
    return size > 0;
}

static void take_snapshot(const char* label) {
    if (mi_hook_active() && mi_hook_snapshot(label) != 0) errx(1, "the snapshot has failed");
}

static Handle create_for_peer(const Class* type) {
    Object* object = create(type);
    const Handle handle = export_reference(object);
    release(object);
    return handle;
}

// The receiver is held meanwhile, since the request may drop every other reference to it.
static void run_on_receiver(const Message* request) {
    Object* receiver = import_reference(request->receiver);
    if (request->kind == SET_FIELD) {
        set_field(receiver, (int)request->number, import_reference(request->value));
    } else {
        call(receiver, request->method, request->number);
    }
    release(receiver);
}

static void serve(const Message* request) {
    Object* receiver = (Object*)request->receiver.address;
    Message reply = {.kind = REPLY};
    switch (request->kind) {
        case CREATE:
            reply.value = create_for_peer(request->receiver.type);
            break;
        case SET_FIELD:
        case CALL:
            run_on_receiver(request);
            break;
        case DESTRUCT:
            end_export(receiver);
            break;
        case SET_LOOP_DEPENDENCY:
            set_loop_dependency(receiver, request->number);
            break;
        case TEST_LOOP_DEPENDENCY:
            test_loop_dependency(receiver, request->number, request->is_held);
            break;
        case SNAPSHOT:
            take_snapshot(request->label);
            break;
        case REPLY:
            errx(1, "the %s replies to no request", peer_name());
    }
    send_message(&reply);
}

static Handle wait_for_reply(void) {
    for (Message message; receive_message(&message); serve(&message)) {
        if (message.kind == REPLY) return message.value;
    }
    errx(1, "the %s has gone", peer_name());
}

Handle ask_peer(Message request) {
    mi_hook_call(NULL, mi_hook_remote(peer_name(), (const void*)request.receiver.address),
                 request.kind == CALL ? request.method->name : call_names[request.kind]);
    send_message(&request);
    return wait_for_reply();
}

// Neither graph changes between the two snapshots, so they fit together.
void snapshot_both_tiers(const char* label) {
    Message request = {.kind = SNAPSHOT};
    snprintf(request.label, sizeof request.label, "%s", label);
    send_message(&request);
    wait_for_reply();
    take_snapshot(label);
}

void start_server(void) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0) err(1, "socketpair");
    const pid_t child = fork();
    if (child < 0) err(1, "fork");
    g_tier = child == 0 ? SERVER : CLIENT;
    g_socket = ends[g_tier];
    close(ends[1 - g_tier]);
    mi_hook_process(tier_names[g_tier]);
    if (g_tier == CLIENT) return;
    for (Message request; receive_message(&request);) serve(&request);
    exit(0);
}

void stop_server(void) {
    close(g_socket);
    int status = 0;
    if (wait(&status) < 0 || status != 0) errx(1, "the server has failed");
}
