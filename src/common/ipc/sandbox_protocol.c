#include "common/ipc/sandbox_protocol.h"

#include "common/base/os.h"
#include "common/ipc/socket.h"

#include <limits.h>

/* The limit for the short strings of a report: messages, exception types and violations. */
constexpr size_t MAX_MESSAGE_LENGTH = 1000;

static void encode_program(struct pr_buffer *out, const struct pr_program *program) {
    pr_put_string(out, program->file_name);
    pr_put_string(out, program->setup);
    pr_put_bytes(out, program->source);
    pr_put_bytes(out, program->assignment_files);
    pr_put_bytes(out, program->extra_files);
    pr_put_int(out, program->extra_files_are_data);
    pr_put_int(out, program->load_mode);
    pr_put_int(out, program->is_notebook);
    pr_put_int(out, program->omit_source_file);
    pr_put_int(out, program->omit_traceback);
}

static void decode_program(struct pr_reader *in, struct pr_program *program) {
    program->file_name = pr_get_string(in);
    program->setup = pr_get_string(in);
    program->source = pr_get_bytes(in);
    program->assignment_files = pr_get_bytes(in);
    program->extra_files = pr_get_bytes(in);
    program->extra_files_are_data = pr_get_int(in) != 0;
    program->load_mode = (enum pr_load_mode)pr_get_int_in_range(in, PR_LOAD_STRICT, PR_LOAD_AUTO);
    program->is_notebook = pr_get_int(in) != 0;
    program->omit_source_file = pr_get_int(in) != 0;
    program->omit_traceback = pr_get_int(in) != 0;
}

void pr_task_encode(struct pr_buffer *out, const struct pr_task *task) {
    size_t frame_offset = pr_frame_begin(out, PR_MSG_TASK);
    pr_put_int(out, task->mode);
    encode_program(out, &task->program);
    pr_put_int(out, task->interactive);
    pr_put_int(out, task->record_prompts);
    pr_put_int(out, task->notify_compiled);
    pr_put_string_array(out, task->args);
    pr_put_string_array(out, task->env);
    pr_frame_end(out, frame_offset);
}

bool pr_task_decode(struct pr_reader *in, struct pr_task *task) {
    task->mode = (enum pr_task_mode)pr_get_int_in_range(in, PR_TASK_RUN, PR_TASK_SERVE_LAZILY);
    decode_program(in, &task->program);
    task->interactive = pr_get_int(in) != 0;
    task->record_prompts = pr_get_int(in) != 0;
    task->notify_compiled = pr_get_int(in) != 0;
    task->args = pr_get_string_array(in);
    task->env = pr_get_string_array(in);
    return pr_reader_is_complete(in);
}

static void encode_test_file(struct pr_buffer *out, const struct pr_test_request *request) {
    pr_put_bytes(out, request->test_file.compiled_suite);
    pr_put_string_array(out, request->test_file.hidden_test_ids);
    pr_put_bytes(out, request->test_file.submitted_paths);
}

static void decode_test_file(struct pr_reader *in, struct pr_test_request *request) {
    request->test_file.compiled_suite = pr_get_bytes(in);
    request->test_file.hidden_test_ids = pr_get_string_array(in);
    request->test_file.submitted_paths = pr_get_bytes(in);
}

static void encode_benchmark(struct pr_buffer *out, const struct pr_test_request *request) {
    pr_put_string(out, request->benchmark.trusted_code);
    pr_put_string(out, request->benchmark.entry_point);
}

static void decode_benchmark(struct pr_reader *in, struct pr_test_request *request) {
    request->benchmark.trusted_code = pr_get_string(in);
    request->benchmark.entry_point = pr_get_string(in);
}

static void encode_discovery(struct pr_buffer *out, const struct pr_test_request *request) {
    const struct pr_discovery_request *discovery = &request->discovery;
    pr_put_bytes(out, discovery->reference_source);
    pr_put_bytes(out, discovery->reference_files);
    pr_put_int(out, (int64_t)discovery->file_count);
    for (size_t i = 0; i < discovery->file_count; i++) {
        pr_put_string(out, discovery->files[i].role);
        pr_put_string(out, discovery->files[i].path);
        pr_put_bytes(out, discovery->files[i].source);
    }
}

