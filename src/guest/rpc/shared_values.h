/* shared_values.h: tracks the values that both processes hold. Each process keeps its copy under a
 * common ID, with a snapshot of the contents that were last transferred. Every message carries the
 * changes since then, so an in-place change is visible to both processes, and a large unchanged
 * value is sent as its ID alone. */
#pragma once

#include "guest/python/python.h"

#include "common/ipc/frame.h"

/* Counts the messages that this process has sent and received, starting at 1. */
typedef uint64_t pr_message_number;

/* Starts a message and returns its number. `received_size` is the size of a message that will be
 * decoded, or 0 for one that will be encoded. */
pr_message_number pr_shared_values_begin_message(size_t received_size);
/* Restores a test's budget for checking values that its messages do not reference. */
void pr_shared_values_reset_budget();
/* Returns true if the budget was reset since the last call. */
bool pr_shared_values_take_reset_flag();

/* These two lookups mark the value as referenced by the current message. They return 0 or null,
 * with no exception, if the value is not shared. The returned object is borrowed. */
int64_t pr_shared_values_find_id(PyObject *object);
PyObject *pr_shared_values_find_object(int64_t id);

/* Shares `object` under a new ID. Returns the ID, or 0 on failure. */
int64_t pr_shared_values_add_local(PyObject *object);
/* Shares `object` under the untrusted `id` that the peer chose. */
[[nodiscard]] bool pr_shared_values_add_remote(int64_t id, PyObject *object);

/* Returns true if the contents of `container` have been transferred before. */
bool pr_shared_values_has_snapshot(PyObject *container);

/* Returns true if the small, immutable `object` should be shared so that it keeps its identity.
 * That is so only on an inexact connection, whose tests may use `is`, and for a limited number. */
bool pr_shared_values_should_keep_identity(PyObject *object);

/* Returns how many leading items of the list `container` match its snapshot, or 0 for any other
 * type of container. */
Py_ssize_t pr_shared_values_count_unchanged_prefix(PyObject *container);
/* Records that the list `items` was just transferred as the contents of `container` after its first
 * `prefix_length` items. */
[[nodiscard]] bool pr_shared_values_update_snapshot(PyObject *container, Py_ssize_t prefix_length,
                                                    PyObject *items);

/* Returns a new patch for the changes to `container`, or null; see pr_container_patch_create. */
PyObject *pr_shared_values_create_patch(PyObject *container, Py_ssize_t *deleted_count);
/* Records that `patch` was just transferred for `container`, which contains its changes. */
[[nodiscard]] bool pr_shared_values_record_patch(PyObject *container, PyObject *patch);

/* Appends the containers that differ from their snapshots to the list `changed`. Always checks the
 * values referenced by message `since` or later, and checks the others while the budget lasts.
 * Skipping a value makes the connection inexact. */
[[nodiscard]] bool pr_shared_values_find_changed(pr_message_number since, PyObject *changed);

/* Appends the list that ends each message, terminated by 0: the IDs of the values that this process
 * no longer uses. The list is empty unless `checked_changes` says that the message called
 * pr_shared_values_find_changed. */
void pr_shared_values_encode_dropped(struct pr_buffer *out, bool checked_changes);
/* Reads such a list and stops sharing the values that it names. */
void pr_shared_values_decode_dropped(struct pr_reader *in);
