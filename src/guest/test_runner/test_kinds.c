#include "guest/test_runner/test_kinds.h"

#include "guest/input_files/module_finder.h"
#include "guest/rpc/rpc.h"
#include "guest/rpc/status.h"
#include "guest/test_runner/call_cases.h"
#include "guest/test_runner/checker.h"
#include "guest/test_runner/guards.h"
#include "guest/test_runner/namespace.h"
#include "guest/test_runner/reporter.h"
#include "guest/test_runner/verdicts.h"

/* The case that is running, and the report that its handler fills in. */
struct case_context {
    const struct pr_test_request *request;
    const struct pr_test_case *test_case;
    struct pr_report report;
    PyObject *keepalive; /* a list that owns the strings of `report` */
};

/* The handlers for one kind of test request. A kind has either `run_case` or `run_all_cases`. */
struct test_kind {
    /* Runs before PR_MSG_BEGIN. May be null. */
    bool (*set_up)(const struct pr_test_request *request, struct pr_error *err);
    /* Runs one case. Returns false, with an exception pending, after an internal error. */
    bool (*run_case)(struct case_context *context);
    /* Runs the cases and sends the reports itself. */
    void (*run_all_cases)(const struct pr_test_request *request, PyObject *submission);
    bool uses_default_recursion_limit;
};

static bool set_up_checker(const struct pr_test_request *request, struct pr_error *err) {
    return pr_checker_load_source(request->checker, err);
}

static bool set_up_calls(const struct pr_test_request *request, struct pr_error *err) {
    return set_up_checker(request, err) &&
           ((pr_namespace_run_setup(request->module_name, request->setup) &&
             pr_call_cases_save_inputs(request)) ||
            pr_error_set_from_setup_code(err));
}

static bool set_up_benchmark(const struct pr_test_request *request, struct pr_error *err) {
    const struct pr_benchmark_request *benchmark = &request->benchmark;
    return set_up_calls(request, err) &&
           (pr_namespace_add_trusted_code(benchmark->trusted_code, benchmark->entry_point) ||
            pr_error_set_from_python(err, "cannot load the problem's reference solution"));
}

static bool set_up_discovery(const struct pr_test_request *request, struct pr_error *err) {
    return pr_module_finder_add_files(request->discovery.reference_files) ||
           pr_error_set_from_python(err, "cannot register the reference solution's modules");
}

static bool run_call_case(struct case_context *context) {
    if (context->request->sandbox_pid)
        pr_call_case_run_expression(context->test_case, &context->report, context->keepalive);
    else
        pr_call_case_validate_syntax(context->request, context->test_case, &context->report,
                                     context->keepalive);
    return true;
}

static bool run_benchmark_case(struct case_context *context) {
    pr_call_case_run_statements(context->test_case, &context->report, context->keepalive);
    return true;
}

static void run_test_file(const struct pr_test_request *request, PyObject *submission) {
    cleanup_pyobject PyObject *function = pr_import_attribute("_proctor.runner", "run_test_file");
    cleanup_pyobject PyObject *test_ids = function ? PyList_New(0) : nullptr;
    if (!test_ids)
        return;
    for (size_t i = 0; i < request->case_count; i++)
        if (!pr_list_append_new(test_ids, PyUnicode_FromString(request->cases[i].call)))
            return;
    pr_rpc_set_call_logging(submission && pr_rpc_is_remote_object(submission));
    Py_XDECREF(PyObject_CallFunction(function, "NOO",
                                     pr_span_to_bytes(request->test_file.compiled_suite), test_ids,
                                     submission));
}

static bool run_discovery(struct case_context *context) {
    const struct pr_test_request *request = context->request;
    const struct pr_discovery_request *discovery = &request->discovery;
    cleanup_pyobject PyObject *function =
        pr_import_attribute("_proctor.discovery", "run_discovery");
    cleanup_pyobject PyObject *files = function ? PyList_New(0) : nullptr;
    if (!files)
        return false;
    for (size_t i = 0; i < discovery->file_count; i++) {
        const struct pr_test_source *file = &discovery->files[i];
        if (!pr_list_append_new(files, Py_BuildValue("syN", file->role, file->path,
                                                     pr_span_to_bytes(file->source))))
            return false;
    }
    cleanup_pyobject PyObject *result =
        PyObject_CallFunction(function, "ssNO", request->module_name, request->setup,
                              pr_span_to_bytes(discovery->reference_source), files);
    return result != nullptr;
}

