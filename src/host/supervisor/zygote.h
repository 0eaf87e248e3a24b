/* zygote.h: the host's side of one zygote process: its startup, and the spawn requests sent to it.
 * A zygote that fails ends all of its requests with an error. */
#pragma once

#include "common/ipc/zygote_protocol.h"
#include "host/supervisor/isolation_mode.h"
#include "host/supervisor/job.h"
#include "host/supervisor/zygote_profile.h"

struct event_base;
struct pr_zygote;

/* What the zygotes of one owner share. Both callbacks receive `context`, and neither is called from
 * pr_zygote_start. */
struct pr_zygote_owner {
    struct event_base *loop;
    struct pr_isolation_probe *probe;
    void (*on_ready)(void *context, struct pr_zygote *zygote);
    /* The owner must drop its references: `zygote` then ends its requests and frees itself. */
    void (*on_failure)(void *context, struct pr_zygote *zygote, const struct pr_error *error);
    void *context;
};

/* Launches the process of the first single-run zygote now, so that it loads while the host prepares
 * the job. pr_zygote_start adopts the process, or reports the failure to launch it. An unused
 * process is terminated at exit. */
void pr_zygote_prelaunch_process();

/* Launches a zygote for a copy of `profile`, or returns null on failure. `owner` must outlive the
 * zygote. */
struct pr_zygote *pr_zygote_start(const struct pr_zygote_owner *owner,
                                  const struct pr_zygote_profile *profile, struct pr_error *err);
/* Makes the process exit, without waiting for it. Only pr_zygote_free may follow. */
void pr_zygote_begin_shutdown(struct pr_zygote *zygote);
/* Makes the process exit and waits for it. `zygote` must have no requests. */
void pr_zygote_free(struct pr_zygote *zygote);
/* Kills the process, reports `error` to the owner and to every request, and frees `zygote`. */
void pr_zygote_abort(struct pr_zygote *zygote, const struct pr_error *error);

const struct pr_zygote_profile *pr_zygote_get_profile(const struct pr_zygote *zygote);
/* Returns null until `zygote` is ready. */
const struct pr_isolation_features *pr_zygote_get_features(const struct pr_zygote *zygote);
/* Returns true if `zygote` is ready and has no requests. */
bool pr_zygote_is_idle(const struct pr_zygote *zygote);

/* A request for one child process. The caller keeps it alive until `on_exit` is called or the
 * request is cancelled. Both callbacks are called only from the event loop. */
struct pr_spawn_request {
    struct pr_spawn_params params;
    struct pr_fds fds;        /* owned by the request, and closed once they are sent */
    struct pr_zygote *zygote; /* read-only; null before submission and after the request ends */
    void (*on_exit)(struct pr_spawn_request *request, const struct pr_exit_event *event);
    /* Called for each process of a session except the last. */
    void (*on_process_exit)(struct pr_spawn_request *request, const struct pr_exit_event *event);
};

/* Assigns `request->params.id` and sends `request` as soon as `zygote` is ready. */
void pr_zygote_submit_request(struct pr_zygote *zygote, struct pr_spawn_request *request);

/* The functions below also accept a request that has ended. */

/* Sends `signal_number` to every process of `request`. */
void pr_spawn_request_send_signal(struct pr_spawn_request *request, int signal_number);
/* Sends `signal_number` to the session process `pid`, or to every process if `pid` is 0. */
void pr_spawn_request_signal_process(struct pr_spawn_request *request, pid_t pid,
                                     int signal_number);
/* Stops the callbacks of `request` and closes its unsent descriptors. Does not kill the child. */
void pr_spawn_request_cancel(struct pr_spawn_request *request);
/* Kills the zygote of `request`. This is the last resort when a SIGKILL request has no effect. */
void pr_spawn_request_kill_zygote(struct pr_spawn_request *request);
/* Returns the features of the request's zygote, or null if it has no ready zygote. */
const struct pr_isolation_features *
pr_spawn_request_get_features(const struct pr_spawn_request *request);
/* Returns true if the request's zygote has preloaded every module that `job` imports, and has
 * libraries only if `job` imports one. */
bool pr_spawn_request_has_job_preloads(const struct pr_spawn_request *request,
                                       const struct pr_job *job);
