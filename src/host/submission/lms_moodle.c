#include "host/submission/lms_moodle.h"

static struct pr_lms_pattern pattern = {.source = "(?<name>.*?)_(?<id>\\d+)" PR_MOODLE_NAME_INFIX
                                                  "[a-z0-9]+(?:_(?<file>.*))?$"};

bool pr_moodle_parse_file_name(const char *file_name, struct pr_lms_file_name *parsed) {
    return pr_lms_match_file_name(&pattern, file_name, parsed);
}

/* The pattern is specific enough that one match identifies the download. */
bool pr_moodle_detect_download(const GPtrArray *file_names) {
    for (size_t i = 0; i < file_names->len; i++) {
        cleanup_lms_file_name struct pr_lms_file_name parsed = {};
        if (pr_moodle_parse_file_name(file_names->pdata[i], &parsed))
            return true;
    }
    return false;
}
