/* message.h: sends and receives one request or reply on the RPC socket. A message contains, in
 * order: the handles that the sender released, a header, the value with the changes to shared
 * values, the shared values that the sender dropped, and flags for the sender's state. */
#pragma once

#include "guest/python/python.h"

#include "common/ipc/frame.h"
#include "guest/rpc/operations.h"
#include "guest/rpc/shared_values.h"

/* The serialization functions. They are callbacks because decoding creates proxies, and proxies
 * send messages. See encoder.h, decoder.h and rpc.h for their contracts. */
struct pr_rpc_codec {
    bool (*encode_value)(struct pr_buffer *out, PyObject *value, PyObject *memo,
                         pr_message_number since);
    PyObject *(*decode_value)(struct pr_reader *in, PyObject *memo);
    bool (*is_remote_object)(PyObject *value);
};

enum pr_rpc_message_type : uint8_t { PR_RPC_REQUEST = 32, PR_RPC_RETURN, PR_RPC_RAISE };

struct pr_rpc_message {
    enum pr_rpc_message_type type;
    enum pr_operation operation;
    /* The request was made while another message was being encoded or decoded, for example to hash
     * a key. Shared values are then partly updated, so the request and its reply carry no changes.
     */
    bool nested;
    struct pr_span report;    /* for PR_RPC_RAISE; see remote_exception.h */
    pr_message_number number; /* set when the message is sent or decoded */

    /* The remaining members are set when the message is received. */
    int64_t spin_us; /* the time spent busy-waiting for the message */
    PyObject
        *bytes; /* owns the data of `report` and `fields`, which must survive nested requests */
    struct pr_reader fields;
};

static inline void pr_rpc_message_freep(struct pr_rpc_message *message) {
    Py_CLEAR(message->bytes);
}

#define cleanup_rpc_message [[gnu::cleanup(pr_rpc_message_freep)]]

void pr_rpc_message_set_codec(struct pr_rpc_codec new_codec);

/* Sends `message` with `value`. Steals `value` and `memo`, which may be null after a failure.
 * `request` is the message that `message` replies to, or null. */
[[nodiscard]] bool pr_rpc_message_send(struct pr_rpc_message *message, PyObject *value,
                                       PyObject *memo, const struct pr_rpc_message *request);

/* Receives the next message and reads its header. `wait_for_input` may be null; see pr_rpc_hooks.
 * At the end of the stream, returns false with no exception. */
[[nodiscard]] bool pr_rpc_message_receive(struct pr_rpc_message *message, void (*wait_for_input)());

/* Returns the value of the received `message`, and applies its changes to shared values. */
PyObject *pr_rpc_message_decode(struct pr_rpc_message *message, PyObject *memo);

/* Returns true while this thread is encoding or decoding a message. */
bool pr_rpc_message_is_in_progress();
