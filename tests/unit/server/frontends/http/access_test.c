#include "host/file_fixtures.h"
#include "server/frontends/http/access.h"
#include "unit.h"

static struct pr_access *create_access(const char *token_file_contents, struct pr_error *err) {
    create_text_file("tokens", token_file_contents);
    return pr_access_new("tokens", err);
}

START_TEST(test_only_listed_tokens_are_accepted) {
    cleanup_access struct pr_access *access = create_access("\xef\xbb\xbf"
                                                            "first\r\n# comment\n\n  second  \n",
                                                            &(struct pr_error){});
    ck_assert(pr_access_is_token_accepted(access, "first"));
    ck_assert(pr_access_is_token_accepted(access, "second"));
    ck_assert(!pr_access_is_token_accepted(access, "# comment"));
    ck_assert(!pr_access_is_token_accepted(access, "firs"));
    ck_assert(!pr_access_is_token_accepted(access, ""));
    ck_assert(!pr_access_is_token_accepted(access, nullptr));
}
END_TEST

START_TEST(test_token_file_without_tokens_is_rejected) {
    struct pr_error err;
    ck_assert_ptr_null(create_access("# comment\n", &err));
    assert_input_error(&err, "contains no token");
}
END_TEST

START_TEST(test_server_without_token_file_requires_no_token) {
    cleanup_access struct pr_access *access = pr_access_new(nullptr, &(struct pr_error){});
    ck_assert(!pr_access_is_token_required(access));
    ck_assert(pr_access_is_token_accepted(access, nullptr));
}
END_TEST

static const struct {
    const char *host, *origin;
    bool is_allowed_without_token, is_allowed_with_token;
} origin_cases[] = {
    {.is_allowed_without_token = true, .is_allowed_with_token = true},
    {.host = "LOCALHOST:2358", .is_allowed_without_token = true, .is_allowed_with_token = true},
    {.host = "[::1]:2358", .is_allowed_without_token = true, .is_allowed_with_token = true},
    {.host = "127.0.0.1:2358",
     .origin = "http://127.0.0.1:2358",
     .is_allowed_without_token = true,
     .is_allowed_with_token = true},
    {.host = "grader.test", .is_allowed_with_token = true},
    {.host = "127.0.0.1.grader.test", .is_allowed_with_token = true},
    {.host = "grader.test", .origin = "https://grader.test", .is_allowed_with_token = true},
    {.host = "localhost:2358", .origin = "http://localhost:8000"},
    {.host = "localhost", .origin = "null"},
    {.origin = "http://localhost"},
};

START_TEST(test_origin_check_rejects_cross_origin_and_unknown_host) {
    auto row = &origin_cases[_i];
    cleanup_access struct pr_access *without_token = pr_access_new(nullptr, &(struct pr_error){});
    cleanup_access struct pr_access *with_token = create_access("token", &(struct pr_error){});
    ck_assert_int_eq(!pr_access_find_origin_error(without_token, row->host, row->origin),
                     row->is_allowed_without_token);
    ck_assert_int_eq(!pr_access_find_origin_error(with_token, row->host, row->origin),
                     row->is_allowed_with_token);
}
END_TEST

PR_TEST_SUITE("server/frontends/http/access") {
    use_temporary_directory(test_case);
    tcase_add_test(test_case, test_only_listed_tokens_are_accepted);
    tcase_add_test(test_case, test_token_file_without_tokens_is_rejected);
    tcase_add_test(test_case, test_server_without_token_file_requires_no_token);
    PR_ADD_LOOP_TEST(test_case, test_origin_check_rejects_cross_origin_and_unknown_host,
                     origin_cases);
}
