/* lms_moodle.h: parses the file and directory names in a Moodle download, such as
 * "Jane Smith_1234_assignsubmission_file_evens.py". lms.h documents both functions. */
#pragma once

#include "host/submission/lms_file_name.h"

/* Every per-student name in a Moodle download contains this string. */
#define PR_MOODLE_NAME_INFIX "_assignsubmission_"

bool pr_moodle_detect_download(const GPtrArray *file_names);
bool pr_moodle_parse_file_name(const char *file_name, struct pr_lms_file_name *parsed);
