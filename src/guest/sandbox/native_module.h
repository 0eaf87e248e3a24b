/* native_module.h: the Python module _proctor_sandbox, with which the runtime executes the
 * submission again or as a program. guest/python/_proctor_sandbox.pyi documents its functions. */
#pragma once

#include "guest/python/python.h"

/* Adds the module to sys.modules. Call it in the zygote. */
[[nodiscard]] bool pr_sandbox_register_native_module();
