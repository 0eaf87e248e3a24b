#include "guest/rpc/message.h"

#include "common/ipc/socket.h"
#include "common/ipc/zygote_protocol.h"
#include "guest/python/streams.h"
#include "guest/rpc/handles.h"
#include "guest/rpc/spin_wait.h"
#include "guest/rpc/status.h"
#include "guest/rpc/wire_format.h"

#include <poll.h>

constexpr size_t MAX_IDLE_BUFFER_SIZE = 1 << 20;

/* The bits of the integer that ends a message. */
enum trailer_flag { SENDER_IS_INEXACT = 1, BUDGET_WAS_RESET = 2 };

static struct pr_rpc_codec codec;
static struct pr_receive_buffer receive_buffer = {.max_frame_size = PR_RPC_MAX_VALUE_SIZE};
static thread_local int codec_depth;

void pr_rpc_message_set_codec(struct pr_rpc_codec new_codec) {
    codec = new_codec;
}

bool pr_rpc_message_is_in_progress() {
    return codec_depth > 0;
}

/* Flushes the streams `name` and `original_name` of the module sys. Skips a proxy for a stream that
 * a test installed, which the test flushes. */
static void flush_local_stream(PyObject *name, PyObject *original_name) {
    PyObject *stream = PyDict_GetItem(pr_get_sys_dict(), name);
    if (stream != PyDict_GetItem(pr_get_sys_dict(), original_name))
        pr_stream_flush(original_name);
    if (stream && !codec.is_remote_object(stream))
        pr_stream_flush(name);
}

/* Appends `value` and the dropped shared values to `out`. Steals `value` and `memo`. */
static bool encode_body(struct pr_buffer *out, PyObject *value, PyObject *memo,
                        pr_message_number since) {
    codec_depth++;
    bool succeeded = value && memo && codec.encode_value(out, value, memo, since);
    /* Releasing these references first lets the message drop the values that only it held. */
    Py_XDECREF(value);
    Py_XDECREF(memo);
    if (succeeded)
        pr_shared_values_encode_dropped(out, since != 0);
    codec_depth--;
    return succeeded;
}

bool pr_rpc_message_send(struct pr_rpc_message *message, PyObject *value, PyObject *memo,
                         const struct pr_rpc_message *request) {
    cleanup_buffer struct pr_buffer out = {};
    message->nested = pr_rpc_message_is_in_progress() || (request && request->nested);
    message->number = pr_shared_values_begin_message(0);
    size_t frame_offset = pr_frame_begin(&out, message->type);
    /* A partly decoded message may still reference a handle that appears to be unused. */
    pr_handles_encode_released(&out, !message->nested);
    pr_put_int(&out, message->operation);
    pr_put_int(&out, message->nested);
    pr_put_bytes(&out, message->report);
    pr_message_number since = message->nested ? 0 : (request ? request : message)->number;
    if (!encode_body(&out, value, memo, since))
        return false;
    pr_put_int(&out, (pr_rpc_get_status()->is_inexact ? SENDER_IS_INEXACT : 0) |
                         (pr_shared_values_take_reset_flag() ? BUDGET_WAS_RESET : 0));
    pr_frame_end(&out, frame_offset);
    if (!pr_rpc_is_test_runner()) {
        flush_local_stream(PY_NAME("stdout"), PY_NAME("__stdout__"));
        flush_local_stream(PY_NAME("stderr"), PY_NAME("__stderr__"));
    }
    return pr_send_frames(PR_FD_RPC, &out, nullptr);
}

/* Waits in poll, because a blocked read has a spurious wakeup whenever the peer reads a message. */
static void wait_until_readable() {
    poll(&(struct pollfd){.fd = PR_FD_RPC, .events = POLLIN}, 1, -1);
}

/* Receives bytes, without the GIL, until `frame` is complete or the stream ends. */
static enum pr_frame_status receive_frame(struct pr_frame *frame, void (*wait_for_input)(),
                                          int64_t *spin_us) {
    PyThreadState *thread = PyEval_SaveThread();
    enum pr_frame_status state;
    *spin_us = pr_spin_wait_until_readable(PR_FD_RPC);
    while ((state = pr_receive_buffer_pop_frame(&receive_buffer, frame)) == PR_FRAME_INCOMPLETE) {
        if (wait_for_input)
            wait_for_input();
        else if (!pr_spin_wait_is_enabled())
            wait_until_readable();
        if (pr_receive_bytes(PR_FD_RPC, &receive_buffer, nullptr, 0) <= 0)
            break;
    }
    PyEval_RestoreThread(thread);
    return state;
}

/* Frees a large, empty buffer, which would otherwise count against the submission's memory limit.
 */
static void shrink_receive_buffer() {
    if (receive_buffer.bytes.capacity > MAX_IDLE_BUFFER_SIZE &&
        receive_buffer.consumed_size == receive_buffer.bytes.size) {
        pr_buffer_free(&receive_buffer.bytes);
        receive_buffer.consumed_size = 0;
    }
}

bool pr_rpc_message_receive(struct pr_rpc_message *message, void (*wait_for_input)()) {
    struct pr_frame frame;
    enum pr_frame_status state = receive_frame(&frame, wait_for_input, &message->spin_us);
    if (state == PR_FRAME_TOO_LARGE)
        return pr_rpc_raise_malformed("the frame exceeds the maximum value size");
    if (state != PR_FRAME_READY)
        return false;
    message->type = frame.type;
    message->bytes = pr_span_to_bytes(frame.fields.remaining);
    if (!message->bytes)
        return false;
    shrink_receive_buffer();
    message->fields = (struct pr_reader){.remaining = pr_bytes_to_span(message->bytes)};
    pr_rpc_set_last_message_size(message->fields.remaining.size);
    codec_depth++;
    pr_handles_decode_released(&message->fields);
    codec_depth--;
    message->operation =
        (enum pr_operation)pr_get_int_in_range(&message->fields, 0, PR_OPERATION_COUNT - 1);
    message->nested = pr_get_int(&message->fields) != 0;
    message->report = pr_get_bytes(&message->fields);
    return !message->fields.failed || pr_rpc_raise_malformed("invalid header");
}

PyObject *pr_rpc_message_decode(struct pr_rpc_message *message, PyObject *memo) {
    message->number = pr_shared_values_begin_message(message->fields.remaining.size);
    bool is_nested = codec_depth++ > 0;
    cleanup_pyobject PyObject *value = memo ? codec.decode_value(&message->fields, memo) : nullptr;
    if (value && !is_nested)
        pr_shared_values_decode_dropped(&message->fields);
    else
        pr_get_int_in_range(&message->fields, 0, 0); /* A nested message must not drop any value. */
    codec_depth--;
    int64_t flags = pr_get_int(&message->fields);
    if ((flags & SENDER_IS_INEXACT) || message->nested)
        pr_rpc_mark_inexact();
    if ((flags & BUDGET_WAS_RESET) && !pr_rpc_is_test_runner())
        pr_shared_values_reset_budget();
    if (value && !pr_reader_is_complete(&message->fields))
        return pr_rpc_raise_malformed("invalid data after the value");
    return TAKE_PTR(value);
}
