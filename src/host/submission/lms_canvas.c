#include "host/submission/lms_canvas.h"

#include <string.h>

#define FILE_PATTERN "(?:(?<attachment>\\d+)_(?<file>.+)|(?<file>(?:text|link)\\.html))$"

static struct pr_lms_pattern anonymous_pattern = {
    .source = "(?<late>LATE_)?(?<name>(?<anonymous>anon))_(?<id>[A-Za-z0-9]{5})_" FILE_PATTERN};
static struct pr_lms_pattern named_pattern = {
    .source = "(?<name>.*?)(?<late>_LATE|_late)?_(?<id>\\d+)_" FILE_PATTERN};

bool pr_canvas_parse_file_name(const char *file_name, struct pr_lms_file_name *parsed) {
    return pr_lms_match_file_name(&anonymous_pattern, file_name, parsed) ||
           pr_lms_match_file_name(&named_pattern, file_name, parsed);
}

/* Ordinary names such as hw_1_2_ann.py and ann_2024_10_hw.py also match the pattern, and grouping
 * them by ID would merge students. In a real download each student ID has one name and each
 * attachment ID has one file, so a majority of the names must be consistent with that. */
bool pr_canvas_detect_download(const GPtrArray *file_names) {
    g_autoptr(GHashTable) names_by_id =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) attachments =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    size_t consistent_count = 0;
    for (size_t i = 0; i < file_names->len; i++) {
        cleanup_lms_file_name struct pr_lms_file_name parsed = {};
        if (!pr_canvas_parse_file_name(file_names->pdata[i], &parsed))
            continue;
        const char *previous_name = g_hash_table_lookup(names_by_id, parsed.student_id);
        bool has_same_name = !previous_name || strcmp(previous_name, parsed.student_name) == 0;
        g_hash_table_insert(names_by_id, g_strdup(parsed.student_id),
                            g_strdup(parsed.student_name));
        bool is_new_attachment = g_hash_table_add(
            attachments, g_strconcat(parsed.student_id, "_", parsed.attachment_id, nullptr));
        consistent_count += has_same_name && is_new_attachment;
    }
    return 2 * consistent_count > file_names->len;
}
