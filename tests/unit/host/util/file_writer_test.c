#include "host/file_fixtures.h"
#include "host/util/file_writer.h"
#include "unit.h"

static void assert_file_contents(const char *path, const char *expected) {
    g_autofree char *contents = nullptr;
    ck_assert(g_file_get_contents(path, &contents, nullptr, nullptr));
    ck_assert_str_eq(contents, expected);
}

START_TEST(test_atomic_file_replaces_existing_file_only_on_commit) {
    struct pr_error err = {};
    create_text_file("out/results", "old");
    cleanup_atomic_file struct pr_atomic_file *file = pr_atomic_file_open("out", "results", &err);
    ck_assert(pr_atomic_file_write(file, pr_span_from_string("new"), &err));
    assert_file_contents("out/results", "old");
    ck_assert(pr_atomic_file_commit(file, &err));
    assert_file_contents("out/results", "new");
    ck_assert(!g_file_test("out/results.partial", G_FILE_TEST_EXISTS));
}
END_TEST

START_TEST(test_atomic_file_open_fails_if_directory_is_regular_file) {
    struct pr_error err = {};
    create_text_file("out", "");
    ck_assert_ptr_null(pr_atomic_file_open("out", "results", &err));
    assert_input_error(&err, "cannot create results in directory out");
}
END_TEST

PR_TEST_SUITE("host/util/file_writer") {
    use_temporary_directory(test_case);
    tcase_add_test(test_case, test_atomic_file_replaces_existing_file_only_on_commit);
    tcase_add_test(test_case, test_atomic_file_open_fails_if_directory_is_regular_file);
}
