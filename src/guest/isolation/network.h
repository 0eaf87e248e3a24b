/* network.h: a private network namespace whose only interface is loopback. */
#pragma once

#include "common/base/error.h"

/* Enters a new network namespace and brings its loopback interface up. The caller needs the
 * capabilities of a user namespace that it has just created. */
[[nodiscard]] bool pr_create_loopback_network(struct pr_error *err);
