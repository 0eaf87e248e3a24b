#include "host/submission/lms.h"

#include "common/base/cleanup.h"
#include "host/submission/lms_canvas.h"
#include "host/submission/lms_moodle.h"

/* Detection tries the formats in this order, from the most specific pattern to the least. */
static const struct download_format {
    enum pr_lms_id id;
    const char *name;
    bool (*detect)(const GPtrArray *file_names);
    bool (*parse_file_name)(const char *file_name, struct pr_lms_file_name *parsed);
} formats[] = {
    {.id = PR_LMS_MOODLE,
     .name = "Moodle",
     .detect = pr_moodle_detect_download,
     .parse_file_name = pr_moodle_parse_file_name},
    {.id = PR_LMS_CANVAS,
     .name = "Canvas",
     .detect = pr_canvas_detect_download,
     .parse_file_name = pr_canvas_parse_file_name},
};

static const struct download_format *find_format(enum pr_lms_id lms) {
    PR_FOR_EACH(format, formats) {
        if (format->id == lms)
            return format;
    }
    return nullptr;
}

enum pr_lms_id pr_lms_detect_download(const GPtrArray *file_names) {
    PR_FOR_EACH(format, formats) {
        if (format->detect(file_names))
            return format->id;
    }
    return PR_LMS_NONE;
}

bool pr_lms_parse_file_name(enum pr_lms_id lms, const char *file_name,
                            struct pr_lms_file_name *parsed) {
    const struct download_format *format = find_format(lms);
    return format && format->parse_file_name(file_name, parsed);
}

const char *pr_lms_get_name(enum pr_lms_id lms) {
    const struct download_format *format = find_format(lms);
    return format ? format->name : nullptr;
}
