#include "host/report/text_format.h"
#include "unit.h"

static const struct {
    const char *input, *expected;
} escape_cases[] = {
    {"Zoë 日本", "Zoë 日本"}, {"a\tb\r\n", "a\\tb\\r\\n"}, {"\033[2J", "\\x1b[2J"},
    {"\xC2\x9B", "\\x9b"},    {"\xE2\x82", "\\xe2\\x82"},  {"\u202Ex\u202C", "\\u202ex\\u202c"},
};

START_TEST(test_single_line_escapes_controls_and_invalid_utf8) {
    g_autoptr(GString) out = g_string_new(nullptr);
    pr_append_single_line(out, escape_cases[_i].input);
    ck_assert_str_eq(out->str, escape_cases[_i].expected);
}
END_TEST

START_TEST(test_allowed_controls_never_include_nul) {
    g_autoptr(GString) out = g_string_new(nullptr);
    pr_append_escaped_text(out, (struct pr_span){"\n\0\t", 3}, "\n");
    ck_assert_str_eq(out->str, "\n\\x00\\t");
}
END_TEST

START_TEST(test_markup_escapes_tags_and_quotes) {
    g_autoptr(GString) out = g_string_new(nullptr);
    pr_append_escaped_markup(out, pr_span_from_string("</script>&\"\033"), "");
    ck_assert_str_eq(out->str, "&lt;/script&gt;&amp;&quot;\\x1b");
}
END_TEST

START_TEST(test_visible_whitespace_escapes_invisible_characters) {
    g_autoptr(GString) out = g_string_new(nullptr);
    pr_append_with_visible_whitespace(out, pr_span_from_string("x y\u00A0\u200B"), true);
    ck_assert_str_eq(out->str, "x" PR_VISIBLE_SPACE "y\\xa0\\u200b");
}
END_TEST

START_TEST(test_indented_block_is_truncated_after_twenty_lines) {
    g_autofree char *text = g_strnfill(100, '\n');
    g_autoptr(GString) out = g_string_new(nullptr);
    pr_append_indented_block(out, ">", pr_span_from_string(text));
    ck_assert_uint_eq(out->len, 20 * strlen(">\n") + strlen(">...\n"));
    ck_assert(g_str_has_suffix(out->str, ">\n>...\n"));
}
END_TEST

PR_TEST_SUITE("host/report/text_format") {
    PR_ADD_LOOP_TEST(test_case, test_single_line_escapes_controls_and_invalid_utf8, escape_cases);
    tcase_add_test(test_case, test_allowed_controls_never_include_nul);
    tcase_add_test(test_case, test_markup_escapes_tags_and_quotes);
    tcase_add_test(test_case, test_visible_whitespace_escapes_invisible_characters);
    tcase_add_test(test_case, test_indented_block_is_truncated_after_twenty_lines);
}
