#include "host/policy/limit_table.h"

#include "common/base/os.h"

#include <inttypes.h>

constexpr int64_t KB = 1024;
constexpr int64_t MB = 1024 * KB;
constexpr int64_t GB = 1024 * MB;
constexpr int64_t SECOND_MS = 1000;
constexpr int64_t MINUTE_MS = 60 * SECOND_MS;
constexpr int64_t HOUR_MS = 60 * MINUTE_MS;
constexpr int64_t DAY_MS = 24 * HOUR_MS;
constexpr int64_t MILLICPUS_PER_CORE = 1000;
/* The default wall time is WALL_TIME_FACTOR times the CPU time, plus WALL_TIME_MARGIN_MS. */
constexpr int64_t WALL_TIME_FACTOR = 2;
constexpr int64_t WALL_TIME_MARGIN_MS = 4000;
/* A test runner holds and compares two values, and does half of the work of each RPC. Its minimums
 * leave room for the tests' own work when the submission's limits are small. */
constexpr int64_t TEST_RUNNER_LIMIT_FACTOR = 2;
constexpr int64_t MIN_TEST_RUNNER_TIME_MS = 6 * SECOND_MS;
constexpr int64_t MIN_TEST_RUNNER_MEMORY = 512 * MB;

const struct pr_limit pr_limit_table[PR_LIMIT_COUNT] = {
    [PR_LIMIT_TIME] = {.key = "time",
                       .option = "time",
                       .example = "3s",
                       .help = "CPU time",
                       .unit = PR_UNIT_MILLISECONDS,
                       .min_value = 10,
                       .max_value = DAY_MS,
                       .offset = offsetof(struct pr_limits, time_ms)},
    [PR_LIMIT_WALL_TIME] = {.key = "wall_time",
                            .option = "wall-time",
                            .example = "10s",
                            .help = "Elapsed time, minus time spent waiting for a core",
                            .unit = PR_UNIT_MILLISECONDS,
                            .min_value = 10,
                            .max_value = 7 * DAY_MS,
                            .offset = offsetof(struct pr_limits, wall_ms)},
    [PR_LIMIT_MEMORY] = {.key = "memory",
                         .option = "memory",
                         .example = "256M",
                         .help = "Memory",
                         .unit = PR_UNIT_BYTES,
                         .min_value = 4 * MB,
                         .max_value = 1024 * GB,
                         .offset = offsetof(struct pr_limits, memory)},
    [PR_LIMIT_OUTPUT] = {.key = "output",
                         .option = "output-limit",
                         .example = "16M",
                         .help = "Standard output and error combined",
                         .unit = PR_UNIT_BYTES,
                         .min_value = 1,
                         .max_value = GB,
                         .offset = offsetof(struct pr_limits, output)},
    [PR_LIMIT_DISK] = {.key = "disk",
                       .option = "disk",
                       .example = "16M",
                       .help = "Bytes in the working directory",
                       .unit = PR_UNIT_BYTES,
                       .min_value = 64 * KB,
                       .max_value = 1024 * GB,
                       .offset = offsetof(struct pr_limits, disk)},
    [PR_LIMIT_FILES] = {.key = "files",
                        .option = "files",
                        .example = "1000",
                        .help = "Files and directories in the working directory",
                        .unit = PR_UNIT_INTEGER,
                        .min_value = 2,
                        .max_value = 1'000'000,
                        .offset = offsetof(struct pr_limits, files)},
    [PR_LIMIT_THREADS] = {.key = "threads",
                          .option = "threads",
                          .example = "256",
                          .help = "Concurrent threads",
                          .unit = PR_UNIT_INTEGER,
                          .min_value = 1,
                          .max_value = 4096,
                          .offset = offsetof(struct pr_limits, threads)},
    [PR_LIMIT_PROCESSES] = {.key = "processes",
                            .option = "processes",
                            .example = "1",
                            .help = "Concurrent processes; more than 1 needs user namespaces",
                            .unit = PR_UNIT_INTEGER,
                            .min_value = 1,
                            .max_value = 4096,
                            .offset = offsetof(struct pr_limits, processes)},
    [PR_LIMIT_CPUS] = {.key = "cpus",
                       .option = "cpus",
                       .example = "1.5",
                       .help = "CPU share, in cores",
                       .unit = PR_UNIT_THOUSANDTHS,
                       .min_value = 10,
                       .max_value = 1'024'000,
                       .offset = offsetof(struct pr_limits, millicpus)},
};

