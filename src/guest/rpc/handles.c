#include "guest/rpc/handles.h"

#include "guest/rpc/access_control.h"
#include "guest/rpc/status.h"

static PyObject *exported_objects; /* ID -> object */
static PyObject *imported_proxies; /* ID -> address of the proxy or class proxy */
static struct pr_buffer released_ids;
static uint64_t import_count;

bool pr_handles_init() {
    exported_objects = PyDict_New();
    imported_proxies = PyDict_New();
    return exported_objects && imported_proxies;
}

static PyObject *find_entry(PyObject *table, int64_t id) {
    cleanup_pyobject PyObject *key = PyLong_FromLongLong(id);
    return key ? PyDict_GetItem(table, key) : nullptr;
}

static void remove_entry(PyObject *table, int64_t id) {
    cleanup_pyobject PyObject *key = PyLong_FromLongLong(id);
    if (key && PyDict_GetItem(table, key))
        PyDict_DelItem(table, key);
}

bool pr_handles_export_object(PyObject *object) {
    if (pr_rpc_is_test_runner()) {
        pr_rpc_mark_inexact();
        if (!pr_access_check_export(object))
            return false;
    }
    cleanup_pyobject PyObject *key = PyLong_FromLongLong((intptr_t)object);
    return key && PyDict_SetItem(exported_objects, key, object) == 0;
}

PyObject *pr_handles_find_exported(int64_t id) {
    return find_entry(exported_objects, id);
}

bool pr_handles_is_exported(PyObject *object) {
    return pr_handles_find_exported((intptr_t)object) != nullptr;
}

PyObject *pr_handles_find_imported(int64_t id) {
    PyObject *address = find_entry(imported_proxies, id);
    return address ? PyLong_AsVoidPtr(address) : nullptr;
}

uint64_t pr_handles_get_import_count() {
    return import_count;
}

bool pr_handles_add_imported(int64_t id, PyObject *proxy) {
    import_count++;
    cleanup_pyobject PyObject *key = PyLong_FromLongLong(id), *address = PyLong_FromVoidPtr(proxy);
    return key && address && PyDict_SetItem(imported_proxies, key, address) == 0;
}

void pr_handles_release_imported(int64_t id) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    remove_entry(imported_proxies, id);
    pr_put_int(&released_ids, id);
    PyErr_Restore(type, value, traceback);
}

void pr_handles_encode_released(struct pr_buffer *out, bool flushes_queue) {
    struct pr_reader queue = {.remaining = pr_buffer_get_span(&released_ids)};
    while (flushes_queue && queue.remaining.size > 0) {
        int64_t id = pr_get_int(&queue);
        /* The peer may have sent `id` again after its first proxy was destroyed. */
        if (id != 0 && !pr_handles_find_imported(id))
            pr_put_int(out, id);
    }
    pr_put_int(out, 0);
    if (flushes_queue)
        released_ids.size = 0;
}

void pr_handles_decode_released(struct pr_reader *in) {
    for (int64_t id; (id = pr_get_int(in)) != 0;)
        remove_entry(exported_objects, id);
}
