#include "host/submission/lms_file_name.h"

#include <string.h>

/* Returns a newly allocated copy of the named `group`, which is empty if the group is absent. */
static char *fetch_group(const GMatchInfo *match, const char *group) {
    char *text = g_match_info_fetch_named(match, group);
    return text ? text : g_strdup("");
}

static bool has_group(const GMatchInfo *match, const char *group) {
    g_autofree char *text = fetch_group(match, group);
    return *text;
}

bool pr_lms_match_file_name(struct pr_lms_pattern *pattern, const char *file_name,
                            struct pr_lms_file_name *parsed) {
    /* Every LMS separates the fields with underscores, so most other names need no regex. */
    if (!strchr(file_name, '_'))
        return false;
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the enum is a set of flags
    constexpr GRegexCompileFlags FLAGS = G_REGEX_ANCHORED | G_REGEX_RAW | G_REGEX_DUPNAMES;
    if (!pattern->regex)
        pattern->regex = g_regex_new(pattern->source, FLAGS, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    if (!g_regex_match(pattern->regex, file_name, 0, &match))
        return false;
    *parsed = (struct pr_lms_file_name){.student_name = fetch_group(match, "name"),
                                        .student_id = fetch_group(match, "id"),
                                        .attachment_id = fetch_group(match, "attachment"),
                                        .original_name = fetch_group(match, "file"),
                                        .is_late = has_group(match, "late"),
                                        .is_anonymous = has_group(match, "anonymous")};
    return true;
}

void pr_lms_file_name_clear(struct pr_lms_file_name *parsed) {
    g_free(parsed->student_name);
    g_free(parsed->student_id);
    g_free(parsed->attachment_id);
    g_free(parsed->original_name);
}
