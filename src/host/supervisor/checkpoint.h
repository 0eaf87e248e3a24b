/* checkpoint.h: the host's handle to a session's checkpoint process. The executor, which is the
 * process that runs a session's code, forks the checkpoint before each execution. If the execution
 * must be killed, the checkpoint becomes the new executor.
 *
 * Earlier code may control the executor, so the host trusts none of its messages about the
 * checkpoint. The host permits one fork through the seccomp listener, gets the child's PID from the
 * kernel, and verifies that the child stays idle. */
#pragma once

#include "host/supervisor/sandbox_process.h"

struct pr_checkpoint;

enum pr_checkpoint_phase { PR_CHECKPOINT_ABSENT, PR_CHECKPOINT_REQUESTED, PR_CHECKPOINT_READY };

struct pr_checkpoint_state {
    enum pr_checkpoint_phase phase;
    bool is_fork_pending; /* the host permitted a fork and has not identified the child yet */
    /* With a namespace monitor, forks are unrestricted and all descendants are measured. */
    bool has_namespace_monitor;
    pid_t process_group; /* contains the whole session if there is no namespace monitor; else 0 */
    /* These PIDs are as in signal requests and exit events: within the PID namespace, if any. */
    pid_t executor_pid, checkpoint_pid;
};

/* Returns a handle that borrows `sandbox`. The event loop calls `on_state_change` after the
 * checkpoint reports or closes its socket. */
struct pr_checkpoint *pr_checkpoint_new(struct event_base *loop, struct pr_sandbox_process *sandbox,
                                        void (*on_state_change)(void *context), void *context);
/* Clears all state, for use when all processes of the session are killed. */
void pr_checkpoint_reset(struct pr_checkpoint *checkpoint);
void pr_checkpoint_free(struct pr_checkpoint *checkpoint);
/* Returns the live state. The pointer is valid until `checkpoint` is freed. */
const struct pr_checkpoint_state *pr_checkpoint_get_state(const struct pr_checkpoint *checkpoint);

/* Identifies the first executor. Call this when the sandbox has sent PR_MSG_READY. */
void pr_checkpoint_identify_executor(struct pr_checkpoint *checkpoint);
/* Sends PR_MSG_FORK_CHECKPOINT to the executor. */
[[nodiscard]] bool pr_checkpoint_request_fork(struct pr_checkpoint *checkpoint,
                                              struct pr_error *err);
/* Returns whether the fork that thread `thread_id` is blocked in may create the checkpoint. */
bool pr_checkpoint_permit_fork(struct pr_checkpoint *checkpoint, pid_t thread_id);
/* Returns false if the checkpoint has used more CPU time than an idle process can. */
[[nodiscard]] bool pr_checkpoint_verify_idle(struct pr_checkpoint *checkpoint);

/* Kills the checkpoint after a successful execution. No fork may be pending. */
void pr_checkpoint_discard_process(struct pr_checkpoint *checkpoint);
/* Makes the checkpoint the executor. Returns false if there is no usable checkpoint. No fork may be
 * pending. */
[[nodiscard]] bool pr_checkpoint_promote_process(struct pr_checkpoint *checkpoint);
