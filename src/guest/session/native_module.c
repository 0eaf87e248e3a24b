#include "guest/session/native_module.h"

#include "guest/policy/rules.h"
#include "guest/python/streams.h"
#include "guest/session/host_channel.h"

constexpr Py_ssize_t DATA_CHUNK_SIZE = 128 * 1024;

/* Sends `payload` to the host and returns the response as bytes. Raises KeyboardInterrupt if the
 * host interrupts the execution instead. */
static PyObject *send_host_request(enum pr_host_request_type type, struct pr_span payload) {
    if (payload.size > PR_MAX_HOST_REQUEST_SIZE)
        return PyErr_Format(PyExc_ValueError, "the tool call arguments are larger than %d MB",
                            PR_MAX_HOST_REQUEST_SIZE >> 20);
    cleanup_buffer struct pr_buffer out = {};
    pr_tagged_message_encode(&out, PR_MSG_HOST_REQUEST, (int)type, payload);
    pr_streams_flush();
    pr_host_channel_lock();
    pr_host_channel_send_frames(&out);
    struct pr_frame frame;
    pr_host_channel_await_frame(PR_MSG_HOST_RESPONSE, &frame, nullptr);
    int interrupted;
    bool has_response =
        pr_tagged_message_decode(&frame.fields, true, &interrupted, &payload) && !interrupted;
    PyObject *response = has_response ? pr_span_to_bytes(payload) : nullptr;
    pr_host_channel_unlock();
    if (!has_response)
        PyErr_SetNone(PyExc_KeyboardInterrupt);
    return response;
}

static PyObject *request_input(PyObject *, PyObject *) {
    return send_host_request(PR_HOST_REQUEST_INPUT, pr_span_from_string(nullptr));
}

static PyObject *call_tools(PyObject *, PyObject *calls) {
    return PyBytes_Size(calls) < 0
               ? nullptr
               : send_host_request(PR_HOST_REQUEST_TOOL_CALLS, pr_bytes_to_span(calls));
}

static PyObject *send_data(PyObject *, PyObject *data) {
    Py_buffer view;
    if (PyObject_GetBuffer(data, &view, PyBUF_SIMPLE) != 0)
        return nullptr;
    pr_host_channel_lock();
    for (Py_ssize_t offset = 0; offset < view.len; offset += DATA_CHUNK_SIZE)
        if (!pr_send_fixed_frame(PR_FD_CHANNEL, PR_MSG_EXECUTION_DATA, (char *)view.buf + offset,
                                 (size_t)Py_MIN(view.len - offset, DATA_CHUNK_SIZE), nullptr))
            _exit(EXIT_FAILURE);
    pr_host_channel_unlock();
    PyBuffer_Release(&view);
    Py_RETURN_NONE;
}

static PyObject *compile_source(PyObject *, PyObject *args) {
    PyObject *source, *file_name;
    int flags;
    return PyArg_ParseTuple(args, "UUi", &source, &file_name, &flags)
               ? pr_rules_compile_execution(source, file_name, nullptr, flags & PyCF_MASK)
               : nullptr;
}

static PyObject *is_name_allowed(PyObject *, PyObject *args) {
    const char *kind;
    PyObject *name, *member = nullptr;
    if (!PyArg_ParseTuple(args, "sU|U", &kind, &name, &member))
        return nullptr;
    enum pr_rule_kind rule = strcmp(kind, "import") == 0    ? PR_RULE_IMPORTS
                             : strcmp(kind, "keyword") == 0 ? PR_RULE_KEYWORDS
                                                            : PR_RULE_ATTRIBUTES;
    return PyBool_FromLong(pr_rules_is_allowed(rule, name, member));
}

bool pr_session_register_native_module() {
    static PyMethodDef functions[] = {
        {.ml_name = "request_input", .ml_meth = request_input, .ml_flags = METH_NOARGS},
        {.ml_name = "call_tools", .ml_meth = call_tools, .ml_flags = METH_O},
        {.ml_name = "send_data", .ml_meth = send_data, .ml_flags = METH_O},
        {.ml_name = "compile_source", .ml_meth = compile_source, .ml_flags = METH_VARARGS},
        {.ml_name = "is_name_allowed", .ml_meth = is_name_allowed, .ml_flags = METH_VARARGS},
        {},
    };
    static PyModuleDef definition = {
        .m_base = PyModuleDef_HEAD_INIT, .m_name = "_proctor_session", .m_methods = functions};
    cleanup_pyobject PyObject *module = PyModule_Create(&definition);
    return module && PyDict_SetItemString(PyImport_GetModuleDict(), definition.m_name, module) == 0;
}
