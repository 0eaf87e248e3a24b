#include "host/supervisor/disk_space.h"
#include "unit.h"

constexpr int64_t MB = 1 << 20;

static const struct {
    struct pr_directory_usage available, released;
    bool has_space_error, is_exhausted;
} space_cases[] = {
    {.available = {.bytes = 0, .files = 5000}, .is_exhausted = true},
    {.available = {.bytes = 99 * MB, .files = 0}, .is_exhausted = true},
    {.available = {.bytes = MB, .files = 5000}, .released.bytes = MB, .is_exhausted = true},
    {.available = {.bytes = MB, .files = 5000}, .has_space_error = true, .is_exhausted = true},
    {.available = {.bytes = MB, .files = 5000}},
    {.available = {.bytes = 16 * MB, .files = 5000}, .has_space_error = true},
    {.available = {.bytes = 16 * MB, .files = 5000}, .released.bytes = 16 * MB},
};

START_TEST(test_disk_is_exhausted_only_if_it_lacks_the_quota) {
    struct pr_limits limits = {.disk = 16 * MB, .files = 1000};
    ck_assert_int_eq(pr_is_disk_space_exhausted(space_cases[_i].available, space_cases[_i].released,
                                                &limits, space_cases[_i].has_space_error),
                     space_cases[_i].is_exhausted);
}
END_TEST

PR_TEST_SUITE("host/supervisor/disk_space") {
    PR_ADD_LOOP_TEST(test_case, test_disk_is_exhausted_only_if_it_lacks_the_quota, space_cases);
}
