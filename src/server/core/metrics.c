#include "server/core/metrics.h"

#include "host/report/text_format.h"

#include <inttypes.h>
#include <poll.h>

static const double bucket_bounds_seconds[] = {0.002, 0.005, 0.01, 0.025, 0.1,
                                               0.25,  1,     2.5,  10,    60};

static const struct {
    const char *name, *help;
} counter_definitions[] = {
    {"proctor_jobs_total", "Jobs that this process finished"},
    {"proctor_http_responses_total", "HTTP responses, by status code"},
    {"proctor_callbacks_total", "Callbacks, by outcome"},
    {"proctor_store_errors_total", "Failed job store transactions"},
    {"proctor_log_lines_dropped_total", "Log lines dropped because stderr was not writable"},
};

struct pr_metrics {
    GTree *counters; /* maps an interned series name, with labels, to a count */
    uint64_t bucket_counts[PR_COUNT(bucket_bounds_seconds)];
    uint64_t job_count;
    double total_job_seconds;
    bool quiet;
};

struct pr_metrics *pr_metrics_new(bool quiet) {
    struct pr_metrics *metrics = g_new(struct pr_metrics, 1);
    *metrics = (struct pr_metrics){.counters = g_tree_new((GCompareFunc)strcmp), .quiet = quiet};
    return metrics;
}

void pr_metrics_free(struct pr_metrics *metrics) {
    g_tree_unref(metrics->counters);
    g_free(metrics);
}

void pr_metrics_increment_counter(struct pr_metrics *metrics, const char *series_format, ...) {
    va_list arguments;
    va_start(arguments, series_format);
    g_autofree char *series = g_strdup_vprintf(series_format, arguments);
    va_end(arguments);
    size_t count = GPOINTER_TO_SIZE(g_tree_lookup(metrics->counters, series));
    g_tree_insert(metrics->counters, (char *)g_intern_string(series), GSIZE_TO_POINTER(count + 1));
}

void pr_log_message(struct pr_metrics *metrics, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    char timestamp[sizeof "2000-01-01T00:00:00Z "];
    strftime(timestamp, sizeof timestamp, "%FT%TZ ",
             gmtime_r(&(time_t){time(nullptr)}, &(struct tm){}));
    g_autoptr(GString) line = g_string_new(timestamp);
    pr_append_single_line(line, message);
    g_string_append_c(line, '\n');
    if (poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) != 1 ||
        write(STDERR_FILENO, line->str, line->len) < 0)
        pr_metrics_increment_counter(metrics, "proctor_log_lines_dropped_total");
}

void pr_metrics_record_job(struct pr_metrics *metrics, const char *id, const char *kind,
                           const char *outcome, int64_t wait_us, int64_t run_us) {
    double seconds = (double)(wait_us + run_us) / 1e6;
    for (size_t i = 0; i < PR_COUNT(bucket_bounds_seconds); i++)
        metrics->bucket_counts[i] += seconds <= bucket_bounds_seconds[i];
    metrics->job_count++;
    metrics->total_job_seconds += seconds;
    pr_metrics_increment_counter(metrics, "proctor_jobs_total{kind=\"%s\",verdict=\"%s\"}", kind,
                                 outcome);
    if (!metrics->quiet)
        pr_log_message(metrics, "job=%s kind=%s verdict=%s waited_ms=%.1f ran_ms=%.1f", id, kind,
                       outcome, (double)wait_us / 1000, (double)run_us / 1000);
}

uint64_t pr_metrics_get_job_count(const struct pr_metrics *metrics) {
    return metrics->job_count;
}

static void append_metadata(GString *output, const char *name, const char *help, const char *type) {
    g_string_append_printf(output, "# HELP %s %s.\n# TYPE %s %s\n", name, help, name, type);
}

void pr_metrics_append_gauge(GString *output, const char *name, const char *help, size_t value) {
    append_metadata(output, name, help, "gauge");
    g_string_append_printf(output, "%s %zu\n", name, value);
}

void pr_metrics_append_series(GString *output, const struct pr_metrics *metrics) {
    PR_FOR_EACH(counter, counter_definitions) {
        append_metadata(output, counter->name, counter->help, "counter");
        for (GTreeNode *node = g_tree_lower_bound(metrics->counters, counter->name);
             node && g_str_has_prefix(g_tree_node_key(node), counter->name);
             node = g_tree_node_next(node))
            g_string_append_printf(output, "%s %zu\n", (char *)g_tree_node_key(node),
                                   GPOINTER_TO_SIZE(g_tree_node_value(node)));
    }
    append_metadata(output, "proctor_job_seconds",
                    "Time from a job's arrival in this process to its result", "histogram");
    for (size_t i = 0; i < PR_COUNT(bucket_bounds_seconds); i++)
        g_string_append_printf(output, "proctor_job_seconds_bucket{le=\"%g\"} %" PRIu64 "\n",
                               bucket_bounds_seconds[i], metrics->bucket_counts[i]);
    g_string_append_printf(output,
                           "proctor_job_seconds_bucket{le=\"+Inf\"} %" PRIu64 "\n"
                           "proctor_job_seconds_sum %f\n"
                           "proctor_job_seconds_count %" PRIu64 "\n",
                           metrics->job_count, metrics->total_job_seconds, metrics->job_count);
}
