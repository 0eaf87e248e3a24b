#include "guest/sandbox/prompts.h"

#include "common/ipc/sandbox_protocol.h"
#include "common/ipc/zygote_protocol.h"
#include "guest/policy/rules.h"
#include "guest/python/streams.h"

#include <sys/uio.h>

static PyObject *recording_input;
static uint32_t stdout_offset;

/* Interposes the C library's write, which Python calls, to count the bytes written to stdout.
 * A pipe has no file offset that could be queried instead. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
[[gnu::visibility("default")]] ssize_t write(int fd, const void *bytes, size_t size) {
    ssize_t written_size = writev(fd, &(struct iovec){(void *)bytes, size}, 1);
    if (fd == STDOUT_FILENO && written_size > 0)
        __atomic_fetch_add(&stdout_offset, (uint32_t)written_size, __ATOMIC_RELAXED);
    return written_size;
}

/* At the first call, reports an empty range at the end of any output that precedes the read. */
static void report_first_read() {
    static bool has_read_input;
    if (has_read_input)
        return;
    has_read_input = true;
    pr_streams_flush();
    struct pr_prompt marker = {.start = stdout_offset, .end = stdout_offset};
    if (marker.end > 0)
        (void)pr_send_struct(PR_FD_CHANNEL, PR_MSG_PROMPT, &marker, nullptr);
}

/* Implements input(): prints the prompt, reports its byte range and calls `real_input` with no
 * prompt. */
static PyObject *read_input_and_record_prompt(PyObject *real_input, PyObject *const *args,
                                              Py_ssize_t arg_count) {
    report_first_read();
    cleanup_pyobject PyObject *stdout_stream =
        arg_count == 1 ? Py_XNewRef(PyDict_GetItem(pr_get_sys_dict(), PY_NAME("stdout"))) : nullptr;
    if (!stdout_stream || stdout_stream == Py_None)
        return PyObject_Vectorcall(real_input, args, (size_t)arg_count, nullptr);
    pr_streams_flush();
    struct pr_prompt prompt = {.start = stdout_offset};
    if (PyFile_WriteObject(args[0], stdout_stream, Py_PRINT_RAW) != 0)
        return nullptr;
    pr_streams_flush();
    prompt.end = stdout_offset;
    if (prompt.end > prompt.start)
        (void)pr_send_struct(PR_FD_CHANNEL, PR_MSG_PROMPT, &prompt, nullptr);
    return PyObject_CallNoArgs(real_input);
}

bool pr_prompts_init() {
    static PyMethodDef definition = {.ml_name = "input",
                                     .ml_meth = PY_FUNCTION(read_input_and_record_prompt),
                                     .ml_flags = METH_FASTCALL};
    recording_input = PyCFunction_New(&definition, pr_get_builtin("input"));
    return recording_input != nullptr;
}

bool pr_prompts_start_recording() {
    stdout_offset = 0;
    return pr_rules_replace_builtin(PY_NAME("input"), recording_input);
}
