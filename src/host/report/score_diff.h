/* score_diff.h: compares the scores of a class with those in an earlier results.jsonl. */
#pragma once

#include "host/report/class_statistics.h"

/* Returns a new table from student key to struct pr_student_score, or null on failure. */
GHashTable *pr_read_previous_scores(const char *path, struct pr_error *err);
/* Appends a line for each student whose score differs from `previous_scores`. Removes the current
 * students from `previous_scores`. */
void pr_format_score_diff(GString *out, GHashTable *previous_scores,
                          const struct pr_class_statistics *statistics);
