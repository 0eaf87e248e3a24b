#include "common/ipc/file_list.h"
#include "host/file_fixtures.h"
#include "server/core/bundle.h"
#include "unit.h"

static void assert_file_contents(const char *directory, const char *name, const char *expected) {
    g_autofree char *path = g_build_filename(directory, name, nullptr);
    g_autofree char *contents = nullptr;
    g_file_get_contents(path, &contents, nullptr, nullptr);
    ck_assert_pstr_eq(contents, expected);
}

/* Packs `path`, unpacks the bundle, and returns the new directory. */
static char *copy_through_bundle(const char *path) {
    struct pr_error err;
    g_autoptr(GBytes) bundle = pr_bundle_pack_path(path, &err);
    ck_assert_msg(bundle, "%s", err.message);
    char *directory = pr_bundle_unpack_files(
        (struct pr_span){g_bytes_get_data(bundle, nullptr), g_bytes_get_size(bundle)}, &err);
    ck_assert_msg(directory, "%s", err.message);
    return directory;
}

START_TEST(test_directory_round_trip_omits_hidden_files_except_time_limit) {
    create_text_file("task/data/1.in", "input");
    create_text_file("task/.timelimit", "2");
    create_text_file("task/.secret", "hidden");
    g_autofree char *directory = copy_through_bundle("task");
    assert_file_contents(directory, "data/1.in", "input");
    assert_file_contents(directory, ".timelimit", "2");
    assert_file_contents(directory, ".secret", nullptr);
    pr_directory_remove_tree(directory);
}
END_TEST

START_TEST(test_single_file_bundle_omits_sibling_files) {
    create_text_file("task/test_a.py", "a");
    create_text_file("task/test_b.py", "b");
    g_autofree char *directory = copy_through_bundle("task/test_a.py");
    assert_file_contents(directory, "test_a.py", "a");
    assert_file_contents(directory, "test_b.py", nullptr);
    pr_directory_remove_tree(directory);
}
END_TEST

static const struct {
    const char *names[2], *expected_error;
} invalid_bundles[] = {
    {{"a", "a/b"}, "conflicts with another file"},
    {{"a/b", "a"}, "conflicts with another file"},
    {{"a/b", "a/../c"}, "invalid file name"},
};

START_TEST(test_unpack_rejects_invalid_paths) {
    cleanup_buffer struct pr_buffer bundle = {};
    PR_FOR_EACH(name, invalid_bundles[_i].names) {
        pr_input_file_encode(
            &bundle, (struct pr_input_file){.name = *name, .bytes = pr_span_from_string("x")});
    }
    struct pr_error err;
    ck_assert_ptr_null(pr_bundle_unpack_files(pr_buffer_get_span(&bundle), &err));
    assert_input_error(&err, invalid_bundles[_i].expected_error);
}
END_TEST

START_TEST(test_fingerprint_changes_only_after_edit) {
    create_text_file("task/data/1.in", "a");
    g_autofree char *original = pr_bundle_compute_fingerprint("task");
    g_autofree char *unchanged = pr_bundle_compute_fingerprint("task");
    create_text_file("task/data/1.in", "ab");
    g_autofree char *edited = pr_bundle_compute_fingerprint("task");
    ck_assert_str_eq(original, unchanged);
    ck_assert_str_ne(original, edited);
}
END_TEST

PR_TEST_SUITE("server/core/bundle") {
    use_temporary_directory(test_case);
    tcase_add_test(test_case, test_directory_round_trip_omits_hidden_files_except_time_limit);
    tcase_add_test(test_case, test_single_file_bundle_omits_sibling_files);
    PR_ADD_LOOP_TEST(test_case, test_unpack_rejects_invalid_paths, invalid_bundles);
    tcase_add_test(test_case, test_fingerprint_changes_only_after_edit);
}
