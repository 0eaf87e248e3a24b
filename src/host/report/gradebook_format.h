/* gradebook_format.h: the interface that each gradebook format implements, and the helpers that the
 * formats share. Row 0 of a `csv` is its header unless a function takes a row. */
#pragma once

#include "common/model/verdict.h"
#include "host/assignment/assignment.h"
#include "host/submission/submission.h"
#include "host/util/csv.h"

/* One student's result, for a new gradebook. */
struct pr_gradebook_record {
    const struct pr_author *author;
    enum pr_verdict verdict;
    const char *score, *max_score; /* `score` is "" after an internal error */
};

/* The locations of the grade data in a teacher's existing gradebook. */
struct pr_gradebook_layout {
    size_t grade_column;       /* PR_CSV_NO_COLUMN if it is unknown */
    size_t first_grade_column; /* the first column that an error message may suggest */
    const char *max_grade;     /* the cell with the column's maximum grade; may be null */
};

struct pr_gradebook_format {
    /* These two write a new gradebook. `add_record` returns false, and adds no row, if the LMS
     * could not identify the student. */
    void (*add_header)(struct pr_csv *csv, const char *title, const char *max_score);
    bool (*add_record)(struct pr_csv *csv, const struct pr_gradebook_record *record);

    /* The remaining members read an existing gradebook, and are null if the format has none. */

    /* Returns whether `row` is a header in this format. */
    bool (*detect)(const struct pr_csv *csv, size_t row);
    /* Completes `layout`. Sets its `grade_column` only if `may_select_column`, which is
     * false when the user named a column. */
    void (*load)(const struct pr_csv *csv, const struct pr_assignment *assignment,
                 bool may_select_column, struct pr_gradebook_layout *layout);
    /* The heading of the column of student IDs. Column 0 is used if there is no such heading. */
    const char *id_heading;
    /* Returns the student ID within `cell`, or null if there is none. If this member is null, the
     * ID is the whole cell. */
    const char *(*parse_id)(const char *cell);
    /* The heading of a column whose cell contains the word "late" for late work. May be null. */
    const char *status_heading;
};

/* Returns the column called `heading`, or else the only column whose heading matches without a
 * Canvas ID suffix such as " (123)". Ignores letter case. Returns PR_CSV_NO_COLUMN otherwise. */
size_t pr_gradebook_find_column(const struct pr_csv *csv, const char *heading);
/* Parses `cell`, which has a decimal point or a decimal comma, into millionths of a point. */
[[nodiscard]] bool pr_gradebook_parse_points(const char *cell, int64_t *millionths);
