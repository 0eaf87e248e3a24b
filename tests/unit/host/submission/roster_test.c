#include "host/file_fixtures.h"
#include "host/submission/roster.h"
#include "unit.h"

static const char *const no_exclusions[] = {nullptr};

START_TEST(test_canvas_files_are_grouped_by_student_id) {
    create_zip_file("class.zip", (const char *[]){"hw/ash_1_10_a.py", "", "hw/ash_LATE_1_11_b.py",
                                                  "", "hw/elm_2_12_a.py", "", nullptr});
    cleanup_roster struct pr_roster roster = {};
    ck_assert(pr_roster_load(&roster, "class.zip", no_exclusions, &(struct pr_error){}));
    ck_assert_int_eq(roster.lms, PR_LMS_CANVAS);
    ck_assert_uint_eq(roster.students->len, 2);
    const struct pr_student *student = pr_roster_get_student(&roster, 0);
    ck_assert_str_eq(student->author.key, "ash_1");
    ck_assert(student->author.is_late);
    ck_assert_uint_eq(student->entries->len, 2);
    ck_assert_str_eq(((struct pr_file_entry *)student->entries->pdata[1])->path, "b.py");
}
END_TEST

START_TEST(test_student_keys_are_unique_ignoring_case) {
    create_text_file("class/Ash.py", "");
    create_text_file("class/ash/hw.py", "");
    cleanup_roster struct pr_roster roster = {};
    ck_assert(pr_roster_load(&roster, "class", no_exclusions, &(struct pr_error){}));
    ck_assert_str_eq(pr_roster_get_student(&roster, 0)->author.key, "Ash");
    ck_assert_str_eq(pr_roster_get_student(&roster, 1)->author.key, "ash (2)");
}
END_TEST

START_TEST(test_excluded_directory_is_not_a_submission) {
    struct pr_error err = {};
    create_text_file("class/graded/report.html", "");
    cleanup_roster struct pr_roster roster = {};
    ck_assert(!pr_roster_load(&roster, "class", (const char *[]){"./class/graded", nullptr}, &err));
    assert_input_error(&err, "class: the directory contains no submissions");
}
END_TEST

PR_TEST_SUITE("host/submission/roster") {
    use_temporary_directory(test_case);
    tcase_add_test(test_case, test_canvas_files_are_grouped_by_student_id);
    tcase_add_test(test_case, test_student_keys_are_unique_ignoring_case);
    tcase_add_test(test_case, test_excluded_directory_is_not_a_submission);
}
