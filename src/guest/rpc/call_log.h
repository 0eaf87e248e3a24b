/* call_log.h: records a test's last call to the submission, for the feedback. The call is formatted
 * immediately, because it may modify its arguments, and because references to them would keep the
 * sandbox's objects alive. */
#pragma once

#include "guest/python/python.h"

/* Records a call of the function `name`, if call logging is enabled and `name` is not null.
 * `keywords` may be null. Never fails. */
void pr_call_log_record_call(PyObject *name, PyObject *args, PyObject *keywords);
/* Records the address of `result`, or of the pending exception if it is null, without taking a
 * reference. Does nothing if the last call already has a result. */
void pr_call_log_record_result(PyObject *result);
void pr_call_log_clear();

/* Returns a borrowed reference to the last call as a str, or null if there is none. */
PyObject *pr_call_log_get_last_call();
/* Returns the tuple (code object, instruction offset) of the last call's caller, or None. */
PyObject *pr_call_log_get_call_site();
/* Returns true if `value` is at the address of what the last call returned or raised. Equal small
 * values share an address, so check the call site too. */
bool pr_call_log_is_last_result(PyObject *value);
