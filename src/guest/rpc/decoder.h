/* decoder.h: builds a Python value from untrusted bytes in the format of wire_format.h. */
#pragma once

#include "guest/python/python.h"

#include "common/ipc/frame.h"

/* Reads one value from `in` and returns a new reference to it. Applies the changes to shared
 * containers that come with the value, and appends to the list `memo`. */
PyObject *pr_rpc_decode_value(struct pr_reader *in, PyObject *memo);
