#include "common/ipc/zygote_protocol.h"

#include <string.h>

void pr_zygote_config_encode(struct pr_buffer *out, const struct pr_zygote_config *config) {
    size_t frame_offset = pr_frame_begin(out, PR_MSG_ZYGOTE_CONFIG);
    pr_put_struct(out, &config->options);
    pr_put_string(out, config->workspace_root);
    pr_put_string_array(out, config->readable_paths);
    pr_put_string_array(out, config->writable_paths);
    pr_put_string_array(out, config->dataset_names);
    pr_put_string_array(out, config->dataset_paths);
    pr_put_string_array(out, config->env);
    pr_put_string(out, config->policy_name);
    for (int kind = 0; kind < PR_RULE_KIND_COUNT; kind++)
        pr_put_string_array(out, config->rules[kind]);
    pr_put_string_array(out, config->exposed_attributes);
    pr_put_string_array(out, config->preload_modules);
    pr_put_string_array(out, config->site_paths);
    pr_frame_end(out, frame_offset);
}

bool pr_zygote_config_decode(struct pr_reader *in, struct pr_zygote_config *config) {
    pr_get_struct(in, &config->options);
    config->workspace_root = pr_get_string(in);
    config->readable_paths = pr_get_string_array(in);
    config->writable_paths = pr_get_string_array(in);
    config->dataset_names = pr_get_string_array(in);
    config->dataset_paths = pr_get_string_array(in);
    config->env = pr_get_string_array(in);
    config->policy_name = pr_get_string(in);
    for (int kind = 0; kind < PR_RULE_KIND_COUNT; kind++)
        config->rules[kind] = pr_get_string_array(in);
    config->exposed_attributes = pr_get_string_array(in);
    config->preload_modules = pr_get_string_array(in);
    config->site_paths = pr_get_string_array(in);
    return pr_reader_is_complete(in);
}

bool pr_isolation_features_check_limits(const struct pr_isolation_features *features,
                                        const struct pr_limits *limits, struct pr_error *err) {
    return limits->processes <= 1 || features->has_namespaces ||
           pr_error_set(
               err, PR_UNSUPPORTED,
               "subprocesses, a shell and exposed ports need user namespaces, which are not in "
               "use here; see `proctor doctor`, or pass --processes 1 to disable them");
}

bool pr_send_fixed_frame(int socket, uint8_t type, const void *body, size_t size,
                         const struct pr_fds *fds) {
    cleanup_buffer struct pr_buffer out = {};
    size_t frame_offset = pr_frame_begin(&out, type);
    pr_buffer_append(&out, body, size);
    pr_frame_end(&out, frame_offset);
    return pr_send_frames(socket, &out, fds);
}

bool pr_await_fixed_frame(int socket, uint8_t type, void *body, size_t size, struct pr_fds *fds) {
    struct pr_receive_buffer receive_buffer = {.max_frame_size = size};
    struct pr_frame frame;
    bool received = pr_await_frame(socket, &receive_buffer, &frame, fds) && frame.type == type &&
                    frame.fields.remaining.size == size;
    if (received)
        memcpy(body, frame.fields.remaining.data, size);
    pr_buffer_free(&receive_buffer.bytes);
    return received;
}
