#include "server/core/callback_sender.h"
#include "unit.h"

static const struct {
    const char *url;
    bool is_allowed;
} url_cases[] = {
    {"https://HOOKS.test:8443/done", true},
    {"http://other.test/", true},
    {"https://other.test/", false},
    {"ftp://hooks.test/", false},
    {"http://hooks.test.unlisted.test/", false},
    {"http://hooks.test@unlisted.test/", false},
    {"hooks.test", false},
};

START_TEST(test_url_must_be_http_on_allowed_host) {
    char *allowed_hosts[] = {"hooks.test", "other.test:80", nullptr};
    struct pr_callback_sender *sender = pr_callback_sender_new(nullptr, nullptr, allowed_hosts);
    ck_assert_int_eq(pr_callback_sender_check_url(sender, url_cases[_i].url, &(struct pr_error){}),
                     url_cases[_i].is_allowed);
    pr_callback_sender_free(sender);
}
END_TEST

PR_TEST_SUITE("server/core/callback_sender") {
    PR_ADD_LOOP_TEST(test_case, test_url_must_be_http_on_allowed_host, url_cases);
}
