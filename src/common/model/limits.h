/* limits.h: the resource limits of one run. host/policy/limit_table.h parses and prints them. */
#pragma once

#include <stdint.h>

/* A member that is 0 is unset, so that one set of limits can override part of another. */
struct pr_limits {
    int64_t time_ms;
    int64_t wall_ms;
    int64_t memory;
    int64_t output;
    int64_t disk;
    int64_t files;
    int64_t threads;
    int64_t processes;
    int64_t millicpus;
};
