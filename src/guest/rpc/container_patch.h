/* container_patch.h: describes a small change to a large list or dict, so that the rest of the
 * container is not sent again. A patch is a flat list: the deleted keys, then each assigned key or
 * index followed by its value. A snapshot is a list of items as in containers.h. */
#pragma once

#include "guest/python/python.h"

/* Returns a new patch that turns `snapshot` into the contents of `container`, and stores the number
 * of its deleted keys in `deleted_count`. Returns null, with no exception, if the contents should
 * be sent instead. */
PyObject *pr_container_patch_create(PyObject *container, PyObject *snapshot,
                                    Py_ssize_t *deleted_count);

/* Applies the untrusted `patch` and `deleted_count` to `container`. */
[[nodiscard]] bool pr_container_patch_apply(PyObject *container, PyObject *patch,
                                            int64_t deleted_count);

/* Updates `snapshot` in place to the contents of `container`, which was just patched. */
[[nodiscard]] bool pr_container_patch_update_snapshot(PyObject *container, PyObject *snapshot);
