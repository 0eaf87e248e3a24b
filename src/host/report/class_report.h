/* class_report.h: writes a class's report.html and the pages in feedback/. Each student's details
 * are written as soon as they are graded, so memory holds only one table row per student. */
#pragma once

#include "host/report/class_statistics.h"

struct pr_class_report;

/* Starts the report in `output_directory`. Borrows `statistics`. Returns null on failure. */
struct pr_class_report *pr_class_report_open(const char *output_directory,
                                             const struct pr_class_statistics *statistics,
                                             struct pr_error *err);
/* Adds `grade` to the report and writes the student's feedback page. */
[[nodiscard]] bool pr_class_report_add_grade(struct pr_class_report *report, size_t student_index,
                                             const struct pr_grade *grade, struct pr_error *err);
/* Writes the summary and commits report.html. Every grade must have been added to `report` and to
 * its statistics. */
[[nodiscard]] bool pr_class_report_finish(struct pr_class_report *report, struct pr_error *err);
/* Frees `report`, which may be null. */
void pr_class_report_free(struct pr_class_report *report);
