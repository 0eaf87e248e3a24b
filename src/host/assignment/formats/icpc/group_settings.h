/* group_settings.h: reads the settings files in a problem package's data directory: testdata.yaml,
 * test_group.yaml, and NAME.yaml for a single test. */
#pragma once

#include "common/base/error.h"
#include "host/assignment/score_tree.h"

/* The settings of a directory or a test, including those inherited from the parent directory. The
 * arrays are shared by reference, must not be modified, and may be null. */
struct pr_icpc_group_settings {
    GPtrArray *validator_flags, *args;

    /* The legacy format. */
    bool continues_on_reject;
    bool ignores_sample; /* not inherited */
    struct pr_scoring_options scoring;
    int64_t accept_points;
    int64_t range_max; /* -1 if the range is unbounded */

    /* The 2025-09 format. These are not inherited. */
    bool has_file;           /* only a directory with a settings file is a test group */
    int64_t max_points;      /* -1 if unset */
    const char *aggregation; /* a string literal, or null if unset */
    GPtrArray *prerequisites;
};

/* Initializes `settings` from `parent`, and applies the file at `path` if it exists. `constants`
 * may be null. The caller must clear `settings` even on failure. */
[[nodiscard]] bool pr_icpc_read_group_settings(struct pr_icpc_group_settings *settings,
                                               const struct pr_icpc_group_settings *parent,
                                               const char *path, GHashTable *constants,
                                               struct pr_error *err);
void pr_icpc_clear_group_settings(struct pr_icpc_group_settings *settings);

#define cleanup_group_settings [[gnu::cleanup(pr_icpc_clear_group_settings)]]
