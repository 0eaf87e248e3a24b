/* gradebook.h: writes grades.csv in the import format of the class's LMS, either as a new file or
 * by filling in one column of the teacher's existing gradebook. */
#pragma once

#include "host/report/class_statistics.h"

struct pr_gradebook;

/* Returns a gradebook that will be written as a new file. */
struct pr_gradebook *pr_gradebook_new();
/* Loads the Canvas gradebook or Moodle worksheet at `path`. `column_heading` selects the grade
 * column and may be null. Marks the students of `roster` whom the file lists as late. Call this
 * before grading, so that a wrong file fails early. Returns null on failure. */
struct pr_gradebook *pr_gradebook_load(const char *path, const char *column_heading,
                                       const struct pr_assignment *assignment,
                                       struct pr_roster *roster, struct pr_error *err);
/* Frees `gradebook`, which may be null. */
void pr_gradebook_free(struct pr_gradebook *gradebook);

static inline void pr_gradebook_freep(struct pr_gradebook **gradebook) {
    pr_gradebook_free(*gradebook);
}

#define cleanup_gradebook [[gnu::cleanup(pr_gradebook_freep)]]

/* Enters the scores of `statistics` and writes grades.csv in `output_directory`. Appends a line to
 * `warnings` for unmatched students and for scaled grades. Call this at most once. */
[[nodiscard]] bool pr_gradebook_save(struct pr_gradebook *gradebook,
                                     const struct pr_class_statistics *statistics,
                                     const char *output_directory, GString *warnings,
                                     struct pr_error *err);
