#include "common/base/buffer.h"
#include "unit.h"

#include <stdint.h>

START_TEST(test_buffer_append_preserves_contents_across_reallocation) {
    cleanup_buffer struct pr_buffer buffer = {};
    for (int i = 0; i < 1000; i++)
        pr_buffer_append(&buffer, "abc", 3);
    ck_assert(!buffer.failed);
    ck_assert_uint_eq(buffer.size, 3000);
    ck_assert_mem_eq(buffer.data, "abcabc", 6);
    pr_buffer_remove_prefix(&buffer, 2998);
    ck_assert_uint_eq(buffer.size, 2);
    ck_assert_mem_eq(buffer.data, "bc", 2);
}
END_TEST

START_TEST(test_buffer_ignores_appends_after_size_overflow) {
    cleanup_buffer struct pr_buffer buffer = {};
    pr_buffer_append(&buffer, "a", 1);
    ck_assert_ptr_null(pr_buffer_reserve(&buffer, SIZE_MAX));
    pr_buffer_append(&buffer, "b", 1);
    ck_assert(buffer.failed);
    ck_assert_uint_eq(buffer.size, 1);
}
END_TEST

PR_TEST_SUITE("common/base/buffer") {
    tcase_add_test(test_case, test_buffer_append_preserves_contents_across_reallocation);
    tcase_add_test(test_case, test_buffer_ignores_appends_after_size_overflow);
}