static void decode_discovery(struct pr_reader *in, struct pr_test_request *request) {
    struct pr_discovery_request *discovery = &request->discovery;
    discovery->reference_source = pr_get_bytes(in);
    discovery->reference_files = pr_get_bytes(in);
    discovery->file_count = pr_get_count(in);
    struct pr_test_source *files = calloc(discovery->file_count + 1, sizeof *files);
    discovery->files = files;
    in->failed |= !files;
    for (size_t i = 0; files && i < discovery->file_count; i++) {
        files[i].role = pr_get_string(in);
        files[i].path = pr_get_string(in);
        files[i].source = pr_get_bytes(in);
    }
}

static void encode_io_data(struct pr_buffer *out, const struct pr_io_data *io) {
    pr_put_bytes(out, io->input);
    pr_put_bytes(out, io->expected);
    pr_put_bytes(out, io->actual);
}

static void decode_io_data(struct pr_reader *in, struct pr_io_data *io) {
    io->input = pr_get_bytes(in);
    io->expected = pr_get_bytes(in);
    io->actual = pr_get_bytes(in);
}

static void encode_checker_run(struct pr_buffer *out, const struct pr_test_request *request) {
    pr_put_int(out, request->checker_run.load_only);
    encode_io_data(out, &request->checker_run.io);
}

static void decode_checker_run(struct pr_reader *in, struct pr_test_request *request) {
    request->checker_run.load_only = pr_get_int(in) != 0;
    decode_io_data(in, &request->checker_run.io);
}

static void encode_validator_run(struct pr_buffer *out, const struct pr_test_request *request) {
    encode_io_data(out, &request->validator_run.io);
    pr_put_struct(out, &request->validator_run.max_points);
    pr_put_string(out, request->validator_run.file_name);
    pr_put_string_array(out, request->validator_run.flags);
}

static void decode_validator_run(struct pr_reader *in, struct pr_test_request *request) {
    decode_io_data(in, &request->validator_run.io);
    pr_get_struct(in, &request->validator_run.max_points);
    request->validator_run.file_name = pr_get_string(in);
    request->validator_run.flags = pr_get_string_array(in);
}

/* The codec for each kind's union member. Both functions are null for a kind without a member. */
static const struct {
    void (*encode)(struct pr_buffer *out, const struct pr_test_request *request);
    void (*decode)(struct pr_reader *in, struct pr_test_request *request);
} payload_codecs[PR_TEST_REQUEST_KIND_COUNT] = {
    [PR_TEST_REQUEST_FILE] = {encode_test_file, decode_test_file},
    [PR_TEST_REQUEST_BENCHMARK] = {encode_benchmark, decode_benchmark},
    [PR_TEST_REQUEST_DISCOVERY] = {encode_discovery, decode_discovery},
    [PR_TEST_REQUEST_CHECKER] = {encode_checker_run, decode_checker_run},
    [PR_TEST_REQUEST_VALIDATOR] = {encode_validator_run, decode_validator_run},
};

void pr_test_request_encode(struct pr_buffer *out, const struct pr_test_request *request) {
    size_t frame_offset = pr_frame_begin(out, PR_MSG_TEST_REQUEST);
    pr_put_int(out, request->kind);
    pr_put_int(out, request->unsealed);
    pr_put_int(out, request->sandbox_pid);
    pr_put_int(out, request->time_limit_us);
    pr_put_string(out, request->module_name);
    pr_put_string(out, request->setup);
    pr_put_string(out, request->checker);
    if (payload_codecs[request->kind].encode)
        payload_codecs[request->kind].encode(out, request);
    pr_put_bytes(out, request->assignment_files);
    pr_put_bytes(out, request->code_cache);
    pr_put_int(out, (int64_t)request->case_count);
    for (size_t i = 0; i < request->case_count; i++) {
        pr_put_string(out, request->cases[i].call);
        pr_put_string(out, request->cases[i].expect);
        pr_put_string(out, request->cases[i].raises);
        pr_put_struct(out, &request->cases[i].tolerance);
        pr_put_int(out, request->cases[i].data_only);
    }
    pr_frame_end(out, frame_offset);
}

