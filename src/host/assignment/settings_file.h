/* settings_file.h: reads assignment.yaml, or the equivalent JSON object of a request. */
#pragma once

#include "host/assignment/assignment.h"

/* Reads settings and inline test cases into `assignment`, from the first of these: `settings` if it
 * is not null; the file at `path` if that is not null; the assignment.yaml or assignment.yml in the
 * assignment's directory, if there is one. */
[[nodiscard]] bool pr_read_assignment_settings(struct pr_assignment *assignment, json_t *settings,
                                               const char *path, struct pr_error *err);
