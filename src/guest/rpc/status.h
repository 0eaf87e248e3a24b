/* status.h: the state of the RPC connection, and the events that decide the current test's verdict.
 * Events are recorded here because a test can catch the exception that accompanies them. */
#pragma once

#include "guest/python/python.h"

constexpr size_t PR_RPC_MESSAGE_SIZE = 400;

/* The account that the test runner's CPU time is charged to. */
enum pr_cpu_account {
    PR_CPU_ACCOUNT_NONE,    /* test code is running */
    PR_CPU_ACCOUNT_REQUEST, /* RPC work for a test's request */
    PR_CPU_ACCOUNT_RECEIVE, /* RPC work for data that the sandbox chose to send */
};

struct pr_rpc_status {
    bool disconnected;                           /* permanent */
    char disconnect_reason[PR_RPC_MESSAGE_SIZE]; /* empty if the peer closed the socket */
    size_t last_message_size;
    /* Something other than a plain value or a function of the submission was transferred, or the
     * RPC layer approximated or refused an operation. Permanent, because a later test can use the
     * objects and the state that this one leaves. */
    bool is_inexact;

    /* Events of the current test. Only the first of each kind is stored. */
    char refusal[PR_RPC_MESSAGE_SIZE]; /* an operation that sealed tests do not permit */
    char denial[PR_RPC_MESSAGE_SIZE];  /* a private attribute that the submission requested */
    PyObject *policy_violation;        /* an exception that a policy rule raised in the sandbox */
    bool used_object_operations;       /* the test did something that `data_only` refuses */
    int64_t request_cpu_us, receive_cpu_us;

    /* Options that the test runner sets. */
    bool local_repr; /* repr() of a proxy sends no request */
    bool data_only;  /* proxies refuse comparisons, operators and method arguments */
    bool logs_calls; /* see call_log.h */
};

/* Returns the live status, which later RPC calls update. */
const struct pr_rpc_status *pr_rpc_get_status();

/* Marks this process as the test runner: the side that does not trust its peer. */
void pr_rpc_set_test_runner_role();
bool pr_rpc_is_test_runner();

/* Sets `data_only` for the test case that starts now, and clears `used_object_operations`. */
void pr_rpc_begin_case(bool data_only);
void pr_rpc_set_local_repr(bool enabled);
void pr_rpc_set_call_logging(bool enabled);

/* Marks the connection as unusable. `reason` may be null, and is ignored after the first call. */
void pr_rpc_set_disconnected(const char *reason);
/* Undoes pr_rpc_set_disconnected, for the fuzz target, which uses one process for all inputs. */
void pr_rpc_clear_disconnected();
void pr_rpc_set_last_message_size(size_t size);
/* Sets `is_inexact`. In a sandbox, the next message also sets it in the test runner. */
void pr_rpc_mark_inexact();

/* Replaces the stored refusal with `message`. */
void pr_rpc_set_refusal(const char *message);
/* Raises RuntimeError and records a refusal, which fails the current test even if the test catches
 * the exception. Returns null. */
PR_PRINTF(1, 2) PyObject *pr_rpc_raise_refusal(const char *format, ...);
/* Stores a denial message, unless the current test already has one. */
PR_PRINTF(1, 2) void pr_rpc_record_denial(const char *format, ...);
/* Stores a new reference to `exception`, unless the current test already has a violation. */
void pr_rpc_record_policy_violation(PyObject *exception);
void pr_rpc_clear_policy_violation();

/* Records an operation on `proxy` that a test of plain data never needs. In data-only mode, raises
 * a refusal that names `operation_name` and returns false. */
[[nodiscard]] bool pr_rpc_check_object_operation(PyObject *proxy, const char *operation_name);

/* Adds `duration_us` to `account`, which must not be PR_CPU_ACCOUNT_NONE. */
void pr_rpc_add_cpu_time(enum pr_cpu_account account, int64_t duration_us);
void pr_rpc_reset_cpu_time();
/* Clears the events of the current test, and `data_only`. */
void pr_rpc_clear_test_events();

/* Raises ValueError for bytes that a correct peer never sends. `detail` names the invalid part.
 * Returns null. */
PyObject *pr_rpc_raise_malformed(const char *detail);
