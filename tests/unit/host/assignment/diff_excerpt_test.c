#include "host/assignment/diff_excerpt.h"
#include "unit.h"

#include <glib.h>

START_TEST(test_common_prefix_ends_at_character_boundary) {
    ck_assert_uint_eq(
        pr_get_common_prefix_size(pr_span_from_string("aé"), pr_span_from_string("aè")), 1);
}
END_TEST

START_TEST(test_excerpt_of_long_line_surrounds_offset) {
    g_autofree char *line = g_strnfill(300, 'a');
    line[150] = '\0';
    g_autofree char *excerpt = pr_make_line_excerpt((struct pr_span){line, 300}, 150);
    ck_assert(g_str_has_prefix(excerpt, "...") && g_str_has_suffix(excerpt, "..."));
    ck_assert_ptr_nonnull(strstr(excerpt, "a\\0a"));
    ck_assert_uint_lt(strlen(excerpt), 100);
}
END_TEST

PR_TEST_SUITE("host/assignment/diff_excerpt") {
    tcase_add_test(test_case, test_common_prefix_ends_at_character_boundary);
    tcase_add_test(test_case, test_excerpt_of_long_line_surrounds_offset);
}
