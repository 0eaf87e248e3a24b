/* native_module.h: the module _proctor_session, through which a session's Python runtime calls the
 * host and the policy. _proctor_session.pyi lists its functions. */
#pragma once

#include "guest/python/python.h"

/* Adds the module to sys.modules. Returns false with a Python exception set on failure. */
[[nodiscard]] bool pr_session_register_native_module();
