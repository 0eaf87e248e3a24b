#include "host/supervisor/limit_monitor.h"

#include "common/base/os.h"

#include <glib.h>

/* The delay after a sample is at least this multiple of the time that the sample took. */
constexpr int64_t SAMPLE_DELAY_FACTOR = 10;
/* A longer gap between samples means that the host was stalled, so the excess is not charged. */
constexpr int64_t MAX_CHARGED_INTERVAL_US = 500'000;
/* A step that is starved of CPU still ends at this multiple of its wall time limit. */
constexpr int64_t STARVATION_FACTOR = 30;
/* A throttled sandbox can accumulate at most this much unused CPU time. */
constexpr int64_t MAX_CPU_CREDIT_US = 50'000;

struct step {
    int64_t start_us;
    int64_t sandbox_start_cpu_us, test_runner_start_cpu_us;
    int64_t test_runner_cpu_us;
    int64_t charged_wall_us, observed_wall_us;
    int64_t output_size;
    int64_t previous_peak_kb; /* the peak of a session's earlier executions */
};

struct pr_limit_monitor {
    const struct pr_limits *limits;
    struct step step;
    const struct pr_limit *violation;
    bool is_test_runner_violation;

    int64_t last_sample_us; /* 0 before the first sample */
    int64_t total_cpu_us, peak_kb;
    bool has_begun;
    int64_t baseline_kb;
    struct pr_directory_usage disk_baseline;

    int64_t cpu_credit_us;
    bool is_throttled;
};

struct pr_limit_monitor *pr_limit_monitor_new(const struct pr_limits *limits) {
    struct pr_limit_monitor *monitor = g_new(struct pr_limit_monitor, 1);
    *monitor = (struct pr_limit_monitor){.limits = limits};
    return monitor;
}

void pr_limit_monitor_reset(struct pr_limit_monitor *monitor) {
    *monitor = (struct pr_limit_monitor){.limits = monitor->limits};
}

void pr_limit_monitor_free(struct pr_limit_monitor *monitor) {
    g_free(monitor);
}

void pr_limit_monitor_start_step(struct pr_limit_monitor *monitor, int64_t now_us) {
    monitor->step = (struct step){.start_us = now_us, .output_size = monitor->step.output_size};
}

void pr_limit_monitor_start_case(struct pr_limit_monitor *monitor, int64_t sandbox_cpu_us,
                                 int64_t test_runner_cpu_us, int64_t now_us) {
    monitor->total_cpu_us = pr_max(monitor->total_cpu_us, sandbox_cpu_us);
    monitor->step = (struct step){.start_us = now_us,
                                  .sandbox_start_cpu_us = monitor->total_cpu_us,
                                  .test_runner_start_cpu_us = test_runner_cpu_us};
}

void pr_limit_monitor_start_execution(struct pr_limit_monitor *monitor,
                                      const struct pr_usage *usage, int64_t now_us) {
    monitor->step = (struct step){.start_us = now_us,
                                  .sandbox_start_cpu_us = usage->cpu_us,
                                  .previous_peak_kb = usage->memory_kb};
    monitor->total_cpu_us = usage->cpu_us;
    monitor->peak_kb = 0;
}

void pr_limit_monitor_record_ready(struct pr_limit_monitor *monitor, int64_t cpu_us,
                                   int64_t now_us) {
    monitor->last_sample_us = now_us;
    monitor->step.sandbox_start_cpu_us = cpu_us;
}

void pr_limit_monitor_record_begin(struct pr_limit_monitor *monitor,
                                   const struct pr_begin_message *begin, int64_t baseline_kb) {
    monitor->has_begun = true;
    monitor->baseline_kb = baseline_kb;
    monitor->step.sandbox_start_cpu_us = begin->cpu_us;
    monitor->step.start_us = begin->timestamp_us;
}

void pr_limit_monitor_suspend_sampling(struct pr_limit_monitor *monitor) {
    monitor->is_throttled = false;
}

void pr_limit_monitor_resume_sampling(struct pr_limit_monitor *monitor, int64_t stopped_duration_us,
                                      int64_t now_us) {
    monitor->last_sample_us = now_us;
    monitor->step.start_us += stopped_duration_us;
}

void pr_limit_monitor_record_violation(struct pr_limit_monitor *monitor,
                                       enum pr_limit_id limit_id) {
    if (!monitor->violation)
        monitor->violation = &pr_limit_table[limit_id];
}

void pr_limit_monitor_clear_violation(struct pr_limit_monitor *monitor) {
    monitor->violation = nullptr;
    monitor->is_test_runner_violation = false;
}

