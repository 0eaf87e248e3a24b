#include "host/supervisor/ports.h"
#include "unit.h"

static const char *const invalid_options[] = {"",        "80",     "65536",
                                              "8000:80", "a:8000", "1:2000:3000"};

START_TEST(test_parse_option_accepts_port_with_optional_host_port) {
    struct pr_port port;
    ck_assert(pr_port_parse_option("8501", &port, &(struct pr_error){}));
    ck_assert(port.host_port == 8501 && port.sandbox_port == 8501);
    ck_assert(pr_port_parse_option("0:1024", &port, &(struct pr_error){}));
    ck_assert(port.host_port == 0 && port.sandbox_port == 1024);
}

START_TEST(test_parse_option_rejects_invalid_port) {
    struct pr_port port;
    struct pr_error err;
    ck_assert(!pr_port_parse_option(invalid_options[_i], &port, &err));
    ck_assert_int_eq(err.kind, PR_BAD_INPUT);
}

PR_TEST_SUITE("host/supervisor/ports") {
    tcase_add_test(test_case, test_parse_option_accepts_port_with_optional_host_port);
    PR_ADD_LOOP_TEST(test_case, test_parse_option_rejects_invalid_port, invalid_options);
}
