/* benchmark.h: loads code generation benchmarks, builds the job for each sample, and computes
 * pass@k. A problem table is a GHashTable from task IDs to struct pr_benchmark_problem. */
#pragma once

#include "host/benchmark/problem.h"
#include "host/supervisor/job.h"
#include "host/util/json_file.h"

/* Returns a new, non-empty problem table with the problems in the file at `path`. */
GHashTable *pr_benchmark_load_problems(const char *path, struct pr_error *err);
/* Validates `sample` and returns its problem, which `problems` owns. */
struct pr_benchmark_problem *pr_benchmark_find_problem(GHashTable *problems, json_t *sample,
                                                       struct pr_error *err);
/* Returns the complete program of a valid `sample`. The caller frees it. */
GString *pr_benchmark_build_sample_source(const struct pr_benchmark_problem *problem,
                                          json_t *sample);
/* Makes `job` run the test of `problem`. The caller sets the policy, limits, source and callback.
 */
void pr_benchmark_configure_job(struct pr_benchmark_problem *problem, struct pr_job *job);

/* Returns the newly allocated `result` string that human-eval would write for this outcome. */
char *pr_benchmark_format_result(const struct pr_result *result);
/* Stores in `mean` the average pass@k of the problems that have samples. Returns false if there is
 * no such problem, or if one has fewer than `k` graded samples. */
[[nodiscard]] bool pr_benchmark_compute_pass_at_k(GHashTable *problems, size_t k, double *mean);
