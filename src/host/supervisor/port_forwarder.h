/* port_forwarder.h: forwards connections from the host's listening ports into a sandbox's private
 * network. Only the namespace monitor can create a socket in that network, so the forwarder
 * requests one for each connection. The sandbox cannot open a connection in the other direction. */
#pragma once

#include "host/supervisor/sandbox_process.h"

#include <glib.h>

struct pr_port_forwarder;

/* Starts accepting connections on `ports` (see ports.h). `ports` and `sandbox` must outlive the
 * forwarder. */
struct pr_port_forwarder *pr_port_forwarder_new(struct event_base *loop, const GArray *ports,
                                                struct pr_sandbox_process *sandbox);
/* Connects the oldest waiting client through `socket_fd`, which is -1 if the namespace monitor
 * failed to create a socket. Takes ownership of `socket_fd`. */
void pr_port_forwarder_connect_client(struct pr_port_forwarder *forwarder, int socket_fd);
/* Closes all connections and frees `forwarder`, which may be null. */
void pr_port_forwarder_free(struct pr_port_forwarder *forwarder);
