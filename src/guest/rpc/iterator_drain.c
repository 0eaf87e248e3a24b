#include "guest/rpc/iterator_drain.h"

#include "guest/rpc/request.h"
#include "guest/rpc/status.h"

/* The instruction that last requested a hint. The frame is only compared, and may have been freed.
 */
static thread_local struct {
    const PyFrameObject *frame;
    int offset;
} hint;

/* A proxy whose original is exhausted, and an iterator over the items that are not yet returned. */
static thread_local PyObject *drained_proxy, *remaining_items;

PyObject *pr_iterator_drain_record_hint(PyObject *, PyObject *) {
    PyFrameObject *frame = pr_rpc_is_test_runner() ? PyEval_GetFrame() : nullptr;
    hint.frame = frame;
    hint.offset = frame ? PyFrame_GetLasti(frame) : 0;
    Py_RETURN_NOTIMPLEMENTED;
}

/* Returns whether the current instruction requested the last hint, and clears that record. */
static bool take_hint() {
    const PyFrameObject *hint_frame = TAKE_PTR(hint.frame);
    PyFrameObject *frame = hint_frame ? PyEval_GetFrame() : nullptr;
    return frame && frame == hint_frame && PyFrame_GetLasti(frame) == hint.offset;
}

static bool drain_iterator(PyObject *proxy) {
    cleanup_pyobject PyObject *items = pr_request_object(PR_OP_DRAIN, proxy, nullptr, nullptr);
    if (items && !PyTuple_CheckExact(items))
        return pr_rpc_raise_malformed("the items of an iterator are not a tuple");
    PyObject *iterator = items ? PyObject_GetIter(items) : nullptr;
    if (!iterator)
        return false;
    Py_XSETREF(remaining_items, iterator);
    Py_XSETREF(drained_proxy, Py_NewRef(proxy));
    return true;
}

PyObject *pr_iterator_drain_get_next_item(PyObject *proxy) {
    if (take_hint() && proxy != drained_proxy && !drain_iterator(proxy))
        return nullptr;
    if (proxy != drained_proxy)
        return pr_request_object(PR_OP_NEXT, proxy, nullptr, nullptr);
    PyObject *item = PyIter_Next(remaining_items);
    if (!item) {
        Py_CLEAR(remaining_items);
        Py_CLEAR(drained_proxy);
    }
    return item;
}
