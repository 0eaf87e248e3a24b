#include "host/file_fixtures.h"
#include "server/core/snapshot_cache.h"
#include "unit.h"

static char *copy_bundle_id(struct pr_snapshot_cache *cache, int64_t now_us) {
    const struct pr_assignment_snapshot *snapshot =
        pr_snapshot_cache_get_snapshot(cache, "task", now_us, &(struct pr_error){});
    ck_assert_ptr_nonnull(snapshot);
    return g_strdup(snapshot->bundle_id);
}

START_TEST(test_edit_is_detected_after_one_second) {
    struct pr_snapshot_cache *cache = pr_snapshot_cache_new();
    create_text_file("task/1.in", "a");
    g_autofree char *original_id = copy_bundle_id(cache, 0);
    create_text_file("task/1.in", "ab");
    g_autofree char *cached_id = copy_bundle_id(cache, 999'999);
    g_autofree char *refreshed_id = copy_bundle_id(cache, 1'000'000);
    ck_assert_str_eq(cached_id, original_id);
    ck_assert_str_ne(refreshed_id, original_id);
    pr_snapshot_cache_free(cache);
}
END_TEST

START_TEST(test_missing_path_returns_error) {
    struct pr_snapshot_cache *cache = pr_snapshot_cache_new();
    struct pr_error err;
    ck_assert_ptr_null(pr_snapshot_cache_get_snapshot(cache, "missing", 0, &err));
    assert_input_error(&err, "missing");
    pr_snapshot_cache_free(cache);
}
END_TEST

PR_TEST_SUITE("server/core/snapshot_cache") {
    use_temporary_directory(test_case);
    tcase_add_test(test_case, test_edit_is_detected_after_one_second);
    tcase_add_test(test_case, test_missing_path_returns_error);
}
