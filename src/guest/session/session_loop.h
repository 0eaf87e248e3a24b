/* session_loop.h: the main loop of a session's sandbox. common/ipc/session_protocol.h describes the
 * messages. */
#pragma once

#include "guest/python/python.h"

/* Sends BEGIN, then runs executions in the namespace of `main_module` until the host closes the
 * channel. The sandbox must be fully confined. */
[[noreturn]] void pr_session_serve_executions(PyObject *main_module);
