/* lms_file_name.h: the fields that a learning management system (LMS) encodes in the name of a
 * downloaded file, and the regular expression matching that extracts them. */
#pragma once

#include <glib.h>

/* After a successful match every string is allocated, and is "" if the name lacks that field. */
struct pr_lms_file_name {
    char *student_name, *student_id;
    char *attachment_id; /* the number that Canvas assigns to each file */
    char *original_name; /* the student's name for the file; "" for a directory */
    bool is_late, is_anonymous;
};

/* A regular expression whose named groups are `name`, `id`, `attachment`, `file`, `late` and
 * `anonymous`, all optional. */
struct pr_lms_pattern {
    const char *source;
    GRegex *regex; /* compiled on first use */
};

/* Matches `pattern` at the start of `file_name` and fills `parsed`. Returns false, and leaves
 * `parsed` unchanged, if there is no match. */
bool pr_lms_match_file_name(struct pr_lms_pattern *pattern, const char *file_name,
                            struct pr_lms_file_name *parsed);
/* Frees the strings of `parsed`. */
void pr_lms_file_name_clear(struct pr_lms_file_name *parsed);

#define cleanup_lms_file_name [[gnu::cleanup(pr_lms_file_name_clear)]]
