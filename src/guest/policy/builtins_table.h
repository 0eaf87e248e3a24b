/* builtins_table.h: the dict of builtins that the submission sees. It omits the denied builtins,
 * and wraps those that could bypass a rule in guards. The real module `builtins` is not modified,
 * because libraries such as dataclasses and namedtuple generate and execute code. */
#pragma once

#include "guest/python/python.h"

[[nodiscard]] bool pr_builtins_table_init();

/* Returns a borrowed reference to the table. */
PyObject *pr_builtins_table_get_dict();

/* Sets the directory to which open() is restricted. `path` is absolute, and is not copied. */
void pr_builtins_table_set_working_directory(const char *path);
