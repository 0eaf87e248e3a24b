/* proxy_type.h: defines the Python type of proxies, and creates the proxy for a received handle. */
#pragma once

#include "guest/python/python.h"

[[nodiscard]] bool pr_proxy_type_init();

/* Returns a new reference to the proxy for the handle `id`. The untrusted `class_or_kind` is a
 * class proxy, or a pr_handle_kind as an int. For a coroutine, returns a local coroutine that wraps
 * the proxy. */
PyObject *pr_get_or_create_proxy(int64_t id, PyObject *class_or_kind);