/* A value is formatted with the first name of the first suffix that divides it. */
static const struct unit_suffix {
    enum pr_limit_unit unit;
    const char *names[6]; /* null-terminated */
    int64_t multiplier;
} unit_suffixes[] = {
    {.unit = PR_UNIT_MILLISECONDS, .names = {"h"}, .multiplier = HOUR_MS},
    {.unit = PR_UNIT_MILLISECONDS,
     .names = {"s", "", "sec", "second", "seconds"},
     .multiplier = SECOND_MS},
    {.unit = PR_UNIT_MILLISECONDS, .names = {"min", "m"}, .multiplier = MINUTE_MS},
    {.unit = PR_UNIT_MILLISECONDS, .names = {"ms"}, .multiplier = 1},
    {.unit = PR_UNIT_MILLISECONDS, .names = {"d"}, .multiplier = DAY_MS},
    {.unit = PR_UNIT_BYTES, .names = {"G", "GB", "GiB"}, .multiplier = GB},
    {.unit = PR_UNIT_BYTES, .names = {"M", "MB", "MiB"}, .multiplier = MB},
    {.unit = PR_UNIT_BYTES, .names = {"K", "KB", "KiB"}, .multiplier = KB},
    {.unit = PR_UNIT_BYTES, .names = {"B", ""}, .multiplier = 1},
    {.unit = PR_UNIT_INTEGER, .names = {""}, .multiplier = 1},
    {.unit = PR_UNIT_THOUSANDTHS, .names = {""}, .multiplier = 1000},
};

int64_t pr_limit_get_value(const struct pr_limit *limit, const struct pr_limits *limits) {
    return *(const int64_t *)((const char *)limits + limit->offset);
}

static void set_limit_value(const struct pr_limit *limit, struct pr_limits *limits, int64_t value) {
    *(int64_t *)((char *)limits + limit->offset) = value;
}

/* Returns the multiplier of the suffix `text`, or 0 if `unit` has no such suffix. */
static int64_t find_multiplier(enum pr_limit_unit unit, const char *text) {
    PR_FOR_EACH(suffix, unit_suffixes) {
        for (const char *const *name = suffix->names; suffix->unit == unit && *name; name++)
            if (g_ascii_strcasecmp(text, *name) == 0)
                return suffix->multiplier;
    }
    return 0;
}

char *pr_limit_format_value(const struct pr_limit *limit, int64_t value) {
    PR_FOR_EACH(suffix, unit_suffixes) {
        if (suffix->unit == limit->unit && value % suffix->multiplier == 0)
            return g_strdup_printf("%" PRId64 "%s", value / suffix->multiplier, suffix->names[0]);
    }
    /* Only thousandths have no suffix with the multiplier 1. */
    return g_strdup_printf("%g", (double)value / 1000);
}

