#include "common/ipc/file_list.h"
#include "host/file_fixtures.h"
#include "host/submission/submission.h"
#include "unit.h"

static struct pr_submission *load_submission(const char *path) {
    struct pr_submission *submission = pr_submission_load_path(
        path, &(struct pr_file_selector){.module_name = "evens"}, &(struct pr_error){});
    ck_assert_ptr_nonnull(submission);
    return submission;
}

START_TEST(test_extra_files_are_transitively_referenced_files) {
    create_text_file("ash/src/evens.py", "import helper");
    create_text_file("ash/src/helper.py", "open('data/words.txt')");
    create_text_file("ash/src/data/words.txt", "");
    create_text_file("ash/src/unused.py", "");
    create_text_file("ash/words.txt", "");
    cleanup_submission struct pr_submission *submission = load_submission("ash");
    ck_assert_str_eq(submission->main_file_path, "src/evens.py");
    g_autoptr(GString) names = g_string_new(nullptr);
    struct pr_input_file file;
    PR_FOR_EACH_INPUT_FILE(file, pr_buffer_get_span(&submission->extra_files)) {
        g_string_append_printf(names, "%s;", file.name);
    }
    ck_assert_str_eq(names->str, "helper.py;data/words.txt;");
}
END_TEST

START_TEST(test_virtual_environment_is_ignored) {
    create_zip_file("ash.zip", (const char *[]){"venv/evens.py", "x", "hw.py", "y", nullptr});
    cleanup_submission struct pr_submission *submission = load_submission("ash.zip");
    ck_assert_str_eq(submission->source->str, "y");
}
END_TEST

START_TEST(test_symbolic_link_is_not_followed) {
    create_text_file("solution.py", "x");
    create_text_file("ash/notes.txt", "");
    ck_assert_int_eq(symlink("../solution.py", "ash/evens.py"), 0);
    cleanup_submission struct pr_submission *submission = load_submission("ash");
    assert_input_error(submission->load_error, "ash/evens.py: the file is a symbolic link");
}
END_TEST

START_TEST(test_unsafe_zip_path_is_load_error) {
    create_zip_file("ash.zip", (const char *[]){"evens.py", "", "../venv/a.py", "", nullptr});
    cleanup_submission struct pr_submission *submission = load_submission("ash.zip");
    assert_input_error(submission->load_error, "a path outside the archive: ../venv/a.py");
}
END_TEST

START_TEST(test_directory_depth_is_limited) {
    create_text_file("ash/2/3/4/5/6/7/8/9/10/11/12/13/14/15/16/evens.py", "");
    cleanup_submission struct pr_submission *at_limit = load_submission("ash");
    ck_assert_ptr_null(at_limit->load_error);
    create_text_file("ash/2/3/4/5/6/7/8/9/10/11/12/13/14/15/16/17/notes.txt", "");
    cleanup_submission struct pr_submission *over_limit = load_submission("ash");
    assert_input_error(over_limit->load_error, "directories are nested more than 16 deep");
}
END_TEST

PR_TEST_SUITE("host/submission/submission") {
    use_temporary_directory(test_case);
    tcase_add_test(test_case, test_extra_files_are_transitively_referenced_files);
    tcase_add_test(test_case, test_virtual_environment_is_ignored);
    tcase_add_test(test_case, test_symbolic_link_is_not_followed);
    tcase_add_test(test_case, test_unsafe_zip_path_is_load_error);
    tcase_add_test(test_case, test_directory_depth_is_limited);
}
