/* metrics.h: the service's Prometheus metrics and its log. */
#pragma once

#include "common/base/cleanup.h"

#include <glib.h>
#include <stdint.h>

struct pr_metrics;

/* If `quiet` is true, pr_metrics_record_job does not log. */
struct pr_metrics *pr_metrics_new(bool quiet);
void pr_metrics_free(struct pr_metrics *metrics);

/* Adds 1 to the series whose name and labels are given by `series_format`. */
PR_PRINTF(2, 3)
void pr_metrics_increment_counter(struct pr_metrics *metrics, const char *series_format, ...);
/* Counts and logs a finished job. `outcome` is a verdict name, "cancelled", "paused" or "refused".
 */
void pr_metrics_record_job(struct pr_metrics *metrics, const char *id, const char *kind,
                           const char *outcome, int64_t wait_us, int64_t run_us);
uint64_t pr_metrics_get_job_count(const struct pr_metrics *metrics);
/* Writes one timestamped line to stderr. If the write would block, drops the line and counts the
 * drop in `metrics`. */
PR_PRINTF(2, 3) void pr_log_message(struct pr_metrics *metrics, const char *format, ...);

/* Appends all counters and histograms to `output`, in the Prometheus text format. */
void pr_metrics_append_series(GString *output, const struct pr_metrics *metrics);
/* Appends the gauge `name` to `output`, in the Prometheus text format. */
void pr_metrics_append_gauge(GString *output, const char *name, const char *help, size_t value);
