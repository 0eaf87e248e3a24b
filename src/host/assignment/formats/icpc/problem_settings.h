/* problem_settings.h: reads the problem.yaml and .timelimit files of a problem package. */
#pragma once

#include "common/base/error.h"

#include <glib.h>

/* A numeric member that is 0 is unset. */
struct pr_icpc_problem_settings {
    bool is_legacy;         /* the format version is legacy, not 2025-09 */
    bool is_draft;          /* the format version is the draft 2023-07 */
    bool has_legacy_groups; /* testdata.yaml configures the groups, not test_group.yaml */
    bool is_scoring;        /* the problem type is scoring, not pass-fail */
    bool has_custom_validator, validator_outputs_score;
    char *title;                /* may be null */
    GPtrArray *validator_flags; /* for every test; may be null */
    GHashTable *constants;      /* see constants.h */
    double time_limit_seconds, time_resolution_seconds, time_multiplier;
    double memory_mb, output_mb;
};

/* Initializes `settings` from the files in `directory`, both of which are optional. The caller must
 * clear `settings` even on failure. */
[[nodiscard]] bool pr_icpc_read_problem_settings(struct pr_icpc_problem_settings *settings,
                                                 const char *directory, struct pr_error *err);
void pr_icpc_clear_problem_settings(struct pr_icpc_problem_settings *settings);

#define cleanup_problem_settings [[gnu::cleanup(pr_icpc_clear_problem_settings)]]
