#include "common/ipc/message_table.h"
#include "common/ipc/sandbox_protocol.h"
#include "common/ipc/session_protocol.h"
#include "unit.h"

static const enum pr_process_role roles[] = {PR_ROLE_SANDBOX, PR_ROLE_TEST_RUNNER, PR_ROLE_COMMAND,
                                             PR_ROLE_SESSION};

/* Asserts that `sender` may send exactly the types in the zero-terminated `expected_types`. */
static void assert_permitted_types(enum pr_process_role sender, enum pr_channel_phase phase,
                                   const uint8_t *expected_types) {
    bool is_expected[UINT8_MAX + 1] = {};
    for (const uint8_t *type = expected_types; *type; type++)
        is_expected[*type] = true;
    for (int type = 0; type <= UINT8_MAX; type++)
        ck_assert_msg(pr_message_is_permitted((uint8_t)type, sender, phase) == is_expected[type],
                      "message type %d should be %s", type,
                      is_expected[type] ? "permitted" : "rejected");
}

START_TEST(test_starting_child_may_send_only_ready_or_setup_error) {
    assert_permitted_types(roles[_i], PR_CHANNEL_STARTING,
                           (uint8_t[]){PR_MSG_READY, PR_MSG_SETUP_ERROR, 0});
}
END_TEST

START_TEST(test_confined_child_may_send_only_begin_or_setup_error) {
    assert_permitted_types(roles[_i], PR_CHANNEL_CONFINED,
                           (uint8_t[]){PR_MSG_BEGIN, PR_MSG_SETUP_ERROR, 0});
}
END_TEST

START_TEST(test_running_sandbox_may_send_only_sandbox_messages) {
    assert_permitted_types(PR_ROLE_SANDBOX, PR_CHANNEL_RUNNING,
                           (uint8_t[]){PR_MSG_REPORT, PR_MSG_PROMPT, PR_MSG_SOURCE_COMPILED, 0});
}
END_TEST

START_TEST(test_running_test_runner_may_send_only_test_messages) {
    assert_permitted_types(
        PR_ROLE_TEST_RUNNER, PR_CHANNEL_RUNNING,
        (uint8_t[]){PR_MSG_REPORT, PR_MSG_LOADED, PR_MSG_OUTPUT, PR_MSG_CODE_CACHE, 0});
}
END_TEST

START_TEST(test_running_session_may_send_only_session_messages) {
    assert_permitted_types(PR_ROLE_SESSION, PR_CHANNEL_RUNNING,
                           (uint8_t[]){PR_MSG_REPORT, PR_MSG_CHECKPOINT_READY, PR_MSG_HOST_REQUEST,
                                       PR_MSG_EXECUTION_DATA, PR_MSG_EXECUTION_END, 0});
}
END_TEST

START_TEST(test_running_command_may_send_no_message) {
    assert_permitted_types(PR_ROLE_COMMAND, PR_CHANNEL_RUNNING, (uint8_t[]){0});
}
END_TEST

PR_TEST_SUITE("common/ipc/message_table") {
    PR_ADD_LOOP_TEST(test_case, test_starting_child_may_send_only_ready_or_setup_error, roles);
    PR_ADD_LOOP_TEST(test_case, test_confined_child_may_send_only_begin_or_setup_error, roles);
    tcase_add_test(test_case, test_running_sandbox_may_send_only_sandbox_messages);
    tcase_add_test(test_case, test_running_test_runner_may_send_only_test_messages);
    tcase_add_test(test_case, test_running_session_may_send_only_session_messages);
    tcase_add_test(test_case, test_running_command_may_send_no_message);
}
