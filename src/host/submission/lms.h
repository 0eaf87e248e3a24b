/* lms.h: the table of learning management systems (LMS) whose downloads proctor recognizes. To add
 * one, add an ID here, a row in lms.c and a row in host/report/gradebook.c. */
#pragma once

#include "host/submission/lms_file_name.h"

enum pr_lms_id { PR_LMS_NONE, PR_LMS_CANVAS, PR_LMS_MOODLE };

/* Returns the LMS that produced a download whose distinct top-level names are `file_names`, or
 * PR_LMS_NONE. */
enum pr_lms_id pr_lms_detect_download(const GPtrArray *file_names);
/* Fills `parsed` from `file_name`. Returns false, and leaves `parsed` unchanged, if `file_name`
 * does not have the format of `lms`. */
bool pr_lms_parse_file_name(enum pr_lms_id lms, const char *file_name,
                            struct pr_lms_file_name *parsed);
/* Returns the product name of `lms`, or null for PR_LMS_NONE. */
const char *pr_lms_get_name(enum pr_lms_id lms);
