/* encoder.h: serializes a Python value in the format of wire_format.h. */
#pragma once

#include "guest/python/python.h"

#include "guest/rpc/shared_values.h"

/* Appends `value` to `out`, and appends to the list `memo`. Unless `since` is 0, also appends the
 * changes to shared containers that pr_shared_values_find_changed finds for `since`.
 *
 * The caller must own a reference to `value` and release it immediately afterwards: a container
 * with no other reference is moved to the peer instead of shared. */
[[nodiscard]] bool pr_rpc_encode_value(struct pr_buffer *out, PyObject *value, PyObject *memo,
                                       pr_message_number since);
