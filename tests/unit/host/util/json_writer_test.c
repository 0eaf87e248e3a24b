#include "host/util/json_writer.h"
#include "unit.h"

START_TEST(test_line_is_ascii_and_replaces_invalid_utf8) {
    g_autoptr(GString) out = g_string_new(nullptr);
    pr_json_append_line(out, json_pack("[o]", pr_string_to_json("\xC2\x9B\xFF")));
    ck_assert_str_eq(out->str, "[\"\\u009B\\uFFFD\"]\n");
}
END_TEST

START_TEST(test_span_preserves_nul_bytes) {
    json_auto_t *string = pr_span_to_json((struct pr_span){"a\0b", 3});
    ck_assert_uint_eq(json_string_length(string), 3);
}
END_TEST

START_TEST(test_exact_line_uses_more_digits_only_when_required) {
    g_autoptr(GString) out = g_string_new(nullptr);
    pr_json_append_exact_line(out, json_pack("[f]", 0.1));
    pr_json_append_exact_line(out, json_pack("{s[f]}", "x", 0.30000000000000004));
    ck_assert_str_eq(out->str, "[0.1]\n{\"x\": [0.30000000000000004]}\n");
}
END_TEST

PR_TEST_SUITE("host/util/json_writer") {
    tcase_add_test(test_case, test_line_is_ascii_and_replaces_invalid_utf8);
    tcase_add_test(test_case, test_span_preserves_nul_bytes);
    tcase_add_test(test_case, test_exact_line_uses_more_digits_only_when_required);
}
