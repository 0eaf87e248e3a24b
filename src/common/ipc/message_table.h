/* message_table.h: which messages a sandboxed process may send to the host, and in which phase.
 *
 * The host checks every frame against this table before it decodes the frame. The table has no rows
 * for the host's messages, because the host is trusted. A handler still checks the conditions that
 * depend on the job, such as a second report or a prompt that the job did not request. */
#pragma once

#include "common/ipc/zygote_protocol.h"

#include <stdint.h>

enum pr_channel_phase : uint8_t {
    PR_CHANNEL_STARTING, /* until PR_MSG_READY */
    PR_CHANNEL_CONFINED, /* from PR_MSG_READY until PR_MSG_BEGIN */
    PR_CHANNEL_RUNNING,  /* after PR_MSG_BEGIN, when the submission may control the sender */
};

/* Returns whether a process with the role `sender` may send a frame of `type` in `phase`. `type`
 * may be any byte. */
[[nodiscard]] bool pr_message_is_permitted(uint8_t type, enum pr_process_role sender,
                                           enum pr_channel_phase phase);
