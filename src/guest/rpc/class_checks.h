/* class_checks.h: the builtins that must know about class proxies, for tests. A class proxy derives
 * from no library class, so isinstance and issubclass ask the sandbox about library classes. They
 * never ask about a value type or an exception class, which a proxy must not impersonate. */
#pragma once

#include "guest/python/python.h"

/* Returns a new dict that maps "isinstance", "issubclass" and "super" to their replacements. It
 * also has "__proctor_get_type__", to which a compiled test passes the function and the argument of
 * each call `type(argument)`. */
PyObject *pr_class_checks_new();
