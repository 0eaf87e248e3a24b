/* native_module.h: the module _proctor_native, which gives the Python runtime access to the RPC
 * connection and the host. guest/python/_proctor_native.pyi documents its functions. */
#pragma once

#include "guest/python/python.h"

/* Creates the module. This is the init function for PyImport_AppendInittab. */
PyObject *pr_native_module_new();
