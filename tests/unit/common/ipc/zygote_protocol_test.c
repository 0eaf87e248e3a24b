#include "common/ipc/zygote_protocol.h"
#include "unit.h"

#include <sys/socket.h>

static void encode_sample_config(struct pr_buffer *frame) {
    struct pr_zygote_config config = {
        .options = {.use_landlock = true, .network = PR_NETWORK_UNIX, .hash_seed = 7},
        .workspace_root = "/tmp/root",
        .readable_paths = (char *[]){"/a", "/b", nullptr},
        .rules[PR_RULE_IMPORTS] = (char *[]){"+math", nullptr},
        .site_paths = (char *[]){"/site", nullptr},
    };
    pr_zygote_config_encode(frame, &config);
}

static void free_config_arrays(struct pr_zygote_config *config) {
    char **arrays[] = {config->readable_paths,
                       config->writable_paths,
                       config->dataset_names,
                       config->dataset_paths,
                       config->env,
                       config->exposed_attributes,
                       config->preload_modules,
                       config->site_paths};
    PR_FOR_EACH(array, arrays) {
        free(*array);
    }
    PR_FOR_EACH(rule, config->rules) {
        free(*rule);
    }
}

START_TEST(test_config_round_trips) {
    cleanup_buffer struct pr_buffer frame = {};
    encode_sample_config(&frame);
    struct pr_reader fields = pr_frame_get_fields(pr_buffer_get_span(&frame));
    [[gnu::cleanup(free_config_arrays)]] struct pr_zygote_config config = {};
    ck_assert(pr_zygote_config_decode(&fields, &config));
    ck_assert(config.options.use_landlock && !config.options.use_namespaces);
    ck_assert(config.options.network == PR_NETWORK_UNIX && config.options.hash_seed == 7);
    ck_assert_str_eq(config.workspace_root, "/tmp/root");
    ck_assert_str_eq(config.readable_paths[1], "/b");
    ck_assert_ptr_null(config.writable_paths[0]);
    ck_assert_str_eq(config.rules[PR_RULE_IMPORTS][0], "+math");
    ck_assert_str_eq(config.site_paths[0], "/site");
}
END_TEST

START_TEST(test_config_decode_rejects_every_truncation) {
    cleanup_buffer struct pr_buffer frame = {};
    encode_sample_config(&frame);
    struct pr_reader complete_fields = pr_frame_get_fields(pr_buffer_get_span(&frame));
    for (size_t size = 0; size < complete_fields.remaining.size; size++) {
        struct pr_reader fields = complete_fields;
        fields.remaining.size = size;
        [[gnu::cleanup(free_config_arrays)]] struct pr_zygote_config config = {};
        ck_assert(!pr_zygote_config_decode(&fields, &config));
    }
}
END_TEST

START_TEST(test_multiple_processes_require_namespaces) {
    struct pr_isolation_features with_namespaces = {.has_namespaces = true}, landlock_only = {};
    struct pr_limits one_process = {.processes = 1}, two_processes = {.processes = 2};
    struct pr_error err;
    ck_assert(pr_isolation_features_check_limits(&with_namespaces, &two_processes, &err));
    ck_assert(pr_isolation_features_check_limits(&landlock_only, &one_process, &err));
    ck_assert(!pr_isolation_features_check_limits(&landlock_only, &two_processes, &err));
    ck_assert_int_eq(err.kind, PR_UNSUPPORTED);
}
END_TEST

/* Sends `size` bytes as a frame of `type`, and returns true if they arrive as a PR_MSG_SIGNAL of 8
 * bytes. */
static bool transfer_fixed_frame(uint8_t type, size_t size) {
    int sockets[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    cleanup_fd int sender = sockets[0], receiver = sockets[1];
    int64_t sent[2] = {42, 43}, received = 0;
    ck_assert(pr_send_fixed_frame(sender, type, sent, size, nullptr));
    return pr_await_struct(receiver, PR_MSG_SIGNAL, &received, nullptr) && received == sent[0];
}

START_TEST(test_await_fixed_frame_requires_exact_type_and_size) {
    ck_assert(transfer_fixed_frame(PR_MSG_SIGNAL, 8));
    ck_assert(!transfer_fixed_frame(PR_MSG_SPAWN, 8));
    ck_assert(!transfer_fixed_frame(PR_MSG_SIGNAL, 7));
    ck_assert(!transfer_fixed_frame(PR_MSG_SIGNAL, 9));
}
END_TEST

PR_TEST_SUITE("common/ipc/zygote_protocol") {
    tcase_add_test(test_case, test_config_round_trips);
    tcase_add_test(test_case, test_config_decode_rejects_every_truncation);
    tcase_add_test(test_case, test_multiple_processes_require_namespaces);
    tcase_add_test(test_case, test_await_fixed_frame_requires_exact_type_and_size);
}