static bool run_checker(struct case_context *context) {
    const struct pr_checker_request *checker = &context->request->checker_run;
    if (checker->load_only)
        return true;
    cleanup_pyobject PyObject *input = pr_span_to_str(checker->io.input);
    cleanup_pyobject PyObject *expected = input ? pr_span_to_str(checker->io.expected) : nullptr;
    cleanup_pyobject PyObject *actual = expected ? pr_span_to_str(checker->io.actual) : nullptr;
    if (actual)
        pr_checker_check_answer(input, expected, actual, &context->report, context->keepalive);
    return actual != nullptr;
}

/* Returns the tuple (accepted, credit, message, judge's message) from the output validator. */
static PyObject *call_validator(const struct pr_validator_request *validator) {
    cleanup_pyobject PyObject *function =
        pr_import_attribute("_proctor.validator", "validate_output");
    cleanup_pyobject PyObject *flags = function ? PyList_New(0) : nullptr;
    if (!flags)
        return nullptr;
    for (char **flag = validator->flags; *flag; flag++)
        if (!pr_list_append_new(flags, PyUnicode_FromString(*flag)))
            return nullptr;
    return PyObject_CallFunction(
        function, "s[NNN]Od", validator->file_name, pr_span_to_bytes(validator->io.input),
        pr_span_to_bytes(validator->io.expected), pr_span_to_bytes(validator->io.actual), flags,
        validator->max_points);
}

static bool run_validator(struct case_context *context) {
    cleanup_pyobject PyObject *result = call_validator(&context->request->validator_run);
    int accepted;
    double credit;
    PyObject *message, *judge_message;
    if (!result || !PyArg_ParseTuple(result, "pdUU", &accepted, &credit, &message, &judge_message))
        return false;
    struct pr_report *report = &context->report;
    enum pr_verdict verdict = accepted ? PR_PASS : PR_WRONG_ANSWER;
    /* A negative credit means that the validator itself failed. */
    if (credit < 0)
        verdict = PR_INTERNAL_ERROR;
    else
        report->credit = credit;
    report->judge_message = pr_str_to_utf8(judge_message, context->keepalive);
    report->has_partial_credit = accepted && report->credit < 1;
    pr_report_set_verdict(report, verdict, context->keepalive, "%U", message);
    return true;
}

static const struct test_kind test_kinds[PR_TEST_REQUEST_KIND_COUNT] = {
    [PR_TEST_REQUEST_CALLS] = {.set_up = set_up_calls, .run_case = run_call_case},
    [PR_TEST_REQUEST_FILE] = {.run_all_cases = run_test_file},
    [PR_TEST_REQUEST_BENCHMARK] = {.set_up = set_up_benchmark, .run_case = run_benchmark_case},
    [PR_TEST_REQUEST_DISCOVERY] = {.set_up = set_up_discovery,
                                   .run_case = run_discovery,
                                   .uses_default_recursion_limit = true},
    [PR_TEST_REQUEST_CHECKER] = {.set_up = set_up_checker, .run_case = run_checker},
    [PR_TEST_REQUEST_VALIDATOR] = {.run_case = run_validator},
};

bool pr_tests_need_deep_recursion(const struct pr_test_request *request) {
    return !test_kinds[request->kind].uses_default_recursion_limit;
}

bool pr_set_up_tests(const struct pr_test_request *request, struct pr_error *err) {
    const struct test_kind *kind = &test_kinds[request->kind];
    if (!pr_guards_init(request))
        return pr_error_set_from_python(err, "cannot install the test runner's guards");
    return !kind->set_up || kind->set_up(request, err);
}

void pr_run_test_cases(const struct pr_test_request *request, PyObject *submission) {
    const struct test_kind *kind = &test_kinds[request->kind];
    if (kind->run_all_cases) {
        kind->run_all_cases(request, submission);
        return;
    }
    pr_namespace_set_submission(submission);
    if (!pr_guards_enable_checks(submission, nullptr))
        return;
    pr_reporter_send_loaded();
    for (size_t i = 0; i < request->case_count; i++) {
        cleanup_pyobject PyObject *keepalive = PyList_New(0);
        struct case_context context = {
            .request = request, .test_case = &request->cases[i], .keepalive = keepalive};
        pr_reporter_begin_case();
        if (!kind->run_case(&context))
            return;
        pr_reporter_send_report(&context.report, keepalive);
    }
}
