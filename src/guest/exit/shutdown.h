/* shutdown.h: ends a program with the same steps as python3. It does not finalize the objects
 * inherited from the zygote, because that would take longer than most runs. */
#pragma once

#include "guest/python/python.h"

/* Initializes this module. Call it in the zygote. */
[[nodiscard]] bool pr_shutdown_init();
/* Returns the exit status for the SystemExit `exception`. If its code is not an integer or None,
 * prints the code to sys.stderr. */
int pr_handle_system_exit(PyObject *exception);
/* Passes `exception` to sys.excepthook if the program has replaced the hook. Otherwise prints
 * `traceback`, which may be null. */
void pr_print_uncaught_exception(PyObject *exception, const char *traceback);
/* Joins threads, runs atexit handlers, finalizes the objects of `module` and of the modules in
 * its directory, flushes the streams and
 * exits with `status`. Steals the reference to `module`. */
[[noreturn]] void pr_shut_down_interpreter(PyObject *module, int status);
