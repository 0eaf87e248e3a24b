/* limit_table.h: describes, parses and formats each resource limit. Command-line options, YAML
 * files, help text and messages all iterate over the one table. */
#pragma once

#include "common/model/limits.h"
#include "host/util/yaml_reader.h"

enum pr_limit_unit { PR_UNIT_MILLISECONDS, PR_UNIT_BYTES, PR_UNIT_INTEGER, PR_UNIT_THOUSANDTHS };

struct pr_limit {
    const char *key;    /* the name in YAML and JSON */
    const char *option; /* the name on the command line, without "--" */
    const char *example, *help;
    enum pr_limit_unit unit;
    int64_t min_value, max_value;
    size_t offset; /* of the member in struct pr_limits */
};

/* Indexes pr_limit_table. */
enum pr_limit_id {
    PR_LIMIT_TIME,
    PR_LIMIT_WALL_TIME,
    PR_LIMIT_MEMORY,
    PR_LIMIT_OUTPUT,
    PR_LIMIT_DISK,
    PR_LIMIT_FILES,
    PR_LIMIT_THREADS,
    PR_LIMIT_PROCESSES,
    PR_LIMIT_CPUS,
    PR_LIMIT_COUNT
};

extern const struct pr_limit pr_limit_table[PR_LIMIT_COUNT];

/* Returns the value of `limit` in `limits`, or 0 if it is unset. */
int64_t pr_limit_get_value(const struct pr_limit *limit, const struct pr_limits *limits);
/* Parses `text`, such as "256M", checks its range and stores it as `limit` in `limits`. */
[[nodiscard]] bool pr_limit_parse_value(const struct pr_limit *limit, const char *text,
                                        struct pr_limits *limits, struct pr_error *err);
/* Returns `value` as a newly allocated string that pr_limit_parse_value accepts. */
char *pr_limit_format_value(const struct pr_limit *limit, int64_t value);
/* Parses `text` as a duration from one second to ten years, and stores it in `duration_ms`. */
[[nodiscard]] bool pr_parse_duration(const char *text, int64_t *duration_ms, struct pr_error *err);

/* Copies each limit that is set in `overrides` to `limits`. */
void pr_limits_apply_overrides(struct pr_limits *limits, const struct pr_limits *overrides);
/* Returns the wall time limit, which by default is derived from the CPU time and CPU share. */
int64_t pr_limits_get_wall_ms(const struct pr_limits *limits);
/* Returns the limits of the test runner of a job with `limits`. docs/deploy.md sizes by them. */
struct pr_limits pr_limits_get_test_runner_limits(const struct pr_limits *limits);
/* Reads a `limits:` mapping into the struct pr_limits at `target`. */
pr_yaml_reader pr_limits_read_yaml;
