#include "guest/test_runner/code_cache.h"

#include "common/ipc/frame.h"
#include "common/ipc/sandbox_protocol.h"
#include "guest/rpc/status.h"
#include "guest/test_runner/allowlist.h"

#include <marshal.h>

/* A dict from (start symbol, source) to (code object, whether it is exact). It is null in a sandbox
 * that runs unsealed tests. */
static PyObject *cache;
static PyObject *submission_name;
static bool is_first_test_runner;

bool pr_code_cache_init(struct pr_span marshalled_cache, const char *module_name) {
    is_first_test_runner = marshalled_cache.size == 0;
    cache = is_first_test_runner ? PyDict_New()
                                 : PyMarshal_ReadObjectFromString(
                                       marshalled_cache.data, (Py_ssize_t)marshalled_cache.size);
    submission_name = cache ? PyUnicode_DecodeFSDefault(module_name) : nullptr;
    return submission_name != nullptr;
}

static PyObject *create_entry(const char *source, const char *file_name, int start) {
    cleanup_pyobject PyObject *code = Py_CompileString(source, file_name, start);
    cleanup_pyobject PyObject *codes = code ? PyTuple_Pack(1, code) : nullptr;
    if (!codes)
        return nullptr;
    bool is_exact = pr_allowlist_accepts_code(codes, submission_name, nullptr);
    return PyTuple_Pack(2, code, is_exact ? Py_True : Py_False);
}

PyObject *pr_code_cache_compile_source(const char *source, const char *file_name, int start) {
    if (!cache)
        return Py_CompileString(source, file_name, start);
    cleanup_pyobject PyObject *key = Py_BuildValue("iy", start, source);
    cleanup_pyobject PyObject *entry = key ? Py_XNewRef(PyDict_GetItem(cache, key)) : nullptr;
    if (!entry) {
        entry = key ? create_entry(source, file_name, start) : nullptr;
        if (!entry || PyDict_SetItem(cache, key, entry) != 0)
            return nullptr;
    }
    if (PyTuple_GET_ITEM(entry, 1) != Py_True)
        pr_rpc_mark_inexact();
    return Py_NewRef(PyTuple_GET_ITEM(entry, 0));
}

void pr_code_cache_encode(struct pr_buffer *out) {
    cleanup_pyobject PyObject *bytes =
        is_first_test_runner && PyDict_GET_SIZE(cache) > 0
            ? PyMarshal_WriteObjectToString(cache, Py_MARSHAL_VERSION)
            : nullptr;
    PyErr_Clear();
    if (!bytes || (size_t)PyBytes_GET_SIZE(bytes) > PR_MAX_REPORT_SIZE)
        return;
    size_t frame_offset = pr_frame_begin(out, PR_MSG_CODE_CACHE);
    pr_buffer_append(out, PyBytes_AS_STRING(bytes), (size_t)PyBytes_GET_SIZE(bytes));
    pr_frame_end(out, frame_offset);
}
