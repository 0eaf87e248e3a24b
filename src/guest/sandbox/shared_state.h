/* shared_state.h: finds a submission that modifies the builtins, a library or an interpreter
 * setting. In one process the tests would use the modified state, so its execution is inexact. A
 * submission that hides such a change gains nothing, because sealed tests never see the change. */
#pragma once

#include "guest/python/python.h"

/* Returns whether the module `code` appears to modify such state, or can reach mutable data in
 * `setup_globals`, of which the test runner has its own copy. That dict may be null. Never fails.
 */
bool pr_shared_state_is_modified_by_code(PyObject *code, PyObject *setup_globals);
