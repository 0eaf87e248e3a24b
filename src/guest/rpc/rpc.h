/* rpc.h: lets tests in the test runner use a submission that runs in a sandbox. Plain data is sent
 * by value, and every other object as a handle that the receiver wraps in a proxy. The test runner
 * treats every byte from the sandbox as hostile.
 *
 * The modules of this directory form layers, and each layer calls only those listed after it:
 *
 *   entry points   rpc, class_checks, identity_scan
 *   serialization  encoder, decoder, class_overrides
 *   proxy behavior proxy_type, class_proxy_type, class_traits, proxy_protocols, proxy_operators,
 *                  forwarding, copy_proxy, comparison_probe
 *   transport      request, connection, operations, remote_exception, message
 *   object tables  proxy, class_proxy, handles, shared_values, call_log
 *   values         containers, container_patch, value_types, assignment_objects, instance_state,
 *                  set_layout, exception_codec, library
 *   state          status, access_control, cpu_accounting, spin_wait
 *
 * The one exception is struct pr_rpc_codec, through which a message calls the serialization layer.
 */
#pragma once

#include "guest/python/python.h"

#include "guest/rpc/connection.h"

/* Creates the types and tables of the RPC layer. The zygote calls it once, before it forks. */
[[nodiscard]] bool pr_rpc_init();

/* In a sandbox: sends a handle for `module`, serves requests until the test runner closes the
 * socket, and exits. Exception reports give line numbers in `file_name`. */
[[noreturn]] void pr_rpc_serve_module(PyObject *module, const char *file_name);

/* In a test runner: waits for the sandbox, and returns a new proxy for its module. An object that a
 * test reads from this proxy is marked as under test. */
PyObject *pr_rpc_connect(struct pr_rpc_hooks hooks);

/* Returns true if `value` represents an object of the peer: a proxy, a class proxy or a copy proxy.
 */
bool pr_rpc_is_remote_object(PyObject *value);

/* Clears the status events, the call log and the change detection budget for the next test. */
void pr_rpc_reset_test_state();
