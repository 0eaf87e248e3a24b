#include "host/file_fixtures.h"
#include "host/report/class_fixture.h"
#include "host/report/class_statistics.h"
#include "host/report/score_diff.h"
#include "unit.h"

START_TEST(test_averages_exclude_internal_errors) {
    cleanup_class_fixture struct class_fixture *fixture =
        create_class_fixture("a.py b.py c.py d.py e.py");
    add_score(fixture, 0, PR_PASS, 10);
    add_score(fixture, 1, PR_WRONG_ANSWER, 1);
    add_score(fixture, 2, PR_INTERNAL_ERROR, 0);
    add_score(fixture, 3, PR_NO_SUBMISSION, 0);
    add_score(fixture, 4, PR_WRONG_ANSWER, 4);
    struct pr_score_averages averages = pr_class_statistics_compute_averages(&fixture->statistics);
    ck_assert_uint_eq(averages.scored_count, 4);
    ck_assert_double_eq(averages.mean, 3.75);
    ck_assert_double_eq(averages.median, 2.5);
    ck_assert_uint_eq(fixture->statistics.verdict_counts[PR_WRONG_ANSWER], 2);
}
END_TEST

START_TEST(test_summary_omits_mean_without_scores) {
    cleanup_class_fixture struct class_fixture *fixture =
        create_class_fixture("ash_LATE_1_10_a.py");
    add_score(fixture, 0, PR_INTERNAL_ERROR, 0);
    g_autoptr(GString) out = g_string_new(nullptr);
    pr_format_class_summary(out, &fixture->statistics, 1'500'000);
    ck_assert_str_eq(out->str, "1 submission in 1.50 s; 1 late\n       1  internal error\n");
}
END_TEST

START_TEST(test_score_diff_lists_changed_added_and_removed_students) {
    cleanup_class_fixture struct class_fixture *fixture = create_class_fixture("a.py b.py c.py");
    for (size_t i = 0; i < 3; i++)
        add_score(fixture, i, PR_PASS, 10);
    create_text_file("old.jsonl", "{\"student\": \"a\", \"score\": 10}\n{\"student\": \"b\", "
                                  "\"score\": null}\n{\"student\": \"z\", \"score\": 2.5}\n");
    g_autoptr(GHashTable) scores = pr_read_previous_scores("old.jsonl", &(struct pr_error){});
    g_autoptr(GString) out = g_string_new(nullptr);
    pr_format_score_diff(out, scores, &fixture->statistics);
    g_autofree char *expected = g_strdup_printf(
        "3 scores changed:\n  %-32sno score -> 10\n  %-32sabsent -> 10\n  %-32s2.5 -> absent\n",
        "b", "c", "z");
    ck_assert_str_eq(out->str, expected);
}
END_TEST

PR_TEST_SUITE("host/report/class_statistics") {
    use_temporary_directory(test_case);
    tcase_add_test(test_case, test_averages_exclude_internal_errors);
    tcase_add_test(test_case, test_summary_omits_mean_without_scores);
    tcase_add_test(test_case, test_score_diff_lists_changed_added_and_removed_students);
}
