/* failure_groups.h: groups the failures of a class by cause, and counts the students in each. */
#pragma once

#include "host/grading/grade.h"

struct pr_failure_group {
    unsigned id;
    enum pr_verdict verdict;
    char *test_name; /* null if the failure is not specific to one test */
    char *message;
    size_t student_count;
};

/* Returns an empty table that owns its struct pr_failure_group values. */
GHashTable *pr_failure_groups_new();
/* Counts the student of `grade` once in each matching group. Appends a space and the ID of each of
 * those groups to `group_ids`. */
void pr_failure_groups_add_grade(GHashTable *groups, const struct pr_grade *grade,
                                 GString *group_ids);
/* Returns a new array of the borrowed groups, by descending student count. */
GPtrArray *pr_failure_groups_sort_by_count(GHashTable *groups);