/* Parses `text` in the unit and range of `limit`. Leaves `value` unchanged on failure. */
static bool parse_quantity(const struct pr_limit *limit, const char *text, int64_t *value,
                           struct pr_error *err) {
    g_autofree char *stripped = g_strstrip(g_strdup(text));
    char *suffix;
    double number = g_ascii_strtod(stripped, &suffix);
    size_t digit_count =
        strspn(stripped, limit->unit == PR_UNIT_INTEGER ? "0123456789" : "0123456789.");
    int64_t multiplier = digit_count > 0 && suffix == stripped + digit_count
                             ? find_multiplier(limit->unit, g_strchug(suffix))
                             : 0;
    if (multiplier == 0)
        return pr_error_set(err, PR_BAD_INPUT, "cannot parse '%.40s'; expected a value such as %s",
                            text, limit->example);
    double scaled = number * (double)multiplier;
    if (scaled < (double)limit->min_value || scaled > (double)limit->max_value) {
        g_autofree char *min_text = pr_limit_format_value(limit, limit->min_value);
        g_autofree char *max_text = pr_limit_format_value(limit, limit->max_value);
        return pr_error_set(err, PR_BAD_INPUT,
                            "'%.40s' is not between %s and %s; expected a value such as %s", text,
                            min_text, max_text, limit->example);
    }
    *value = (int64_t)(scaled + 0.5); // NOLINT(bugprone-incorrect-roundings): `scaled` is positive
    return true;
}

bool pr_limit_parse_value(const struct pr_limit *limit, const char *text, struct pr_limits *limits,
                          struct pr_error *err) {
    int64_t value = 0;
    if (!parse_quantity(limit, text, &value, err))
        return false;
    set_limit_value(limit, limits, value);
    return true;
}

bool pr_parse_duration(const char *text, int64_t *duration_ms, struct pr_error *err) {
    static const struct pr_limit duration = {.example = "24h",
                                             .unit = PR_UNIT_MILLISECONDS,
                                             .min_value = SECOND_MS,
                                             .max_value = 3650 * DAY_MS};
    return parse_quantity(&duration, text, duration_ms, err);
}

void pr_limits_apply_overrides(struct pr_limits *limits, const struct pr_limits *overrides) {
    PR_FOR_EACH(limit, pr_limit_table) {
        int64_t value = pr_limit_get_value(limit, overrides);
        if (value)
            set_limit_value(limit, limits, value);
    }
}

struct pr_limits pr_limits_get_test_runner_limits(const struct pr_limits *limits) {
    struct pr_limits result = *limits;
    result.time_ms = pr_max(TEST_RUNNER_LIMIT_FACTOR * limits->time_ms, MIN_TEST_RUNNER_TIME_MS);
    result.memory = pr_max(TEST_RUNNER_LIMIT_FACTOR * limits->memory, MIN_TEST_RUNNER_MEMORY);
    result.processes = 1;
    return result;
}

int64_t pr_limits_get_wall_ms(const struct pr_limits *limits) {
    if (limits->wall_ms)
        return limits->wall_ms;
    int64_t millicpus =
        limits->millicpus ? pr_min(limits->millicpus, MILLICPUS_PER_CORE) : MILLICPUS_PER_CORE;
    return WALL_TIME_FACTOR * limits->time_ms * MILLICPUS_PER_CORE / millicpus +
           WALL_TIME_MARGIN_MS;
}

/* Reads one limit. `key` is its key or its option name, in any letter case, with "_" or "-". */
static bool read_limit(struct pr_yaml_cursor key, struct pr_yaml_cursor value, void *limits) {
    g_autofree char *name = g_strdelimit(g_ascii_strdown(pr_yaml_get_string(key), -1), "_", '-');
    g_autoptr(GString) valid_keys = g_string_new(nullptr);
    PR_FOR_EACH(limit, pr_limit_table) {
        g_string_append_printf(valid_keys, valid_keys->len ? ", %s" : "%s", limit->key);
        if (strcmp(name, limit->key) != 0 && strcmp(name, limit->option) != 0)
            continue;
        const char *text = pr_yaml_get_string(value);
        struct pr_error cause;
        return text && (pr_limit_parse_value(limit, text, limits, &cause) ||
                        pr_yaml_set_error(value, "%s: %s", limit->key, cause.message));
    }
    return pr_yaml_set_error(key, "unknown limit '%.80s'; the valid limits are %s",
                             pr_yaml_get_string(key), valid_keys->str);
}

bool pr_limits_read_yaml(struct pr_yaml_cursor cursor, void *target) {
    return pr_yaml_read_mapping(cursor, read_limit, target);
}
