#include "guest/test_runner/test_runner.h"

#include "guest/python/python.h"

#include "common/ipc/sandbox_protocol.h"
#include "guest/input_files/input_files.h"
#include "guest/input_files/module_finder.h"
#include "guest/rpc/request.h"
#include "guest/rpc/rpc.h"
#include "guest/rpc/status.h"
#include "guest/test_runner/code_cache.h"
#include "guest/test_runner/namespace.h"
#include "guest/test_runner/native_module.h"
#include "guest/test_runner/reporter.h"
#include "guest/test_runner/sandbox_output.h"
#include "guest/test_runner/test_kinds.h"
#include "guest/test_runner/verdicts.h"

/* High enough to compare and format any nested value that the submission could build. */
constexpr int RECURSION_LIMIT = 200'000;

/* The build generates this table from guest/python/_proctor. */
extern const struct _frozen pr_frozen_runtime[];

static bool set_up_test_runner(const struct pr_test_request *request, struct pr_error *err) {
    if (pr_tests_need_deep_recursion(request))
        Py_SetRecursionLimit(RECURSION_LIMIT);
    pr_reporter_init(request, nullptr);
    if (!pr_code_cache_init(request->code_cache, request->module_name))
        return pr_error_set_from_python(err, "cannot load the cached code of the test cases");
    if (!pr_module_finder_add_files(request->assignment_files))
        return pr_error_set_from_python(err, "cannot register the assignment's modules");
    if (!request->sandbox_pid)
        return pr_input_files_write(request->assignment_files, true, err) &&
               pr_set_up_tests(request, err);
    /* The sandbox shares the working directory, so it could replace any file written there. */
    return pr_input_files_redirect_reads(request->assignment_files, err) &&
           (request->unsealed || pr_set_up_tests(request, err));
}

/* Has the sandbox run the test request encoded in `request_fields`, and relays its reports. Returns
 * only if the sandbox stops before its last report, which counts as a disconnection. */
static void delegate_unsealed_tests(struct pr_span request_fields, PyObject *submission) {
    cleanup_pyobject PyObject *function =
        pr_import_attribute("_proctor_native", "run_unsealed_tests");
    cleanup_pyobject PyObject *args = function
                                          ? Py_BuildValue("NON", pr_span_to_bytes(request_fields),
                                                          submission, pr_reporter_create_relay())
                                          : nullptr;
    Py_XDECREF(args ? pr_rpc_call_function(function, args, nullptr) : nullptr);
    PyErr_Clear();
    pr_rpc_set_disconnected(nullptr);
}

/* Reports the pending exception as an internal error for every remaining case. If the sandbox has
 * disconnected, the reporter sends one report of that instead. */
[[noreturn]] static void fail_remaining_cases() {
    struct pr_error err;
    pr_error_set_from_python(&err, "the test runner failed");
    PyObject *keepalive = PyList_New(0);
    if (!pr_rpc_get_status()->disconnected)
        pr_reporter_send_loaded();
    /* The last report ends the process. */
    for (struct pr_report report = {};;) {
        pr_report_set_verdict(&report, PR_INTERNAL_ERROR, keepalive, "%s", err.message);
        pr_reporter_send_report(&report, keepalive);
    }
}

void pr_test_runner_run_request() {
    static struct pr_test_request request;
    struct pr_span request_fields;
    struct pr_error err;
    pr_rpc_set_test_runner_role();
    if (!pr_channel_receive_test_request(&request, &request_fields, &err) ||
        !set_up_test_runner(&request, &err))
        pr_channel_exit_with_error(&err);
    pr_channel_send_begin();
    PyObject *submission =
        request.sandbox_pid ? pr_rpc_connect(pr_sandbox_output_get_hooks()) : nullptr;
    if (submission && request.unsealed)
        delegate_unsealed_tests(request_fields, submission);
    else if (submission || !request.sandbox_pid)
        pr_run_test_cases(&request, submission);
    fail_remaining_cases();
}

void pr_test_runner_register_modules() {
    PyImport_FrozenModules = pr_frozen_runtime;
    PyImport_AppendInittab("_proctor_native", pr_native_module_new);
}

bool pr_test_runner_init() {
    return pr_namespace_init();
}