bool pr_test_request_decode(struct pr_reader *in, struct pr_test_request *request) {
    request->kind =
        (enum pr_test_request_kind)pr_get_int_in_range(in, 0, PR_TEST_REQUEST_KIND_COUNT - 1);
    request->unsealed = pr_get_int(in) != 0;
    request->sandbox_pid = (pid_t)pr_get_int_in_range(in, 0, INT_MAX);
    request->time_limit_us = pr_get_int(in);
    request->module_name = pr_get_string(in);
    request->setup = pr_get_string(in);
    request->checker = pr_get_string(in);
    if (payload_codecs[request->kind].decode)
        payload_codecs[request->kind].decode(in, request);
    request->assignment_files = pr_get_bytes(in);
    request->code_cache = pr_get_bytes(in);
    request->case_count = pr_get_count(in);
    struct pr_test_case *cases = calloc(request->case_count + 1, sizeof *cases);
    request->cases = cases;
    for (size_t i = 0; cases && i < request->case_count; i++) {
        cases[i].call = pr_get_string(in);
        cases[i].expect = pr_get_string(in);
        cases[i].raises = pr_get_string(in);
        pr_get_struct(in, &cases[i].tolerance);
        cases[i].data_only = pr_get_int(in) != 0;
    }
    return cases && pr_reader_is_complete(in);
}

static void put_truncated_string(struct pr_buffer *out, const char *string, size_t max_length) {
    string = string ? string : "";
    pr_put_bytes(out, (struct pr_span){string, strnlen(string, max_length)});
}

/* Truncates `traceback` at its start, because the last lines name the error and its location. */
static void put_traceback(struct pr_buffer *out, const char *traceback) {
    struct pr_span bytes = pr_span_from_string(traceback);
    size_t excess_size =
        bytes.size > PR_MAX_REPORT_TEXT_LENGTH ? bytes.size - PR_MAX_REPORT_TEXT_LENGTH : 0;
    pr_put_string(out, bytes.data + excess_size);
}

void pr_report_encode(struct pr_buffer *out, const struct pr_report *report) {
    size_t frame_offset = pr_frame_begin(out, PR_MSG_REPORT);
    pr_put_int(out, report->verdict);
    pr_put_int(out, report->needs_review);
    pr_put_int(out, report->skipped);
    pr_put_int(out, report->is_exact);
    pr_put_int(out, report->has_unknown_sides);
    pr_put_int(out, report->used_object_operations);
    pr_put_int(out, report->has_partial_credit);
    pr_put_struct(out, &report->credit);
    pr_put_int(out, report->sandbox_disconnected);
    pr_put_int(out, report->cpu_us);
    put_truncated_string(out, report->message, MAX_MESSAGE_LENGTH);
    put_truncated_string(out, report->judge_message, MAX_MESSAGE_LENGTH);
    put_truncated_string(out, report->leaderboard_value, MAX_MESSAGE_LENGTH);
    put_truncated_string(out, report->call, PR_MAX_REPORT_TEXT_LENGTH);
    put_truncated_string(out, report->expected, PR_MAX_REPORT_TEXT_LENGTH);
    put_truncated_string(out, report->actual, PR_MAX_REPORT_TEXT_LENGTH);
    put_truncated_string(out, report->error.type, MAX_MESSAGE_LENGTH);
    put_truncated_string(out, report->error.message, MAX_MESSAGE_LENGTH);
    put_traceback(out, report->error.traceback);
    pr_put_int(out, report->error.line);
    pr_put_int(out, report->error.errnum);
    pr_put_int(out, (int64_t)report->violation_count);
    for (size_t i = 0; i < report->violation_count; i++) {
        const struct pr_violation *violation = &report->violations[i];
        put_truncated_string(out, violation->rule, MAX_MESSAGE_LENGTH);
        put_truncated_string(out, violation->message, MAX_MESSAGE_LENGTH);
        put_truncated_string(out, violation->hint, MAX_MESSAGE_LENGTH);
        pr_put_int(out, violation->line);
        pr_put_int(out, violation->column);
    }
    pr_frame_end(out, frame_offset);
}

