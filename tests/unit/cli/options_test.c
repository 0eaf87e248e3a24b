#include "cli/options.h"
#include "unit.h"

constexpr unsigned DEFAULT_GROUPS =
    PR_OPTIONS_POLICY | PR_OPTIONS_LIMITS | PR_OPTIONS_JOBS | PR_OPTIONS_VIEW | PR_OPTIONS_PORTS;

/* Parses the space-separated `arguments` for a command with one to three operands. */
static bool parse_arguments(struct pr_cli_options *options, unsigned groups, const char *arguments,
                            struct pr_error *err) {
    const struct pr_command_syntax syntax = {.name = "test",
                                             .operand_usage = "FILE...",
                                             .option_groups = groups,
                                             .min_operand_count = 1,
                                             .max_operand_count = 3};
    g_autofree char *command_line = g_strconcat("test ", arguments, nullptr);
    g_auto(GStrv) argv = g_strsplit(command_line, " ", -1);
    return pr_cli_options_parse_argv(options, &syntax, argv, err);
}

START_TEST(test_options_are_stored_in_their_fields) {
    cleanup_cli_options struct pr_cli_options options = {};
    ck_assert(parse_arguments(
        &options, DEFAULT_GROUPS,
        "--json --policy=strict a.py --time 2s --jobs 3 --view Student --expose 80 --expose 81",
        &(struct pr_error){}));
    ck_assert(options.json);
    ck_assert_str_eq(options.overrides.policy, "strict");
    ck_assert_int_eq(options.overrides.limits.time_ms, 2000);
    ck_assert_int_eq(options.job_count, 3);
    ck_assert_int_eq(options.audience, PR_AUDIENCE_STUDENT);
    ck_assert_int_eq(g_strv_length(options.exposed_ports), 2);
    ck_assert_int_eq(options.operand_count, 1);
}
END_TEST

START_TEST(test_option_values_keep_non_utf8_bytes) {
    cleanup_cli_options struct pr_cli_options options = {};
    ck_assert(
        parse_arguments(&options, DEFAULT_GROUPS, "--policy \xff.yaml \xfe", &(struct pr_error){}));
    ck_assert_str_eq(options.overrides.policy, "\xff.yaml");
    ck_assert_str_eq(options.operands[0], "\xfe");
}
END_TEST

static const struct {
    unsigned groups;
    const char *arguments, *expected_operands;
} operand_cases[] = {
    {.groups = DEFAULT_GROUPS, .arguments = "a -- b", .expected_operands = "a b"},
    {.groups = DEFAULT_GROUPS, .arguments = "a -- --json --", .expected_operands = "a --json --"},
    {.groups = PR_OPTIONS_EXEC, .arguments = "ls --json", .expected_operands = "ls --json"},
    {.groups = PR_OPTIONS_EXEC, .arguments = "--env A -- ls -l", .expected_operands = "ls -l"},
    {.groups = PR_OPTIONS_EXEC, .arguments = "ls -- -l", .expected_operands = "ls -- -l"},
};

START_TEST(test_operands_omit_only_the_option_separator) {
    cleanup_cli_options struct pr_cli_options options = {};
    ck_assert(parse_arguments(&options, operand_cases[_i].groups, operand_cases[_i].arguments,
                              &(struct pr_error){}));
    g_autofree char *operands = g_strjoinv(" ", options.operands);
    ck_assert_str_eq(operands, operand_cases[_i].expected_operands);
    ck_assert(!options.json);
}
END_TEST

static const struct {
    const char *arguments, *expected_message;
} invalid_cases[] = {
    {"a --jobs 0", "--jobs: expected a number"},
    {"a --jobs 129", "--jobs: expected a number"},
    {"a --view parent", "--view: expected teacher or student"},
    {"a --time soon", "--time: "},
    {"a --listen :80", "--listen"},
    {"a --policy", "--policy"},
    {"--json", "usage: proctor test"},
    {"a b c d", "usage: proctor test"},
};

START_TEST(test_invalid_arguments_are_rejected) {
    cleanup_cli_options struct pr_cli_options options = {};
    struct pr_error err;
    ck_assert(!parse_arguments(&options, DEFAULT_GROUPS, invalid_cases[_i].arguments, &err));
    ck_assert_int_eq(err.kind, PR_BAD_INPUT);
    ck_assert_msg(strstr(err.message, invalid_cases[_i].expected_message), "%s", err.message);
}
END_TEST

PR_TEST_SUITE("cli/options") {
    tcase_add_test(test_case, test_options_are_stored_in_their_fields);
    tcase_add_test(test_case, test_option_values_keep_non_utf8_bytes);
    PR_ADD_LOOP_TEST(test_case, test_operands_omit_only_the_option_separator, operand_cases);
    PR_ADD_LOOP_TEST(test_case, test_invalid_arguments_are_rejected, invalid_cases);
}
