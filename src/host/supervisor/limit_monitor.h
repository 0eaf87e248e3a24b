/* limit_monitor.h: compares resource usage samples with a job's limits and records the first limit
 * that is exceeded. Does no I/O and reads no clock; timestamps are positive microseconds.
 *
 * A job is a sequence of steps, and each step has the full limits. A step is a whole program, the
 * loading of a module, one test case or one execution in a session.
 *
 * CPU time is the primary time limit. Wall time is not charged while the program waits for a CPU,
 * so machine load does not change a verdict. */
#pragma once

#include "common/base/directory.h"
#include "common/ipc/sandbox_protocol.h"
#include "host/linux/resource_usage.h"
#include "host/policy/limit_table.h"

/* The minimum interval between two samples. */
constexpr int64_t PR_SAMPLE_INTERVAL_US = 10'000;

struct pr_limit_monitor;

/* One measurement of a job's processes. A null pointer marks a part that was not measured. */
struct pr_usage_sample {
    const struct pr_usage *sandbox, *test_runner;
    const struct pr_directory_usage *disk;
    const struct pr_limits *test_runner_limits; /* required with `test_runner` */
    int64_t test_runner_setup_cpu_us;           /* its CPU time at PR_MSG_BEGIN */
    bool is_starting;                           /* some process has not sent PR_MSG_READY yet */
    bool is_zygote_ready;
    bool has_cpu_cgroup; /* the kernel enforces the CPU share */
};

/* The signal that keeps a sandbox without a cgroup within its CPU share. */
enum pr_throttle_action { PR_THROTTLE_NONE, PR_THROTTLE_STOP, PR_THROTTLE_CONTINUE };

struct pr_step_usage {
    int64_t cpu_us, wall_us, memory_kb;
};

/* Returns a monitor that borrows `limits`. The caller may change `*limits` between steps. */
struct pr_limit_monitor *pr_limit_monitor_new(const struct pr_limits *limits);
/* Discards all state, to prepare for a new sandbox. */
void pr_limit_monitor_reset(struct pr_limit_monitor *monitor);
void pr_limit_monitor_free(struct pr_limit_monitor *monitor);

/* Starts a step before a module has loaded. Output of earlier steps still counts. */
void pr_limit_monitor_start_step(struct pr_limit_monitor *monitor, int64_t now_us);
/* Starts a test case, given the total CPU time of each process so far. */
void pr_limit_monitor_start_case(struct pr_limit_monitor *monitor, int64_t sandbox_cpu_us,
                                 int64_t test_runner_cpu_us, int64_t now_us);
/* Starts an execution in a session whose sandbox has the current `usage`. */
void pr_limit_monitor_start_execution(struct pr_limit_monitor *monitor,
                                      const struct pr_usage *usage, int64_t now_us);
/* Records that the sandbox became confined after `cpu_us` of CPU time, which is not charged. */
void pr_limit_monitor_record_ready(struct pr_limit_monitor *monitor, int64_t cpu_us,
                                   int64_t now_us);
/* Restarts the step's CPU and wall time at `begin`, because the host may read that message late,
 * and enables the memory limit. Memory up to `baseline_kb` is not charged. */
void pr_limit_monitor_record_begin(struct pr_limit_monitor *monitor,
                                   const struct pr_begin_message *begin, int64_t baseline_kb);
/* Records that the caller has stopped the sandbox and will continue it, which ends throttling. */
void pr_limit_monitor_suspend_sampling(struct pr_limit_monitor *monitor);
/* Charges no wall time between the previous sample and `now_us`, and removes `stopped_duration_us`
 * from the reported wall time of the step. */
void pr_limit_monitor_resume_sampling(struct pr_limit_monitor *monitor, int64_t stopped_duration_us,
                                      int64_t now_us);

/* Checks `sample`, taken at `now_us`, against all limits. Returns how to throttle the sandbox. */
enum pr_throttle_action pr_limit_monitor_check_sample(struct pr_limit_monitor *monitor,
                                                      const struct pr_usage_sample *sample,
                                                      int64_t now_us);
/* Returns the delay before the next sample, given that the last one took `sample_duration_us`. */
int64_t pr_compute_sample_delay_us(int64_t sample_duration_us);

/* Checks the sandbox's resident size `memory_kb` and updates the peak. */
void pr_limit_monitor_check_memory(struct pr_limit_monitor *monitor, int64_t memory_kb);
/* Checks the sandbox's CPU time `total_cpu_us`, measured from the start of the process. */
void pr_limit_monitor_check_total_cpu(struct pr_limit_monitor *monitor, int64_t total_cpu_us);
/* Checks `cpu_us`, the exact CPU time of one test case as reported by the test runner. */
void pr_limit_monitor_check_case_cpu(struct pr_limit_monitor *monitor, int64_t cpu_us);
void pr_limit_monitor_check_disk(struct pr_limit_monitor *monitor,
                                 const struct pr_directory_usage *usage);
/* Checks whether a sandbox that has `thread_count` threads may create one more. */
void pr_limit_monitor_check_new_thread(struct pr_limit_monitor *monitor, int64_t thread_count);
/* Charges `size` bytes of output. Returns how many of those bytes are within the output limit. */
size_t pr_limit_monitor_charge_output(struct pr_limit_monitor *monitor, size_t size);

/* Permits disk usage up to `usage`, which an earlier execution left, until a sample is within the
 * limits again. */
void pr_limit_monitor_set_disk_baseline(struct pr_limit_monitor *monitor,
                                        const struct pr_directory_usage *usage);
bool pr_limit_monitor_has_disk_baseline(const struct pr_limit_monitor *monitor);
/* Returns the file count above which a measurement of the working directory may stop. */
int64_t pr_limit_monitor_get_max_file_count(const struct pr_limit_monitor *monitor);

/* Records `limit_id` as exceeded, unless another limit was exceeded first. */
void pr_limit_monitor_record_violation(struct pr_limit_monitor *monitor, enum pr_limit_id limit_id);
void pr_limit_monitor_clear_violation(struct pr_limit_monitor *monitor);
/* Returns the first limit that was exceeded, or null. */
const struct pr_limit *pr_limit_monitor_get_violation(const struct pr_limit_monitor *monitor);
/* Returns whether the test runner, not the sandbox, exceeded that limit. */
bool pr_limit_monitor_is_test_runner_violation(const struct pr_limit_monitor *monitor);
/* Returns what the current step has used up to `now_us`. */
struct pr_step_usage pr_limit_monitor_get_step_usage(const struct pr_limit_monitor *monitor,
                                                     int64_t now_us);
