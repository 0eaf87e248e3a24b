#include "guest/rpc/connection.h"

#include "common/ipc/sandbox_protocol.h"
#include "common/ipc/zygote_protocol.h"
#include "guest/rpc/assignment_objects.h"
#include "guest/rpc/cpu_accounting.h"
#include "guest/rpc/handles.h"
#include "guest/rpc/message.h"
#include "guest/rpc/proxy.h"
#include "guest/rpc/remote_exception.h"
#include "guest/rpc/status.h"

#include <pthread.h>

/* Decoding a reply of up to this size is charged to the request, which saves a clock read. */
constexpr size_t MAX_SMALL_REPLY_SIZE = 512;

static struct {
    struct pr_rpc_hooks hooks;  /* only in the test runner */
    PyThreadState *main_thread; /* only in the test runner */
    const char *file_name;      /* only in the sandbox */
    PyObject *deferred_function;
    /* A thread holds the mutex for a whole exchange, which serializes the threads' requests. */
    pthread_mutex_t mutex;
} connection = {.mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

/* Locks the mutex, and releases the GIL while it waits. */
static void lock_connection() {
    if (pthread_mutex_trylock(&connection.mutex) == 0)
        return;
    PyThreadState *thread = PyEval_SaveThread();
    pthread_mutex_lock(&connection.mutex);
    PyEval_RestoreThread(thread);
}

static void unlock_connection() {
    pthread_mutex_unlock(&connection.mutex);
}

static bool is_locked_by_other_thread() {
    if (pthread_mutex_trylock(&connection.mutex) != 0)
        return true;
    unlock_connection();
    return false;
}

PyObject *pr_connection_raise_disconnected() {
    struct pr_error error;
    bool has_reason = !pr_rpc_get_status()->disconnected && PyErr_Occurred();
    if (has_reason)
        pr_error_set_from_python(&error,
                                 "cannot transfer a value between the submission and the tests");
    pr_rpc_set_disconnected(has_reason ? error.message : nullptr);
    return PyErr_Format(PyExc_RuntimeError, "the connection to the submission's process is closed");
}

/* Performs a request of the peer. Steals `operands`. During a top-level request the mutex is
 * unlocked, so that the submission's threads can call the test runner. */
static PyObject *perform_request(enum pr_operation operation, PyObject *operands,
                                 bool is_top_level) {
    cleanup_pyobject PyObject *owned = operands;
    if (Py_EnterRecursiveCall(" in calls between the submission and its tests"))
        return nullptr;
    if (is_top_level)
        unlock_connection();
    enum pr_cpu_account account = pr_cpu_accounting_switch_account(PR_CPU_ACCOUNT_NONE);
    PyObject *result = pr_operation_perform(operation, owned);
    pr_cpu_accounting_switch_account(account);
    if (is_top_level)
        lock_connection();
    Py_LeaveRecursiveCall();
    return result;
}

/* Decodes and performs `request`, and sends the reply. Returns false if the connection failed. */
static bool handle_request(struct pr_rpc_message *request, bool is_top_level) {
    if (request->type != PR_RPC_REQUEST)
        return pr_rpc_raise_malformed("unexpected message type");
    cleanup_pyobject PyObject *memo = PyList_New(0);
    PyObject *operands = pr_rpc_message_decode(request, memo);
    if (!operands)
        return false;
    Py_CLEAR(request->bytes);
    PyObject *result = perform_request(request->operation, operands, is_top_level);
    PyObject *value = result ? result : pr_take_exception();
    cleanup_buffer struct pr_buffer report = {};
    if (!result && !pr_rpc_is_test_runner())
        pr_remote_exception_encode_report(&report, value, connection.file_name);
    struct pr_rpc_message reply = {.type = result ? PR_RPC_RETURN : PR_RPC_RAISE,
                                   .report = pr_buffer_get_span(&report)};
    return pr_rpc_message_send(&reply, value, TAKE_PTR(memo), request);
}

/* Serves the peer's requests until a reply arrives. Returns its value or raises its exception. */
static PyObject *wait_for_reply(PyObject *memo, bool allows_stop_iteration) {
    while (!pr_rpc_get_status()->disconnected) {
        cleanup_rpc_message struct pr_rpc_message message = {};
        if (!pr_rpc_message_receive(&message, connection.hooks.wait_for_input))
            break;
        pr_cpu_accounting_exclude_spin(message.spin_us);
        bool is_reply = message.type == PR_RPC_RETURN || message.type == PR_RPC_RAISE;
        if (!is_reply || message.fields.remaining.size > MAX_SMALL_REPLY_SIZE)
            pr_cpu_accounting_switch_account(PR_CPU_ACCOUNT_RECEIVE);
        if (connection.hooks.on_message)
            connection.hooks.on_message();
        if (!is_reply && handle_request(&message, false))
            continue;
        cleanup_pyobject PyObject *value =
            is_reply ? pr_rpc_message_decode(&message, memo) : nullptr;
        if (value && message.type == PR_RPC_RETURN)
            return TAKE_PTR(value);
        if (value && pr_remote_exception_raise(value, message.report, allows_stop_iteration))
            return nullptr;
        break;
    }
    return pr_connection_raise_disconnected();
}

void pr_rpc_end_test() {
    pr_remote_exception_check_stop_iterations();
    if (is_locked_by_other_thread())
        pr_rpc_set_disconnected(nullptr);
}

/* Refuses requests from several test threads. Serializing them would hide every race condition and
 * could deadlock. One thread besides the main thread is allowed, as tests use it for timeouts. */
static bool check_calling_thread() {
    if (!pr_rpc_is_test_runner())
        return true;
    int other_thread_count = 0;
    for (PyThreadState *thread = PyInterpreterState_ThreadHead(PyInterpreterState_Get()); thread;
         thread = PyThreadState_Next(thread))
        other_thread_count += thread != connection.main_thread;
    bool is_allowed = PyThreadState_Get() == connection.main_thread || other_thread_count < 2;
    return (is_allowed && (other_thread_count == 0 || !is_locked_by_other_thread())) ||
           pr_rpc_raise_refusal(
               "a sealed test cannot call the submission from several threads at once");
}

void pr_connection_defer_call(PyObject *function) {
    Py_XSETREF(connection.deferred_function, Py_NewRef(function));
}

static bool call_deferred_function() {
    if (!connection.deferred_function || pr_rpc_message_is_in_progress())
        return true;
    cleanup_pyobject PyObject *function = TAKE_PTR(connection.deferred_function);
    cleanup_pyobject PyObject *result = PyObject_CallNoArgs(function);
    return result != nullptr;
}

/* Makes the sandbox resolve the assignment's objects that the test runner has added. */
static bool bind_assignment_objects() {
    if (!pr_rpc_is_test_runner() || pr_rpc_message_is_in_progress())
        return true;
    cleanup_pyobject PyObject *names = pr_assignment_objects_take_unbound_names();
    if (!names)
        return !PyErr_Occurred();
    cleanup_pyobject PyObject *indexes =
        pr_connection_send_request(PR_OP_RESOLVE_NAMES, PyTuple_Pack(1, names), false);
    return indexes && pr_assignment_objects_bind_indexes(indexes);
}

PyObject *pr_connection_send_request(enum pr_operation operation, PyObject *operands,
                                     bool allows_stop_iteration) {
    cleanup_pyobject PyObject *owned = operands, *memo = operands ? PyList_New(0) : nullptr;
    if (!memo || !check_calling_thread() || !bind_assignment_objects() || !call_deferred_function())
        return nullptr;
    lock_connection();
    enum pr_cpu_account account = pr_cpu_accounting_switch_account(PR_CPU_ACCOUNT_REQUEST);
    struct pr_rpc_message request = {
        .type = PR_RPC_REQUEST, .operation = operation, .report = pr_span_from_string(nullptr)};
    uint64_t import_count = pr_handles_get_import_count();
    bool was_sent = !pr_rpc_get_status()->disconnected &&
                    pr_rpc_message_send(&request, TAKE_PTR(owned), Py_NewRef(memo), nullptr);
    PyObject *result =
        was_sent ? wait_for_reply(memo, allows_stop_iteration) : pr_connection_raise_disconnected();
    /* The only handle in an exact exchange is a Python function that is read as an attribute. */
    bool is_function =
        operation == PR_OP_GETATTR && result && pr_proxy_has_flag(result, PR_PROXY_BINDS_AS_METHOD);
    if (pr_handles_get_import_count() > import_count + is_function)
        pr_rpc_mark_inexact();
    pr_cpu_accounting_switch_account(account);
    unlock_connection();
    return result;
}

PyObject *pr_connection_receive_first_value(struct pr_rpc_hooks hooks) {
    connection.hooks = hooks;
    connection.main_thread = PyThreadState_Get();
    cleanup_pyobject PyObject *memo = PyList_New(0);
    PyObject *value = memo ? wait_for_reply(memo, false) : nullptr;
    pr_cpu_accounting_switch_account(PR_CPU_ACCOUNT_NONE);
    return value;
}

/* Sends the pending exception to the host, because the test runner sees only the end of the stream.
 */
static void report_failure_to_host() {
    bool is_memory_error = PyErr_ExceptionMatches(PyExc_MemoryError);
    pr_connection_raise_disconnected();
    cleanup_buffer struct pr_buffer out = {};
    pr_report_encode(
        &out, &(struct pr_report){.verdict = is_memory_error ? PR_MEMORY_LIMIT : PR_RUNTIME_ERROR,
                                  .message = pr_rpc_get_status()->disconnect_reason});
    (void)!pr_send_frames(PR_FD_CHANNEL, &out, nullptr);
}

void pr_connection_serve_requests(PyObject *first_value, const char *file_name) {
    connection.file_name = file_name;
    lock_connection();
    struct pr_rpc_message first_message = {.type = PR_RPC_RETURN,
                                           .report = pr_span_from_string(nullptr)};
    bool is_connected =
        pr_rpc_message_send(&first_message, Py_NewRef(first_value), PyList_New(0), nullptr);
    while (is_connected) {
        cleanup_rpc_message struct pr_rpc_message request = {};
        is_connected = pr_rpc_message_receive(&request, nullptr) && handle_request(&request, true);
    }
    if (PyErr_Occurred())
        report_failure_to_host();
}
