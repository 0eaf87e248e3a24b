/* problem.h: one benchmark problem. Every benchmark format loads into this record. */
#pragma once

#include "common/ipc/sandbox_protocol.h"

#include <glib.h>

/* The record owns its strings. */
struct pr_benchmark_problem {
    /* A format's `load` function sets these. */
    char *prompt; /* the prefix of a sample's `completion`; may be null */
    char *test_program;
    char *trusted_code, *entry_point; /* see struct pr_benchmark_request */

    char *test_imports; /* the top-level imports of `test_program`, which also run in the sandbox */
    struct pr_test_case test_case;
    GBytes *code_cache;
    size_t sample_count, graded_count, passed_count;
};
