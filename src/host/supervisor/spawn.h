/* spawn.h: creates the descriptors, spawn parameters and first messages of a job's processes. The
 * source goes directly to the sandbox and the test cases directly to the test runner; the zygote
 * only forwards descriptors. */
#pragma once

#include "host/supervisor/job.h"
#include "host/supervisor/output_capture.h"
#include "host/supervisor/sandbox_process.h"

struct pr_spawn_options {
    const struct pr_job *job;
    struct pr_zygote *zygote;
    uint64_t workspace_key; /* processes with the same nonzero key share a working directory */

    /* The remaining members apply only to a sandbox. */
    struct pr_output_capture *capture;
    /* Receives the RPC socket and the output pipes of a PR_JOB_TEST, and must be started later. */
    struct pr_sandbox_process *test_runner;
    /* If not null, the job's input is not written. `*deferred_input_fd` instead receives the empty
     * memfd that is the sandbox's stdin, if the job has input. */
    int *deferred_input_fd;
    bool has_monitor_socket; /* the caller has passed PR_FD_MONITOR to the sandbox */
};

/* On failure, the caller must reset the processes to close the descriptors passed to them. */
[[nodiscard]] bool pr_spawn_sandbox(struct pr_sandbox_process *sandbox,
                                    const struct pr_spawn_options *options, struct pr_error *err);
[[nodiscard]] bool pr_spawn_test_runner(struct pr_sandbox_process *test_runner,
                                        const struct pr_spawn_options *options,
                                        struct pr_error *err);

/* Sends the program of `job` to `sandbox`. */
void pr_send_task(struct pr_sandbox_process *sandbox, const struct pr_job *job);
/* Sends `case_count` cases of `job`, starting at index `first_case`, to `test_runner`.
 * `sandbox_pid` is 0 if the job has no sandbox. */
void pr_send_test_request(struct pr_sandbox_process *test_runner, const struct pr_job *job,
                          pid_t sandbox_pid, size_t first_case, size_t case_count);
