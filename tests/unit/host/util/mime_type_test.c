#include "host/util/mime_type.h"
#include "unit.h"

static const struct {
    const char *file_name, *expected;
} mime_cases[] = {
    {"plot.PNG", "image/png"},
    {"a.b/photo.jpeg", "image/jpeg"},
    {"data.tar.gz", "application/gzip"},
    {"png", PR_DEFAULT_MIME_TYPE},
    {"plot.", PR_DEFAULT_MIME_TYPE},
    {"plot.pn", PR_DEFAULT_MIME_TYPE},
    {"photo.jpg jpeg", PR_DEFAULT_MIME_TYPE},
};

START_TEST(test_mime_type_matches_complete_last_extension) {
    ck_assert_str_eq(pr_get_mime_type(mime_cases[_i].file_name), mime_cases[_i].expected);
}
END_TEST

START_TEST(test_raster_images_exclude_svg) {
    ck_assert(pr_mime_type_is_raster_image("image/png"));
    ck_assert(!pr_mime_type_is_raster_image("image/svg+xml"));
}
END_TEST

PR_TEST_SUITE("host/util/mime_type") {
    PR_ADD_LOOP_TEST(test_case, test_mime_type_matches_complete_last_extension, mime_cases);
    tcase_add_test(test_case, test_raster_images_exclude_svg);
}
