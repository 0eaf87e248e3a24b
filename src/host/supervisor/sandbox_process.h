/* sandbox_process.h: the host's handle to one sandbox or test runner. It owns the spawn request,
 * the message channel and the seccomp listener of that process. Every byte that a sandbox sends
 * after PR_MSG_BEGIN is untrusted. */
#pragma once

#include "common/ipc/message_table.h"
#include "common/ipc/sandbox_protocol.h"
#include "host/linux/resource_usage.h"
#include "host/linux/seccomp_listener.h"

/* If a killed process has not exited after this time, the owner kills its zygote. */
constexpr int64_t PR_KILL_TIMEOUT_US = 30'000'000;

struct event_base;
struct pr_job;
struct pr_sandbox_process;
struct pr_zygote;

/* What the host has observed about a process. All members are zero before the process is started.
 */
struct pr_process_state {
    bool is_started; /* the spawn request was submitted */
    enum pr_channel_phase phase;
    struct pr_ready_message ready; /* valid from PR_CHANNEL_CONFINED */
    struct pr_begin_message begin; /* valid from PR_CHANNEL_RUNNING */
    bool needs_disk_polling;       /* no tmpfs enforces the disk limits */
    bool is_killed;                /* the host has requested SIGKILL */
    bool has_protocol_error;       /* the process sent an invalid message or blocked its channel */
    bool has_exited;
    struct pr_exit_event exit; /* valid if `has_exited` */
    struct pr_error error;     /* the first internal error; a submission cannot cause one */
};

static inline bool pr_process_is_alive(const struct pr_process_state *state) {
    return state->is_started && !state->has_exited;
}

/* Only `on_state_change` and `on_member_exit` may reset or free the process. */
struct pr_process_handlers {
    void (*on_ready)(void *context, struct pr_sandbox_process *process);
    void (*on_begin)(void *context, struct pr_sandbox_process *process);
    /* Handles a `frame` that the message table permits after PR_MSG_BEGIN. Returns false for a
     * protocol error, which closes the channel. */
    bool (*on_message)(void *context, struct pr_sandbox_process *process, struct pr_frame *frame);
    /* May change `notification->is_allowed`. Returns false to leave the system call blocked,
     * because the process is about to be killed. */
    bool (*on_syscall)(void *context, struct pr_sandbox_process *process,
                       struct pr_seccomp_notification *notification);
    /* Reports that process `pid` of a session exited with `wait_status` while others remain. May be
     * null. */
    void (*on_member_exit)(void *context, pid_t pid, int wait_status);
    /* Runs last after every other event. */
    void (*on_state_change)(void *context);
};

/* Returns a handle whose process is not started. `handlers` must outlive the handle. */
struct pr_sandbox_process *pr_sandbox_process_new(struct event_base *loop,
                                                  const struct pr_process_handlers *handlers,
                                                  void *context);
/* Kills the process without waiting for it, and returns the handle to its initial state. */
void pr_sandbox_process_reset(struct pr_sandbox_process *process);
/* Resets and frees `process`. */
void pr_sandbox_process_free(struct pr_sandbox_process *process);

/* Passes `fd` to the future process as its descriptor `target_fd`. Takes ownership of `fd`. */
void pr_sandbox_process_pass_fd(struct pr_sandbox_process *process, int target_fd, int fd);
/* Asks `zygote` to fork the process. Ignores `params->id` and `params->target_fds`. */
[[nodiscard]] bool pr_sandbox_process_start(struct pr_sandbox_process *process,
                                            struct pr_zygote *zygote,
                                            const struct pr_spawn_params *params,
                                            struct pr_error *err);

/* Returns the live state of `process`. The pointer is valid until `process` is freed. */
const struct pr_process_state *
pr_sandbox_process_get_state(const struct pr_sandbox_process *process);
/* Returns the limits that the process was started with. */
const struct pr_limits *pr_sandbox_process_get_limits(const struct pr_sandbox_process *process);
/* Returns a borrowed descriptor of the working directory, or -1 if the process has not sent one. */
int pr_sandbox_process_get_directory_fd(const struct pr_sandbox_process *process);
/* Returns the zygote of a live process, or null. */
struct pr_zygote *pr_sandbox_process_get_zygote(const struct pr_sandbox_process *process);
bool pr_sandbox_process_is_zygote_ready(const struct pr_sandbox_process *process);
/* Returns whether the zygote of `process` has preloaded the right modules for `job`. */
bool pr_sandbox_process_has_job_preloads(const struct pr_sandbox_process *process,
                                         const struct pr_job *job);

/* Sends the encoded `frames` without blocking, and queues what the channel cannot accept yet. Takes
 * ownership of the contents of `frames` and leaves the buffer empty. */
void pr_sandbox_process_send_frames(struct pr_sandbox_process *process, struct pr_buffer *frames);
/* Sends an empty frame of `type` with `fds`. Records a protocol error if the process has not read
 * enough of its earlier messages to accept the frame immediately. */
void pr_sandbox_process_send_fds(struct pr_sandbox_process *process, uint8_t type,
                                 const struct pr_fds *fds);
bool pr_sandbox_process_has_unsent_frames(const struct pr_sandbox_process *process);
/* Shuts down the host's side of the channel for writing, so that the process reads end of file. */
void pr_sandbox_process_shut_down_channel(struct pr_sandbox_process *process);
/* Handles the messages that have already arrived. Does not call `on_state_change`. */
void pr_sandbox_process_drain_messages(struct pr_sandbox_process *process);
/* Replaces the default bound of PR_MAX_REPORT_SIZE bytes on each received frame. */
void pr_sandbox_process_set_max_frame_size(struct pr_sandbox_process *process, size_t max_size);
/* Makes the handle refer to process `pid` of the same session, with the channel `channel_fd`, and
 * clears any protocol error. Takes ownership of `channel_fd`. */
[[nodiscard]] bool pr_sandbox_process_replace_channel(struct pr_sandbox_process *process, pid_t pid,
                                                      int channel_fd);

/* Requests SIGKILL for a live process, once. */
void pr_sandbox_process_kill(struct pr_sandbox_process *process);
/* Sends `signal` to the process and its descendants through the zygote. The signal is dropped if
 * the process has exited or the zygote is still starting. */
void pr_sandbox_process_send_signal(struct pr_sandbox_process *process, int signal);
/* Sends `signal` to the single process `pid` of a session. */
void pr_sandbox_process_signal_member(struct pr_sandbox_process *process, pid_t pid, int signal);
/* Kills a zygote that does not carry out a kill request, which ends all of its processes. */
void pr_sandbox_process_kill_zygote(struct pr_sandbox_process *process);

/* Sets the descendant that measurements treat as a session's checkpoint. A `pid` of 0 means none.
 */
void pr_sandbox_process_set_checkpoint_pid(struct pr_sandbox_process *process, pid_t pid);
/* Measures the process into `usage`. Returns false if it is not confined yet or has exited. Any
 * other failure is also recorded as an internal error, because no limit can then be enforced. */
bool pr_sandbox_process_measure_usage(struct pr_sandbox_process *process, struct pr_usage *usage);
/* Returns the CPU time of the process and its descendants, or 0 if it cannot be measured. */
int64_t pr_sandbox_process_measure_cpu_us(struct pr_sandbox_process *process);
