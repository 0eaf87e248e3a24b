#include "host/file_fixtures.h"
#include "host/policy/datasets.h"
#include "unit.h"

static bool add_dataset(struct pr_policy *policy, const char *option, struct pr_error *err) {
    create_text_file("data/train.csv", "x\n");
    return pr_policy_add_dataset(policy, option, err);
}

START_TEST(test_dataset_name_defaults_to_base_name) {
    cleanup_policy struct pr_policy *policy = pr_policy_new("test");
    ck_assert(add_dataset(policy, "data/train.csv", &(struct pr_error){}));
    ck_assert(add_dataset(policy, "data:inputs", &(struct pr_error){}));
    ck_assert_str_eq(policy->dataset_names->pdata[0], "train.csv");
    ck_assert_str_eq(policy->dataset_names->pdata[1], "inputs");
}
END_TEST

START_TEST(test_dataset_name_must_be_unique_file_name) {
    struct pr_error err = {};
    cleanup_policy struct pr_policy *policy = pr_policy_new("test");
    ck_assert(!add_dataset(policy, "data:../inputs", &err));
    assert_input_error(&err, "'../inputs' is not a valid file name");
    ck_assert(add_dataset(policy, "data", &err));
    ck_assert(!add_dataset(policy, "data", &err));
    assert_input_error(&err, "duplicate dataset name 'data'");
}
END_TEST

PR_TEST_SUITE("host/policy/datasets") {
    use_temporary_directory(test_case);
    tcase_add_test(test_case, test_dataset_name_defaults_to_base_name);
    tcase_add_test(test_case, test_dataset_name_must_be_unique_file_name);
}
