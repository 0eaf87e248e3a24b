#include "guest/session/session_loop.h"

#include "guest/exit/failure.h"
#include "guest/exit/shutdown.h"
#include "guest/policy/rules.h"
#include "guest/python/streams.h"
#include "guest/session/checkpoint_fork.h"
#include "guest/session/host_channel.h"
#include "guest/session/native_module.h"

static PyObject *executor_module, *variables;

static PyObject *decode_utf8(struct pr_span bytes) {
    return PyUnicode_DecodeUTF8(bytes.data, (Py_ssize_t)bytes.size, "surrogateescape");
}

/* Blocks for EXECUTE, and returns the tuple (command, file name, text, options, bindings). */
static PyObject *await_request() {
    struct pr_frame frame;
    struct pr_execute_message message;
    pr_host_channel_await_frame(PR_MSG_EXECUTE, &frame, nullptr);
    if (!pr_execute_message_decode(&frame.fields, &message))
        _exit(EXIT_FAILURE);
    PyObject *request = Py_BuildValue(
        "sNNNN", message.command, PyUnicode_FromFormat("<entry %d>", message.number),
        decode_utf8(message.text), decode_utf8(message.options), decode_utf8(message.bindings));
    pr_host_channel_discard_input();
    return request;
}

/* Runs `request`. Returns false with a Python exception set if it fails, and then sets
 * `*is_compile_error` if the source was rejected before it ran. */
static bool execute_request(PyObject *request, bool *is_compile_error) {
    /* Discard an interrupt or alarm that was pending from the previous execution. */
    if (PyErr_CheckSignals() != 0)
        PyErr_Clear();
    cleanup_pyobject PyObject *prepared =
        PyObject_CallMethod(executor_module, "prepare_execution", "O", request);
    if (!prepared || prepared == Py_None)
        return prepared != nullptr;
    PyObject *source;
    int flags;
    if (!PyArg_ParseTuple(prepared, "Ui", &source, &flags))
        return false;
    cleanup_pyobject PyObject *code =
        pr_rules_compile_execution(source, PyTuple_GET_ITEM(request, 1), variables, flags);
    *is_compile_error = !code && !PyErr_ExceptionMatches(PyExc_KeyboardInterrupt);
    cleanup_pyobject PyObject *result =
        code ? PyObject_CallMethod(executor_module, "run_code", "O", code) : nullptr;
    return result != nullptr;
}

static void encode_failure(struct pr_buffer *out, PyObject *exception, PyObject *file_name,
                           bool is_compile_error) {
    cleanup_pyobject PyObject *references = PyList_New(0);
    struct pr_report report = {};
    pr_describe_failure(exception, pr_str_to_utf8(file_name, references), &report, references);
    if (is_compile_error)
        pr_classify_compile_error(exception, &report);
    cleanup_pyobject PyObject *traceback =
        report.error.traceback
            ? PyObject_CallMethod(executor_module, "add_source_lines", "s", report.error.traceback)
            : nullptr;
    if (traceback)
        report.error.traceback = pr_str_to_utf8(traceback, references);
    PyErr_Clear();
    pr_report_encode(out, &report);
}

/* Runs `request` and appends its final frames to `out`. The exception is released before this
 * returns, so that the output of finalizers belongs to this execution. */
static void serve_request(PyObject *request, struct pr_buffer *out) {
    bool is_compile_error = false;
    int exit_code = -1;
    cleanup_pyobject PyObject *exception =
        execute_request(request, &is_compile_error) ? nullptr : pr_take_exception();
    if (exception && PyErr_GivenExceptionMatches(exception, PyExc_SystemExit))
        exit_code = pr_handle_system_exit(exception) & 0xFF;
    else if (exception)
        encode_failure(out, exception, PyTuple_GET_ITEM(request, 1), is_compile_error);
    size_t frame_start = pr_frame_begin(out, PR_MSG_EXECUTION_END);
    pr_put_struct(out, &exit_code);
    pr_frame_end(out, frame_start);
}

void pr_session_serve_executions(PyObject *main_module) {
    variables = PyModule_GetDict(main_module);
    executor_module =
        pr_session_register_native_module() ? PyImport_ImportModule("_proctor.executor") : nullptr;
    struct pr_error err;
    if (!executor_module &&
        !pr_error_set_from_python(&err, "cannot initialize the session runtime"))
        pr_channel_exit_with_error(&err);
    pr_channel_send_begin();
    pr_host_channel_lock();
    for (;;) {
        pr_fork_checkpoint();
        cleanup_pyobject PyObject *request = await_request();
        if (!request)
            _exit(EXIT_FAILURE);
        pr_host_channel_unlock();
        cleanup_buffer struct pr_buffer out = {};
        pid_t session_pid = getpid();
        serve_request(request, &out);
        pr_streams_flush();
        if (getpid() != session_pid)
            _exit(EXIT_SUCCESS); /* This process is a child that the executed code forked. */
        pr_host_channel_lock();
        pr_host_channel_send_frames(&out);
    }
}
