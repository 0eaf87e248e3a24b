#include "guest/test_runner/sandbox_output.h"

#include "common/ipc/zygote_protocol.h"
#include "guest/rpc/status.h"
#include "guest/test_runner/reporter.h"

#include <poll.h>

constexpr int RPC_INDEX = 0;
/* Further muted output is sent as newlines, so that the host's output limit applies to it. */
constexpr size_t MAX_DISCARDED_SIZE = 1 << 20;

/* Each pipe is at the index of its stream's descriptor number. */
static struct pollfd poll_fds[] = {
    [RPC_INDEX] = {.fd = PR_FD_RPC, .events = POLLIN},
    [STDOUT_FILENO] = {.fd = PR_FD_SANDBOX_STDOUT, .events = POLLIN},
    [STDERR_FILENO] = {.fd = PR_FD_SANDBOX_STDERR, .events = POLLIN},
};
/* The output of each stream since the last RPC message. The host's output limit bounds it. */
static struct pr_buffer pending_output[STDERR_FILENO + 1];
static struct {
    bool is_enabled;
    size_t size;
} muting;

void pr_sandbox_output_set_muted(bool is_muted) {
    muting.is_enabled = is_muted;
    muting.size = 0;
}

/* Reads once from the pipe of `stream` and sends the bytes to the host. */
static void forward_pipe(int stream) {
    static char bytes[64 << 10];
    ssize_t size = TEMP_FAILURE_RETRY(read(poll_fds[stream].fd, bytes, sizeof bytes));
    if (size <= 0) {
        poll_fds[stream].fd = -1;
        return;
    }
    pr_buffer_append(&pending_output[stream], bytes, (size_t)size);
    if (muting.is_enabled) {
        muting.size += (size_t)size;
        if (muting.size <= MAX_DISCARDED_SIZE)
            return;
        memset(bytes, '\n', (size_t)size);
    }
    pr_reporter_send_output(stream, (struct pr_span){bytes, (size_t)size});
}

/* Forwards output until the RPC socket is readable. The sandbox flushes its streams before each
 * message, so all of its earlier output is in the pipes by then. */
static void forward_until_message() {
    while (TEMP_FAILURE_RETRY(poll(poll_fds, PR_COUNT(poll_fds), -1)) > 0) {
        for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
            if (poll_fds[stream].revents)
                forward_pipe(stream);
        if (poll_fds[RPC_INDEX].revents)
            return;
    }
}

/* Writes the pending output of `stream` to the attribute `name` of sys, if a test has made that
 * differ from the attribute `original_name`. */
static void write_to_replaced_stream(int stream, PyObject *name, PyObject *original_name) {
    if (pending_output[stream].size == 0)
        return;
    cleanup_buffer struct pr_buffer bytes = pending_output[stream];
    pending_output[stream] = (struct pr_buffer){};
    cleanup_pyobject PyObject *file = Py_XNewRef(PyDict_GetItem(pr_get_sys_dict(), name));
    if (!file || file == PyDict_GetItem(pr_get_sys_dict(), original_name))
        return;
    /* The pipe also carries output that bypasses sys.stdout, and loses the boundaries of writes. */
    pr_rpc_mark_inexact();
    cleanup_pyobject PyObject *text = pr_span_to_str(pr_buffer_get_span(&bytes));
    Py_XDECREF(text ? PyObject_CallMethodOneArg(file, PY_NAME("write"), text) : nullptr);
    PyErr_Clear();
}

static void on_message() {
    write_to_replaced_stream(STDOUT_FILENO, PY_NAME("stdout"), PY_NAME("__stdout__"));
    write_to_replaced_stream(STDERR_FILENO, PY_NAME("stderr"), PY_NAME("__stderr__"));
}

struct pr_rpc_hooks pr_sandbox_output_get_hooks() {
    return (struct pr_rpc_hooks){.wait_for_input = forward_until_message, .on_message = on_message};
}