const struct pr_limit *pr_limit_monitor_get_violation(const struct pr_limit_monitor *monitor) {
    return monitor->violation;
}

bool pr_limit_monitor_is_test_runner_violation(const struct pr_limit_monitor *monitor) {
    return monitor->is_test_runner_violation;
}

void pr_limit_monitor_check_memory(struct pr_limit_monitor *monitor, int64_t memory_kb) {
    if (!monitor->has_begun)
        return;
    int64_t charged_kb = memory_kb - monitor->baseline_kb;
    monitor->peak_kb = pr_max(monitor->peak_kb, charged_kb);
    if (charged_kb * 1024 > monitor->limits->memory)
        pr_limit_monitor_record_violation(monitor, PR_LIMIT_MEMORY);
}

void pr_limit_monitor_check_case_cpu(struct pr_limit_monitor *monitor, int64_t cpu_us) {
    if (cpu_us > monitor->limits->time_ms * 1000)
        pr_limit_monitor_record_violation(monitor, PR_LIMIT_TIME);
}

void pr_limit_monitor_check_total_cpu(struct pr_limit_monitor *monitor, int64_t total_cpu_us) {
    const struct step *step = &monitor->step;
    monitor->total_cpu_us = pr_max(monitor->total_cpu_us, total_cpu_us);
    /* The sandbox's RPC overhead is not charged, and the test runner's CPU time is an upper bound
     * for it. The test runner's report later gives the exact value. */
    pr_limit_monitor_check_case_cpu(monitor, monitor->total_cpu_us - step->sandbox_start_cpu_us -
                                                 step->test_runner_cpu_us);
}

int64_t pr_limit_monitor_get_max_file_count(const struct pr_limit_monitor *monitor) {
    return pr_max(monitor->limits->files, monitor->disk_baseline.files);
}

void pr_limit_monitor_check_disk(struct pr_limit_monitor *monitor,
                                 const struct pr_directory_usage *usage) {
    const struct pr_limits *limits = monitor->limits;
    if (usage->files > pr_limit_monitor_get_max_file_count(monitor))
        pr_limit_monitor_record_violation(monitor, PR_LIMIT_FILES);
    if (usage->bytes > pr_max(limits->disk, monitor->disk_baseline.bytes))
        pr_limit_monitor_record_violation(monitor, PR_LIMIT_DISK);
    if (usage->files <= limits->files && usage->bytes <= limits->disk)
        monitor->disk_baseline = (struct pr_directory_usage){};
}

void pr_limit_monitor_set_disk_baseline(struct pr_limit_monitor *monitor,
                                        const struct pr_directory_usage *usage) {
    monitor->disk_baseline = *usage;
}

bool pr_limit_monitor_has_disk_baseline(const struct pr_limit_monitor *monitor) {
    return monitor->disk_baseline.files != 0;
}

void pr_limit_monitor_check_new_thread(struct pr_limit_monitor *monitor, int64_t thread_count) {
    if (thread_count >= monitor->limits->threads)
        pr_limit_monitor_record_violation(monitor, PR_LIMIT_THREADS);
}

size_t pr_limit_monitor_charge_output(struct pr_limit_monitor *monitor, size_t size) {
    int64_t remaining_size = pr_max(monitor->limits->output - monitor->step.output_size, 0);
    monitor->step.output_size += (int64_t)size;
    if ((int64_t)size <= remaining_size)
        return size;
    pr_limit_monitor_record_violation(monitor, PR_LIMIT_OUTPUT);
    return (size_t)remaining_size;
}

static void check_sandbox_usage(struct pr_limit_monitor *monitor, const struct pr_usage *usage) {
    /* A peak that an earlier execution reached says nothing about the current one. */
    bool has_new_peak = usage->memory_kb > monitor->step.previous_peak_kb;
    pr_limit_monitor_check_memory(monitor, has_new_peak ? usage->memory_kb : usage->resident_kb);
    pr_limit_monitor_check_total_cpu(monitor, usage->cpu_us);
    if (usage->thread_count > monitor->limits->threads)
        pr_limit_monitor_record_violation(monitor, PR_LIMIT_THREADS);
    if (usage->process_count > monitor->limits->processes)
        pr_limit_monitor_record_violation(monitor, PR_LIMIT_PROCESSES);
}

