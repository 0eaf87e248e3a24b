#include "guest/rpc/rpc.h"

#include "guest/rpc/assignment_objects.h"
#include "guest/rpc/call_log.h"
#include "guest/rpc/class_proxy.h"
#include "guest/rpc/class_proxy_type.h"
#include "guest/rpc/copy_proxy.h"
#include "guest/rpc/decoder.h"
#include "guest/rpc/encoder.h"
#include "guest/rpc/handles.h"
#include "guest/rpc/message.h"
#include "guest/rpc/proxy.h"
#include "guest/rpc/proxy_protocols.h"
#include "guest/rpc/proxy_type.h"
#include "guest/rpc/remote_exception.h"
#include "guest/rpc/shared_values.h"
#include "guest/rpc/status.h"
#include "guest/rpc/value_types.h"

bool pr_rpc_init() {
    pr_rpc_message_set_codec((struct pr_rpc_codec){.encode_value = pr_rpc_encode_value,
                                                   .decode_value = pr_rpc_decode_value,
                                                   .is_remote_object = pr_rpc_is_remote_object});
    return pr_handles_init() && pr_assignment_objects_init() && pr_proxy_type_init() &&
           pr_class_proxy_type_init() && pr_copy_proxy_init() && pr_value_types_init() &&
           pr_remote_exception_init();
}

void pr_rpc_serve_module(PyObject *module, const char *file_name) {
    pr_connection_serve_requests(module, file_name);
    _exit(EXIT_SUCCESS);
}

PyObject *pr_rpc_connect(struct pr_rpc_hooks hooks) {
    pr_rpc_set_test_runner_role();
    cleanup_pyobject PyObject *module = pr_connection_receive_first_value(hooks);
    if (module && pr_is_proxy(module)) {
        pr_proxy_set_flag(module, PR_PROXY_MODULE);
        return TAKE_PTR(module);
    }
    if (module)
        pr_rpc_raise_malformed("the first value is not a module handle");
    return pr_connection_raise_disconnected();
}

bool pr_rpc_is_remote_object(PyObject *value) {
    return pr_is_proxy(value) || pr_is_class_proxy(value) || pr_copy_proxy_get_original(value);
}

void pr_rpc_reset_test_state() {
    pr_rpc_clear_test_events();
    pr_call_log_clear();
    pr_shared_values_reset_budget();
    pr_proxy_protocols_clear_exception_classes();
}
