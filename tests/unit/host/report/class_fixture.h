/* class_fixture.h: a roster, a 10-point assignment called "Evens", and their class statistics. */
#pragma once

#include "host/file_fixtures.h"
#include "host/report/class_statistics.h"

struct class_fixture {
    struct pr_assignment assignment;
    struct pr_roster roster;
    struct pr_class_statistics statistics;
};

/* Creates a submission in the working directory for each of the space-separated `file_names`. */
static inline struct class_fixture *create_class_fixture(const char *file_names) {
    g_auto(GStrv) names = g_strsplit(file_names, " ", -1);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename("class", *name, nullptr);
        create_text_file(path, "");
    }
    struct class_fixture *fixture = g_new0(struct class_fixture, 1);
    fixture->assignment = (struct pr_assignment){.path = "homework",
                                                 .title = "Evens",
                                                 .tests = g_ptr_array_new(),
                                                 .max_score = 10 * (int64_t)PR_POINT};
    ck_assert(
        pr_roster_load(&fixture->roster, "class", (const char *[]){nullptr}, &(struct pr_error){}));
    fixture->statistics = pr_class_statistics_new(&fixture->assignment, &fixture->roster);
    return fixture;
}

static inline void free_class_fixture(struct class_fixture **fixture) {
    pr_class_statistics_clear(&(*fixture)->statistics);
    pr_roster_clear(&(*fixture)->roster);
    g_ptr_array_unref((*fixture)->assignment.tests);
    g_free(*fixture);
}

#define cleanup_class_fixture [[gnu::cleanup(free_class_fixture)]]

static inline void add_score(struct class_fixture *fixture, size_t student_index,
                             enum pr_verdict verdict, int64_t points) {
    struct pr_submission submission = {
        .author = pr_roster_get_student(&fixture->roster, student_index)->author};
    struct pr_grade grade = {
        .submission = &submission, .verdict = verdict, .score = points * PR_POINT};
    pr_class_statistics_add_grade(&fixture->statistics, student_index, &grade);
}