static void check_test_runner_usage(struct pr_limit_monitor *monitor,
                                    const struct pr_usage_sample *sample) {
    const struct pr_usage *usage = sample->test_runner;
    struct step *step = &monitor->step;
    int64_t start_cpu_us = pr_max(step->test_runner_start_cpu_us, sample->test_runner_setup_cpu_us);
    step->test_runner_cpu_us = pr_max(usage->cpu_us - start_cpu_us, 0);
    if (monitor->violation)
        return;
    if (usage->memory_kb * 1024 > sample->test_runner_limits->memory)
        pr_limit_monitor_record_violation(monitor, PR_LIMIT_MEMORY);
    if (usage->cpu_us - step->test_runner_start_cpu_us > sample->test_runner_limits->time_ms * 1000)
        pr_limit_monitor_record_violation(monitor, PR_LIMIT_TIME);
    monitor->is_test_runner_violation = monitor->violation != nullptr;
}

/* Charges `interval_us` of wall time. While a process is starting or runnable, the charge is at
 * most `program_cpu_us`, the CPU time that the program received in the interval. */
static void charge_wall_time(struct pr_limit_monitor *monitor, const struct pr_usage_sample *sample,
                             int64_t interval_us, int64_t program_cpu_us) {
    /* Zygote startup has a separate timeout. */
    if (sample->is_starting && !sample->is_zygote_ready)
        return;
    bool needs_cpu = sample->is_starting || (sample->sandbox && sample->sandbox->is_runnable) ||
                     (sample->test_runner && sample->test_runner->is_runnable);
    struct step *step = &monitor->step;
    int64_t limit_us = pr_limits_get_wall_ms(monitor->limits) * 1000;
    step->observed_wall_us += interval_us;
    step->charged_wall_us += needs_cpu ? pr_min(program_cpu_us, interval_us) : interval_us;
    if (step->charged_wall_us > limit_us || step->observed_wall_us > STARVATION_FACTOR * limit_us)
        pr_limit_monitor_record_violation(monitor, PR_LIMIT_WALL_TIME);
}

/* Keeps the sandbox stopped for as long as it has used more than its CPU share. */
static enum pr_throttle_action charge_cpu_share(struct pr_limit_monitor *monitor,
                                                int64_t interval_us, int64_t used_cpu_us) {
    monitor->cpu_credit_us += interval_us * monitor->limits->millicpus / 1000 - used_cpu_us;
    monitor->cpu_credit_us = pr_min(monitor->cpu_credit_us, MAX_CPU_CREDIT_US);
    bool was_throttled = monitor->is_throttled;
    monitor->is_throttled = monitor->cpu_credit_us < 0;
    if (monitor->is_throttled)
        return PR_THROTTLE_STOP;
    return was_throttled ? PR_THROTTLE_CONTINUE : PR_THROTTLE_NONE;
}

enum pr_throttle_action pr_limit_monitor_check_sample(struct pr_limit_monitor *monitor,
                                                      const struct pr_usage_sample *sample,
                                                      int64_t now_us) {
    int64_t previous_cpu_us = monitor->total_cpu_us;
    int64_t previous_test_runner_cpu_us = monitor->step.test_runner_cpu_us;
    int64_t interval_us = monitor->last_sample_us
                              ? pr_min(now_us - monitor->last_sample_us, MAX_CHARGED_INTERVAL_US)
                              : 0;
    monitor->last_sample_us = now_us;
    if (sample->test_runner)
        check_test_runner_usage(monitor, sample);
    if (sample->sandbox)
        check_sandbox_usage(monitor, sample->sandbox);
    if (sample->disk)
        pr_limit_monitor_check_disk(monitor, sample->disk);
    int64_t used_cpu_us = monitor->total_cpu_us - previous_cpu_us;
    int64_t rpc_cpu_us = monitor->step.test_runner_cpu_us - previous_test_runner_cpu_us;
    charge_wall_time(monitor, sample, interval_us, pr_max(used_cpu_us - rpc_cpu_us, 0));
    if (!monitor->limits->millicpus || sample->has_cpu_cgroup)
        return PR_THROTTLE_NONE;
    return charge_cpu_share(monitor, interval_us, used_cpu_us);
}

int64_t pr_compute_sample_delay_us(int64_t sample_duration_us) {
    return pr_max(PR_SAMPLE_INTERVAL_US,
                  SAMPLE_DELAY_FACTOR * pr_min(sample_duration_us, PR_SAMPLE_INTERVAL_US));
}

struct pr_step_usage pr_limit_monitor_get_step_usage(const struct pr_limit_monitor *monitor,
                                                     int64_t now_us) {
    return (struct pr_step_usage){
        .cpu_us = pr_max(monitor->total_cpu_us - monitor->step.sandbox_start_cpu_us, 0),
        .wall_us = now_us - monitor->step.start_us,
        .memory_kb = monitor->peak_kb,
    };
}
