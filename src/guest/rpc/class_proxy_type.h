/* class_proxy_type.h: defines the metaclass of class proxies, and creates the class proxy for a
 * received class. */
#pragma once

#include "guest/python/python.h"

#include "guest/rpc/class_proxy.h"

[[nodiscard]] bool pr_class_proxy_type_init();

/* Validates `description`, and returns a new class proxy that is imported under its ID. The class
 * proxy is never destroyed, because the peer describes each class only once. */
PyObject *pr_create_class_proxy(const struct pr_class_description *description);
