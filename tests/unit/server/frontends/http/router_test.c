#include "server/frontends/http/router.h"
#include "unit.h"

static const struct pr_http_route job_routes[] = {
    {.method = "GET", .pattern = "/jobs/batch"},
    {.method = "GET", .pattern = "/jobs/*"},
    {.method = "DELETE", .pattern = "/jobs/*"},
    {},
};
static const struct pr_http_route file_routes[] = {{.method = "GET", .pattern = "/jobs/*/files/**"},
                                                   {}};
static const struct pr_http_route *const tables[] = {job_routes, file_routes, nullptr};

static const struct {
    const char *path, *expected_pattern;
} path_cases[] = {
    {"/jobs/batch", "/jobs/batch"},
    {"/jobs/1", "/jobs/*"},
    {"/jobs/1/", "/jobs/*"},
    {"/jobs/1/files/a/b", "/jobs/*/files/**"},
    {"/jobs/", nullptr},
    {"/jobs/1/2", nullptr},
    {"/jobs/1/files/", nullptr},
    {"/jobs//files/a", nullptr},
};

START_TEST(test_path_selects_first_matching_route) {
    g_autoptr(GString) allowed_methods = g_string_new(nullptr);
    const struct pr_http_route *route =
        pr_router_find_route(tables, "GET", path_cases[_i].path, allowed_methods);
    ck_assert_pstr_eq(route ? route->pattern : nullptr, path_cases[_i].expected_pattern);
}
END_TEST

START_TEST(test_head_request_matches_get_route) {
    g_autoptr(GString) allowed_methods = g_string_new(nullptr);
    ck_assert_ptr_eq(pr_router_find_route(tables, "HEAD", "/jobs/1", allowed_methods),
                     &job_routes[1]);
}
END_TEST

START_TEST(test_unsupported_method_lists_each_allowed_method_once) {
    g_autoptr(GString) allowed_methods = g_string_new(nullptr);
    ck_assert_ptr_null(pr_router_find_route(tables, "POST", "/jobs/batch", allowed_methods));
    ck_assert_str_eq(allowed_methods->str, "GET, DELETE");
}
END_TEST

PR_TEST_SUITE("server/frontends/http/router") {
    PR_ADD_LOOP_TEST(test_case, test_path_selects_first_matching_route, path_cases);
    tcase_add_test(test_case, test_head_request_matches_get_route);
    tcase_add_test(test_case, test_unsupported_method_lists_each_allowed_method_once);
}
