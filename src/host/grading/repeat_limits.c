#include "host/grading/repeat_limits.h"

#include "common/base/os.h"

/* A timeout that RPC caused is either a loop that one process does not enter, or work that one
 * process does many times faster. */
constexpr int64_t TIMEOUT_DIVISOR = 4;
/* Covers the fixtures of a case with a very small time limit. */
constexpr int64_t TIMEOUT_MARGIN_MS = 50;
/* The tests' own output counts against no limit in a test runner. */
constexpr int64_t TEST_OUTPUT_ALLOWANCE = 256 << 20;

struct pr_limits pr_limits_shorten_after_timeout(struct pr_limits limits,
                                                 const struct pr_result *result) {
    int64_t test_runner_ms = result->test_runner_cpu_us / 1000;
    /* A load is mostly the import of the tests' modules, which one process does no faster. */
    int64_t extra_ms =
        TIMEOUT_MARGIN_MS + (result->is_load_failure && !result->is_test_runner_violation
                                 ? test_runner_ms
                                 : test_runner_ms / TIMEOUT_DIVISOR);
    limits.wall_ms = pr_limits_get_wall_ms(&limits) / TIMEOUT_DIVISOR + extra_ms;
    limits.time_ms = limits.time_ms / TIMEOUT_DIVISOR + extra_ms;
    return limits;
}

struct pr_limits pr_limits_combine_for_one_process(struct pr_limits limits,
                                                   const struct pr_result *sealed_result) {
    struct pr_limits test_runner = pr_limits_get_test_runner_limits(&limits);
    enum pr_verdict verdict = sealed_result->verdict;
    if (verdict != PR_MEMORY_LIMIT || sealed_result->is_test_runner_violation)
        limits.memory += test_runner.memory;
    if (verdict != PR_OUTPUT_LIMIT)
        limits.output += TEST_OUTPUT_ALLOWANCE;
    if (verdict != PR_THREAD_LIMIT)
        limits.threads += test_runner.threads;
    if (verdict == PR_TIME_LIMIT)
        return pr_limits_shorten_after_timeout(limits, sealed_result);
    limits.wall_ms = pr_limits_get_wall_ms(&limits) + pr_limits_get_wall_ms(&test_runner);
    limits.time_ms += test_runner.time_ms;
    return limits;
}