bool pr_report_decode(struct pr_reader *in, struct pr_report *report) {
    report->verdict = (enum pr_verdict)pr_get_int_in_range(in, 0, PR_VERDICT_COUNT - 1);
    report->needs_review = pr_get_int(in) != 0;
    report->skipped = pr_get_int(in) != 0;
    report->is_exact = pr_get_int(in) != 0;
    report->has_unknown_sides = pr_get_int(in) != 0;
    report->used_object_operations = pr_get_int(in) != 0;
    report->has_partial_credit = pr_get_int(in) != 0;
    pr_get_struct(in, &report->credit);
    in->failed |= !(report->credit >= 0 && report->credit <= 1);
    report->sandbox_disconnected = pr_get_int(in) != 0;
    report->cpu_us = pr_get_int_in_range(in, 0, INT64_MAX / 2);
    report->message = pr_get_string(in);
    report->judge_message = pr_get_string(in);
    report->leaderboard_value = pr_get_string(in);
    report->call = pr_get_string(in);
    report->expected = pr_get_string(in);
    report->actual = pr_get_string(in);
    report->error.type = pr_get_string(in);
    report->error.message = pr_get_string(in);
    report->error.traceback = pr_get_string(in);
    report->error.line = (int)pr_get_int_in_range(in, 0, INT_MAX);
    report->error.errnum = (int)pr_get_int_in_range(in, 0, INT_MAX);
    report->violation_count = (size_t)pr_get_int_in_range(in, 0, PR_MAX_VIOLATION_COUNT);
    for (size_t i = 0; i < report->violation_count; i++) {
        struct pr_violation *violation = &report->violations[i];
        violation->rule = pr_get_string(in);
        violation->message = pr_get_string(in);
        violation->hint = pr_get_string(in);
        violation->line = (int)pr_get_int_in_range(in, 0, INT_MAX);
        violation->column = (int)pr_get_int_in_range(in, 0, INT_MAX);
    }
    return pr_reader_is_complete(in);
}

bool pr_report_decode_frame(struct pr_span frame, struct pr_report *report) {
    struct pr_reader fields = pr_frame_get_fields(frame);
    return frame.size <= PR_MAX_REPORT_SIZE && pr_report_decode(&fields, report);
}

void pr_output_encode(struct pr_buffer *out, int stream, struct pr_span bytes) {
    size_t frame_offset = pr_frame_begin(out, PR_MSG_OUTPUT);
    pr_put_int(out, stream);
    pr_put_bytes(out, bytes);
    pr_frame_end(out, frame_offset);
}

bool pr_output_decode(struct pr_reader *in, int *stream, struct pr_span *bytes) {
    *stream = (int)pr_get_int_in_range(in, STDOUT_FILENO, STDERR_FILENO);
    *bytes = pr_get_bytes(in);
    return pr_reader_is_complete(in);
}

/* Blocks for the one request that the host sends to a child, which must be of `type`. `name`
 * describes the request in error messages. */
static bool receive_request(uint8_t type, const char *name, struct pr_reader *fields,
                            struct pr_error *err) {
    static struct pr_receive_buffer buffer = {.max_frame_size = PR_MAX_REQUEST_FRAME_SIZE};
    struct pr_frame frame;
    if (!pr_await_frame(PR_FD_CHANNEL, &buffer, &frame, nullptr))
        return pr_error_set_system(err, "cannot read the %s from the host", name);
    *fields = frame.fields;
    return frame.type == type ||
           pr_error_set(err, PR_SYSTEM, "expected a %s from the host, but got message type %d",
                        name, frame.type);
}

bool pr_channel_receive_task(struct pr_task *task, struct pr_error *err) {
    struct pr_reader in = {};
    return receive_request(PR_MSG_TASK, "task", &in, err) &&
           (pr_task_decode(&in, task) ||
            pr_error_set(err, PR_SYSTEM, "cannot decode the task from the host"));
}

bool pr_channel_receive_test_request(struct pr_test_request *request, struct pr_span *fields,
                                     struct pr_error *err) {
    struct pr_reader in = {};
    if (!receive_request(PR_MSG_TEST_REQUEST, "test request", &in, err))
        return false;
    *fields = in.remaining;
    return pr_test_request_decode(&in, request) ||
           pr_error_set(err, PR_SYSTEM, "cannot decode the test request from the host");
}

void pr_channel_send_begin() {
    struct rusage usage;
    if (getrusage(RUSAGE_SELF, &usage) == 0) {
        struct pr_begin_message begin = {.cpu_us = pr_get_rusage_cpu_us(&usage),
                                         .resident_kb = usage.ru_maxrss,
                                         .timestamp_us = pr_get_monotonic_us()};
        if (pr_send_struct(PR_FD_CHANNEL, PR_MSG_BEGIN, &begin, nullptr))
            return;
    }
    struct pr_error err;
    pr_error_set_system(&err, "cannot send the BEGIN message to the host");
    pr_channel_exit_with_error(&err);
}

void pr_channel_exit_with_error(const struct pr_error *err) {
    (void)pr_send_struct(PR_FD_CHANNEL, PR_MSG_SETUP_ERROR, err, nullptr);
    _exit(EXIT_FAILURE);
}
