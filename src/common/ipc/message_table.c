#include "common/ipc/message_table.h"

#include "common/ipc/sandbox_protocol.h"
#include "common/ipc/session_protocol.h"

constexpr uint8_t FROM_SANDBOX = 1 << PR_ROLE_SANDBOX;
constexpr uint8_t FROM_TEST_RUNNER = 1 << PR_ROLE_TEST_RUNNER;
constexpr uint8_t FROM_COMMAND = 1 << PR_ROLE_COMMAND;
constexpr uint8_t FROM_SESSION = 1 << PR_ROLE_SESSION;
constexpr uint8_t FROM_ANY = FROM_SANDBOX | FROM_TEST_RUNNER | FROM_COMMAND | FROM_SESSION;

constexpr uint8_t WHILE_STARTING = 1 << PR_CHANNEL_STARTING;
constexpr uint8_t WHILE_CONFINED = 1 << PR_CHANNEL_CONFINED;
constexpr uint8_t WHILE_RUNNING = 1 << PR_CHANNEL_RUNNING;

struct message_rule {
    uint8_t senders; /* a mask of FROM_* bits */
    uint8_t phases;  /* a mask of WHILE_* bits */
};

/* Indexed by message type. A type without a row is never permitted. */
static const struct message_rule message_rules[UINT8_MAX + 1] = {
    [PR_MSG_READY] = {.senders = FROM_ANY, .phases = WHILE_STARTING},
    [PR_MSG_BEGIN] = {.senders = FROM_ANY, .phases = WHILE_CONFINED},
    /* After PR_MSG_BEGIN, a submission could use this to turn a failure into an internal error. */
    [PR_MSG_SETUP_ERROR] = {.senders = FROM_ANY, .phases = WHILE_STARTING | WHILE_CONFINED},
    [PR_MSG_REPORT] = {.senders = FROM_SANDBOX | FROM_TEST_RUNNER | FROM_SESSION,
                       .phases = WHILE_RUNNING},

    [PR_MSG_PROMPT] = {.senders = FROM_SANDBOX, .phases = WHILE_RUNNING},
    [PR_MSG_SOURCE_COMPILED] = {.senders = FROM_SANDBOX, .phases = WHILE_RUNNING},

    [PR_MSG_LOADED] = {.senders = FROM_TEST_RUNNER, .phases = WHILE_RUNNING},
    [PR_MSG_OUTPUT] = {.senders = FROM_TEST_RUNNER, .phases = WHILE_RUNNING},
    [PR_MSG_CODE_CACHE] = {.senders = FROM_TEST_RUNNER, .phases = WHILE_RUNNING},

    [PR_MSG_CHECKPOINT_READY] = {.senders = FROM_SESSION, .phases = WHILE_RUNNING},
    [PR_MSG_HOST_REQUEST] = {.senders = FROM_SESSION, .phases = WHILE_RUNNING},
    [PR_MSG_EXECUTION_DATA] = {.senders = FROM_SESSION, .phases = WHILE_RUNNING},
    [PR_MSG_EXECUTION_END] = {.senders = FROM_SESSION, .phases = WHILE_RUNNING},
};

bool pr_message_is_permitted(uint8_t type, enum pr_process_role sender,
                             enum pr_channel_phase phase) {
    const struct message_rule *rule = &message_rules[type];
    return (rule->senders & (1U << sender)) && (rule->phases & (1U << phase));
}
