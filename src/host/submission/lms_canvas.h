/* lms_canvas.h: parses the file names in a Canvas download, such as
 * "smithjane_LATE_1234_5678_evens.py". lms.h documents both functions. */
#pragma once

#include "host/submission/lms_file_name.h"

bool pr_canvas_detect_download(const GPtrArray *file_names);
bool pr_canvas_parse_file_name(const char *file_name, struct pr_lms_file_name *parsed);
