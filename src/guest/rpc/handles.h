/* handles.h: the tables of objects that are sent by reference. The owner exports an object under
 * its address as the handle ID, and the peer imports that ID as a proxy or a class proxy. */
#pragma once

#include "guest/python/python.h"

#include "common/ipc/frame.h"

[[nodiscard]] bool pr_handles_init();

/* Keeps `object` alive until the peer releases it. The test runner applies access control first. */
[[nodiscard]] bool pr_handles_export_object(PyObject *object);
bool pr_handles_is_exported(PyObject *object);

/* These two functions return a borrowed reference, or null with no exception if `id` is unknown. */
PyObject *pr_handles_find_exported(int64_t id);
PyObject *pr_handles_find_imported(int64_t id);

/* Returns how many handles this process has imported so far. */
uint64_t pr_handles_get_import_count();

/* Registers `proxy` for `id`. The table holds no reference, so the destructor of `proxy` must call
 * pr_handles_release_imported. */
[[nodiscard]] bool pr_handles_add_imported(int64_t id, PyObject *proxy);
/* Unregisters `id` and queues its release for the next message. Preserves a pending exception. */
void pr_handles_release_imported(int64_t id);

/* Appends the list of released IDs that starts each message, terminated by 0. Unless
 * `flushes_queue` is set, the list is empty and the IDs stay queued. */
void pr_handles_encode_released(struct pr_buffer *out, bool flushes_queue);
/* Reads such a list and drops the exported objects that it names. */
void pr_handles_decode_released(struct pr_reader *in);
