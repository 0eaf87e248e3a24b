#include "host/submission/lms.h"
#include "unit.h"

static const struct {
    enum pr_lms_id lms;
    const char *file_name, *student_name, *student_id, *original_name;
    bool is_late, is_anonymous;
} name_cases[] = {
    {.lms = PR_LMS_CANVAS,
     .file_name = "smithjane_12_345_hw_1.py",
     .student_name = "smithjane",
     .student_id = "12",
     .original_name = "hw_1.py"},
    {.lms = PR_LMS_CANVAS,
     .file_name = "smithjane_LATE_12_text.html",
     .student_name = "smithjane",
     .student_id = "12",
     .original_name = "text.html",
     .is_late = true},
    {.lms = PR_LMS_CANVAS,
     .file_name = "LATE_anon_aB3dE_345_hw.py",
     .student_name = "anon",
     .student_id = "aB3dE",
     .original_name = "hw.py",
     .is_late = true,
     .is_anonymous = true},
    {.lms = PR_LMS_MOODLE,
     .file_name = "Zoë Ash_7_assignsubmission_file_hw.py",
     .student_name = "Zoë Ash",
     .student_id = "7",
     .original_name = "hw.py"},
    {.lms = PR_LMS_MOODLE,
     .file_name = "Ash_7_assignsubmission_file",
     .student_name = "Ash",
     .student_id = "7",
     .original_name = ""},
};

START_TEST(test_parse_file_name_extracts_student_fields) {
    auto expected = &name_cases[_i];
    cleanup_lms_file_name struct pr_lms_file_name parsed = {};
    ck_assert(pr_lms_parse_file_name(expected->lms, expected->file_name, &parsed));
    ck_assert_str_eq(parsed.student_name, expected->student_name);
    ck_assert_str_eq(parsed.student_id, expected->student_id);
    ck_assert_str_eq(parsed.original_name, expected->original_name);
    ck_assert_int_eq(parsed.is_late, expected->is_late);
    ck_assert_int_eq(parsed.is_anonymous, expected->is_anonymous);
}
END_TEST

START_TEST(test_parse_file_name_rejects_other_formats) {
    struct pr_lms_file_name parsed = {};
    ck_assert(!pr_lms_parse_file_name(PR_LMS_CANVAS, "ash_hw.py", &parsed));
    ck_assert(!pr_lms_parse_file_name(PR_LMS_MOODLE, "ash_1_2_hw.py", &parsed));
    ck_assert(!pr_lms_parse_file_name(PR_LMS_NONE, "ash_1_2_hw.py", &parsed));
    ck_assert_ptr_null(parsed.student_id);
}
END_TEST

static const struct {
    const char *file_names; /* separated by spaces */
    enum pr_lms_id expected;
} download_cases[] = {
    {"ash_1_10_a.py ash_1_11_b.py notes.txt", PR_LMS_CANVAS},
    {"ash_1_10_a.py elm_2_11_a.py Oak_3_assignsubmission_file", PR_LMS_MOODLE},
    {"ash_1_10_a.py elm.py", PR_LMS_NONE},
    {"hw_1_2_ash.py hw_1_2_elm.py", PR_LMS_NONE},
    {"ash_2024_10_hw.py elm_2024_11_hw.py", PR_LMS_NONE},
    {"", PR_LMS_NONE},
};

START_TEST(test_detect_download_requires_consistent_names) {
    g_auto(GStrv) names = g_strsplit(download_cases[_i].file_names, " ", -1);
    g_autoptr(GPtrArray) file_names = g_ptr_array_new();
    for (char **name = names; *name; name++)
        g_ptr_array_add(file_names, *name);
    ck_assert_int_eq(pr_lms_detect_download(file_names), download_cases[_i].expected);
}
END_TEST

PR_TEST_SUITE("host/submission/lms") {
    PR_ADD_LOOP_TEST(test_case, test_parse_file_name_extracts_student_fields, name_cases);
    tcase_add_test(test_case, test_parse_file_name_rejects_other_formats);
    PR_ADD_LOOP_TEST(test_case, test_detect_download_requires_consistent_names, download_cases);
}
