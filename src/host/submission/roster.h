/* roster.h: groups the entries of a directory or zip of submissions by student. Reads only file
 * names, not contents. */
#pragma once

#include "host/submission/lms.h"
#include "host/submission/submission.h"

struct pr_student {
    struct pr_author author;
    GPtrArray *entries; /* of struct pr_file_entry */
};

struct pr_roster {
    enum pr_lms_id lms;  /* the LMS that can import grades by the students' IDs */
    GPtrArray *students; /* of struct pr_student, in the natural order of their file names */
};

/* Fills `roster` from the directory or zip at `path`. `excluded_directories` is a null-terminated
 * list of directories that are not submissions. The caller clears `roster`, also after a failure.
 */
[[nodiscard]] bool pr_roster_load(struct pr_roster *roster, const char *path,
                                  const char *const *excluded_directories, struct pr_error *err);
void pr_roster_clear(struct pr_roster *roster);

#define cleanup_roster [[gnu::cleanup(pr_roster_clear)]]

static inline struct pr_student *pr_roster_get_student(const struct pr_roster *roster,
                                                       size_t index) {
    return roster->students->pdata[index];
}
