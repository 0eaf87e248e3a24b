/* loader.h: detects the format of an assignment and loads it into the model. To add a format, add
 * a module under formats/ and a row to the table in loader.c. */
#pragma once

#include "host/assignment/assignment.h"
#include "host/assignment/formats/source.h"

struct pr_assignment_format {
    const char *name;
    bool (*detect)(const struct pr_assignment_source *source);
    /* Fills `assignment`, which has only its path and default settings. */
    bool (*load)(struct pr_assignment *assignment, const struct pr_assignment_source *source,
                 struct pr_error *err);
};

/* Returns the first format that recognizes `source`, or null if none does. */
const struct pr_assignment_format *
pr_detect_assignment_format(const struct pr_assignment_source *source);

/* Returns a new assignment with its policy. `path` is a directory, a settings file in one, or a
 * single Python test file. */
struct pr_assignment *pr_assignment_load(const char *path,
                                         const struct pr_policy_overrides *overrides,
                                         struct pr_error *err);
/* Like pr_assignment_load, for the service. `settings` replaces the directory's assignment.yaml,
 * and either it or `path` may be null. Unless `is_trusted`, the settings cannot name a file outside
 * the directory. The caller sets the assignment's policy. */
struct pr_assignment *pr_assignment_load_from_request(const char *path, json_t *settings,
                                                      bool is_trusted, struct pr_error *err);
