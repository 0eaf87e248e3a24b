#include "host/assignment/points.h"
#include "unit.h"

static const struct {
    const char *text;
    int64_t expected;
} valid_points[] = {{"0", 0},
                    {"2", 2'000'000},
                    {"0.1", 100'000},
                    {".0000006", 1},
                    {"1000000", 1'000'000 * PR_POINT}};

START_TEST(test_parse_points_converts_to_millionths) {
    int64_t points;
    ck_assert(pr_parse_points(valid_points[_i].text, &points));
    ck_assert_int_eq(points, valid_points[_i].expected);
}
END_TEST

static const char *const invalid_points[] = {"",    ".",     "-1", "1e3",      "0x10",
                                             "nan", "1.2.3", " 1", "1000000.5"};

START_TEST(test_parse_points_rejects_invalid_number) {
    int64_t points = -1;
    ck_assert(!pr_parse_points(invalid_points[_i], &points));
    ck_assert_int_eq(points, 0);
}
END_TEST

PR_TEST_SUITE("host/assignment/points") {
    PR_ADD_LOOP_TEST(test_case, test_parse_points_converts_to_millionths, valid_points);
    PR_ADD_LOOP_TEST(test_case, test_parse_points_rejects_invalid_number, invalid_points);
}
