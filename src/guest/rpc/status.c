#include "guest/rpc/status.h"

#include <stdarg.h>

static struct pr_rpc_status status;
static bool is_test_runner;

const struct pr_rpc_status *pr_rpc_get_status() {
    return &status;
}

void pr_rpc_set_test_runner_role() {
    is_test_runner = true;
}

bool pr_rpc_is_test_runner() {
    return is_test_runner;
}

void pr_rpc_begin_case(bool data_only) {
    status.data_only = data_only;
    status.used_object_operations = false;
}

void pr_rpc_set_local_repr(bool enabled) {
    status.local_repr = enabled;
}

void pr_rpc_set_call_logging(bool enabled) {
    status.logs_calls = enabled;
}

void pr_rpc_set_disconnected(const char *reason) {
    if (reason && !status.disconnected)
        snprintf(status.disconnect_reason, sizeof status.disconnect_reason, "%.390s", reason);
    status.disconnected = true;
}

void pr_rpc_clear_disconnected() {
    status.disconnected = false;
}

void pr_rpc_set_last_message_size(size_t size) {
    status.last_message_size = size;
}

void pr_rpc_mark_inexact() {
    status.is_inexact = true;
}

void pr_rpc_set_refusal(const char *message) {
    pr_rpc_mark_inexact();
    snprintf(status.refusal, sizeof status.refusal, "%s", message);
}

PyObject *pr_rpc_raise_refusal(const char *format, ...) {
    char message[sizeof status.refusal];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (!*status.refusal)
        pr_rpc_set_refusal(message);
    return PyErr_Format(PyExc_RuntimeError, "%s", message);
}

void pr_rpc_record_denial(const char *format, ...) {
    if (*status.denial)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(status.denial, sizeof status.denial, format, arguments);
    va_end(arguments);
}

void pr_rpc_record_policy_violation(PyObject *exception) {
    if (!status.policy_violation)
        status.policy_violation = Py_NewRef(exception);
}

void pr_rpc_clear_policy_violation() {
    Py_CLEAR(status.policy_violation);
}

bool pr_rpc_check_object_operation(PyObject *proxy, const char *operation_name) {
    status.used_object_operations = true;
    return !status.data_only ||
           pr_rpc_raise_refusal("this test expects plain data, so it does not allow %s on the "
                                "submission's %.80s object",
                                operation_name, Py_TYPE(proxy)->tp_name);
}

void pr_rpc_add_cpu_time(enum pr_cpu_account account, int64_t duration_us) {
    if (account == PR_CPU_ACCOUNT_REQUEST)
        status.request_cpu_us += duration_us;
    else
        status.receive_cpu_us += duration_us;
}

void pr_rpc_reset_cpu_time() {
    status.request_cpu_us = status.receive_cpu_us = 0;
}

void pr_rpc_clear_test_events() {
    *status.refusal = *status.denial = '\0';
    pr_rpc_begin_case(false);
    pr_rpc_reset_cpu_time();
    pr_rpc_clear_policy_violation();
}

PyObject *pr_rpc_raise_malformed(const char *detail) {
    return PyErr_Format(PyExc_ValueError, "malformed RPC message: %s", detail);
}
