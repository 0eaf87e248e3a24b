#include "guest/test_runner/reporter.h"

#include "common/base/os.h"
#include "common/ipc/socket.h"
#include "common/ipc/zygote_protocol.h"
#include "guest/rpc/connection.h"
#include "guest/rpc/rpc.h"
#include "guest/rpc/status.h"
#include "guest/test_runner/code_cache.h"
#include "guest/test_runner/verdicts.h"

/* A sandbox with less CPU time than this has used too few resources to need a final sample. */
constexpr int64_t MIN_SAMPLED_CPU_US = 2000;
constexpr int64_t MAX_OUTPUT_CHUNK_SIZE = 64 << 10;

static struct {
    const struct pr_test_request *request;
    PyObject *relay;
    size_t report_count;
    bool is_loaded;
    int64_t sandbox_cpu_us; /* at the start of the current case */
    /* A refusal that occurred while the tests were loaded. It applies to every case. */
    char load_refusal[PR_RPC_MESSAGE_SIZE];
} reporter;

void pr_reporter_init(const struct pr_test_request *request, PyObject *relay) {
    reporter.request = request;
    reporter.relay = Py_XNewRef(relay);
}

struct pr_test_file_request pr_reporter_get_test_file() {
    bool is_file = reporter.request && reporter.request->kind == PR_TEST_REQUEST_FILE;
    return is_file ? reporter.request->test_file : (struct pr_test_file_request){};
}

static void send_to_host(const struct pr_buffer *frames) {
    if (!pr_send_frames(PR_FD_CHANNEL, frames, nullptr))
        _exit(EXIT_FAILURE);
}

/* Passes `message` to the relay function, and steals the reference. Exits if the call fails, which
 * it does when the test runner has exited. */
static void send_to_test_runner(PyObject *message) {
    cleanup_pyobject PyObject *owned_message = message;
    cleanup_pyobject PyObject *result =
        owned_message ? PyObject_CallOneArg(reporter.relay, owned_message) : nullptr;
    if (!result)
        _exit(EXIT_SUCCESS);
}

void pr_reporter_send_output(int stream, struct pr_span bytes) {
    for (size_t offset = 0; offset < bytes.size; offset += MAX_OUTPUT_CHUNK_SIZE) {
        cleanup_buffer struct pr_buffer out = {};
        size_t size = (size_t)pr_min((int64_t)(bytes.size - offset), MAX_OUTPUT_CHUNK_SIZE);
        pr_output_encode(&out, stream, (struct pr_span){bytes.data + offset, size});
        send_to_host(&out);
    }
}

static int64_t read_sandbox_cpu_us() {
    pid_t pid = reporter.request->sandbox_pid;
    return pid ? pr_get_process_cpu_us(pid) : 0;
}

void pr_reporter_send_loaded() {
    if (reporter.is_loaded)
        return;
    reporter.is_loaded = true;
    if (reporter.relay) {
        send_to_test_runner(Py_NewRef(Py_None));
        return;
    }
    /* Without PR_MSG_LOADED the host applies the next report to every case, which is correct
     * because a sandbox that ended during the load would end in the same way for each. */
    const struct pr_rpc_status *status = pr_rpc_get_status();
    if (status->disconnected)
        return;
    memcpy(reporter.load_refusal, status->refusal, sizeof reporter.load_refusal);
    if (!pr_send_fixed_frame(PR_FD_CHANNEL, PR_MSG_LOADED, nullptr, 0, nullptr))
        _exit(EXIT_FAILURE);
    reporter.sandbox_cpu_us = read_sandbox_cpu_us();
    pr_rpc_reset_cpu_time();
}

void pr_reporter_begin_case() {
    const struct pr_test_request *request = reporter.request;
    pr_rpc_begin_case(!request->unsealed && request->cases[reporter.report_count].data_only);
}

/* Returns the sandbox's CPU time in the current case, less the RPC overhead, and starts the next
 * interval. The deduction for received messages is capped at the time limit, because a sandbox
 * could otherwise send expensive messages to cancel out its CPU time. */
static int64_t measure_case_cpu_us() {
    int64_t start_us = reporter.sandbox_cpu_us;
    reporter.sandbox_cpu_us = read_sandbox_cpu_us();
    const struct pr_rpc_status *status = pr_rpc_get_status();
    int64_t overhead_us =
        status->request_cpu_us + pr_min(status->receive_cpu_us, reporter.request->time_limit_us);
    return pr_max(reporter.sandbox_cpu_us - start_us - overhead_us, 0);
}

/* Exits the test runner, which also ends the sandbox. First waits for the host to close the
 * channel, if the host may still need to sample the sandbox's resource usage. */
[[noreturn]] static void exit_test_runner() {
    if (reporter.sandbox_cpu_us > MIN_SAMPLED_CPU_US && !pr_rpc_get_status()->disconnected)
        (void)!TEMP_FAILURE_RETRY(read(PR_FD_CHANNEL, &(char){}, 1));
    _exit(EXIT_SUCCESS);
}

void pr_reporter_send_report(struct pr_report *report, PyObject *keepalive) {
    cleanup_buffer struct pr_buffer out = {};
    if (reporter.relay) {
        pr_report_encode(&out, report);
        send_to_test_runner(pr_span_to_bytes(pr_buffer_get_span(&out)));
        return;
    }
    if (*reporter.load_refusal)
        pr_rpc_set_refusal(reporter.load_refusal);
    pr_rpc_end_test();
    pr_report_apply_rpc_status(report, keepalive);
    report->is_exact &= !reporter.request->unsealed;
    report->cpu_us = measure_case_cpu_us();
    bool is_last_case = reporter.report_count + 1 == reporter.request->case_count;
    if (is_last_case)
        pr_code_cache_encode(&out);
    pr_report_encode(&out, report);
    send_to_host(&out);
    reporter.report_count++;
    if (is_last_case || report->sandbox_disconnected)
        exit_test_runner();
    pr_rpc_reset_test_state();
}

/* Receives `message` from a sandbox that runs unsealed tests: None for PR_MSG_LOADED, or a report
 * frame. The sandbox may report a pass or a failure, but not an internal error or a limit that only
 * the host measures. */
static PyObject *relay_message(PyObject *, PyObject *message) {
    cleanup_pyobject PyObject *keepalive = PyList_New(0);
    pr_reporter_send_loaded();
    if (message == Py_None)
        Py_RETURN_NONE;
    struct pr_report report;
    if (!PyBytes_CheckExact(message) || !pr_report_decode_frame(pr_bytes_to_span(message), &report))
        return PyErr_Format(PyExc_ValueError, "cannot decode the test report from the sandbox");
    if (report.verdict > PR_WRONG_ANSWER && !pr_verdict_is_self_reportable(report.verdict))
        report.verdict = PR_RUNTIME_ERROR;
    report.sandbox_disconnected = false;
    pr_reporter_send_report(&report, keepalive);
    Py_RETURN_NONE;
}

PyObject *pr_reporter_create_relay() {
    static PyMethodDef definition = {
        .ml_name = "relay_message", .ml_meth = relay_message, .ml_flags = METH_O};
    return PyCFunction_New(&definition, nullptr);
}
