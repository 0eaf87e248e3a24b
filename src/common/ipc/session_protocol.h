/* session_protocol.h: the messages between the host and a session's sandbox after BEGIN.
 *
 * For each execution the host sends FORK_CHECKPOINT, with a socket for the checkpoint process, and
 * then EXECUTE. The sandbox sends any number of HOST_REQUEST messages, each of which gets a
 * HOST_RESPONSE, and of EXECUTION_DATA messages; then a REPORT if the execution failed; and finally
 * EXECUTION_END. */
#pragma once

#include "common/ipc/sandbox_protocol.h"

enum pr_session_message_type : uint8_t {
    PR_MSG_FORK_CHECKPOINT = 48,
    PR_MSG_CHECKPOINT_READY, /* The checkpoint process sends this on its own socket. */
    PR_MSG_EXECUTE,
    PR_MSG_HOST_REQUEST,   /* A tagged message whose tag is an enum pr_host_request_type. */
    PR_MSG_HOST_RESPONSE,  /* A tagged message whose tag is 1 to interrupt the execution, or 0. */
    PR_MSG_EXECUTION_DATA, /* The next bytes of the execution's result data. */
    PR_MSG_EXECUTION_END,  /* An int: the status passed to exit(), or -1 if it was not called. */
};

constexpr int PR_MAX_HOST_REQUEST_SIZE = 16 << 20;

enum pr_host_request_type : uint8_t {
    PR_HOST_REQUEST_INPUT,      /* The response is more standard input, or empty at end of file. */
    PR_HOST_REQUEST_TOOL_CALLS, /* A JSON array of calls; the response is an array of results. */
};

/* The values of `pr_execute_message.command`. _proctor/session_commands.py has the handlers. */
#define PR_SESSION_COMMAND_HAS_VARIABLE "has_variable"
#define PR_SESSION_COMMAND_COMPLETE "complete"
#define PR_SESSION_COMMAND_SHELL "shell"
#define PR_SESSION_COMMAND_SAVE "save"
#define PR_SESSION_COMMAND_RESTORE "restore"

struct pr_execute_message {
    const char *command; /* A PR_SESSION_COMMAND_* value, or null or empty to execute code. */
    int number;          /* Tracebacks show the code as the file "<entry NUMBER>". */
    struct pr_span text; /* The source code, or the argument of `command`. */
    /* Each is a JSON object or empty. _proctor/executor.py lists the keys. */
    struct pr_span options, bindings;
};

void pr_execute_message_encode(struct pr_buffer *out, const struct pr_execute_message *message);
/* Returns false if the fields in `in` are malformed. `message` borrows from `in`. */
[[nodiscard]] bool pr_execute_message_decode(struct pr_reader *in,
                                             struct pr_execute_message *message);

/* Appends a frame of `type` that holds `tag` and `payload`. */
void pr_tagged_message_encode(struct pr_buffer *out, uint8_t type, int tag, struct pr_span payload);
/* Returns false if the fields in `in` are malformed or the tag is outside 0 to `max_tag`.
 * `payload` borrows from `in`. */
[[nodiscard]] bool pr_tagged_message_decode(struct pr_reader *in, int max_tag, int *tag,
                                            struct pr_span *payload);
