#include "common/ipc/sandbox_protocol.h"
#include "unit.h"

#include <math.h>

#define SPAN(literal) {literal, sizeof(literal) - 1}

/* Returns whether a codec accepts `in`, and frees what the codec allocated. */
typedef bool decode_function(struct pr_reader *in);

static struct pr_reader get_fields(const struct pr_buffer *frame) {
    return pr_frame_get_fields(pr_buffer_get_span(frame));
}

static void assert_span_equals(struct pr_span actual, const char *expected) {
    ck_assert_uint_eq(actual.size, strlen(expected));
    ck_assert_str_eq(actual.data, expected);
}

/* Asserts that `decode` accepts `frame`, but rejects every truncation of it and a trailing byte. */
static void assert_only_exact_size_decodes(struct pr_buffer *frame, decode_function *decode) {
    size_t exact_size = get_fields(frame).remaining.size;
    pr_buffer_append(frame, "", 1);
    const char *data = get_fields(frame).remaining.data;
    for (size_t size = 0; size <= exact_size + 1; size++)
        ck_assert_int_eq(decode(&(struct pr_reader){.remaining = {data, size}}),
                         size == exact_size);
}

static const struct pr_task example_task = {
    .mode = PR_TASK_SERVE_LAZILY,
    .program = {.file_name = "main.py",
                .setup = "import math",
                .source = SPAN("print(1)"),
                .assignment_files = SPAN("assignment"),
                .extra_files = SPAN("extra"),
                .load_mode = PR_LOAD_AUTO},
    .args = (char *[]){"--verbose", nullptr},
    .env = (char *[]){"NAME=value", nullptr},
};

static void free_task(struct pr_task *task) {
    free(task->args);
    free(task->env);
}

static bool decode_task(struct pr_reader *in) {
    [[gnu::cleanup(free_task)]] struct pr_task task = {};
    return pr_task_decode(in, &task);
}

START_TEST(test_task_round_trips) {
    cleanup_buffer struct pr_buffer frame = {};
    pr_task_encode(&frame, &example_task);
    struct pr_reader in = get_fields(&frame);
    [[gnu::cleanup(free_task)]] struct pr_task task = {};
    ck_assert(pr_task_decode(&in, &task));
    ck_assert_int_eq(task.mode, PR_TASK_SERVE_LAZILY);
    ck_assert_str_eq(task.program.file_name, "main.py");
    ck_assert_str_eq(task.program.setup, "import math");
    assert_span_equals(task.program.source, "print(1)");
    assert_span_equals(task.program.assignment_files, "assignment");
    assert_span_equals(task.program.extra_files, "extra");
    ck_assert_int_eq(task.program.load_mode, PR_LOAD_AUTO);
    ck_assert_str_eq(task.args[0], "--verbose");
    ck_assert_str_eq(task.env[0], "NAME=value");
}
END_TEST

static const size_t task_flag_offsets[] = {
    offsetof(struct pr_task, program.extra_files_are_data),
    offsetof(struct pr_task, program.is_notebook),
    offsetof(struct pr_task, program.omit_source_file),
    offsetof(struct pr_task, program.omit_traceback),
    offsetof(struct pr_task, interactive),
    offsetof(struct pr_task, record_prompts),
    offsetof(struct pr_task, notify_compiled),
};

static bool *get_flag(void *message, size_t offset) {
    return (bool *)((char *)message + offset);
}

START_TEST(test_task_flags_are_encoded_independently) {
    struct pr_task original = {};
    *get_flag(&original, task_flag_offsets[_i]) = true;
    cleanup_buffer struct pr_buffer frame = {};
    pr_task_encode(&frame, &original);
    struct pr_reader in = get_fields(&frame);
    [[gnu::cleanup(free_task)]] struct pr_task task = {};
    ck_assert(pr_task_decode(&in, &task));
    PR_FOR_EACH(offset, task_flag_offsets) {
        ck_assert_int_eq(*get_flag(&task, *offset), offset == &task_flag_offsets[_i]);
    }
}
END_TEST

START_TEST(test_task_with_wrong_size_is_rejected) {
    cleanup_buffer struct pr_buffer frame = {};
    pr_task_encode(&frame, &example_task);
    assert_only_exact_size_decodes(&frame, decode_task);
}
END_TEST

static const struct pr_task invalid_tasks[] = {
    {.mode = PR_TASK_SERVE_LAZILY + 1},
    {.program.load_mode = PR_LOAD_AUTO + 1},
};

START_TEST(test_task_with_unknown_enum_value_is_rejected) {
    cleanup_buffer struct pr_buffer frame = {};
    pr_task_encode(&frame, &invalid_tasks[_i]);
    struct pr_reader in = get_fields(&frame);
    ck_assert(!decode_task(&in));
}
END_TEST

static const struct pr_test_case example_cases[] = {
    {.call = "f(1)", .expect = "2.0", .tolerance = 0.5},
    {.call = "f(0)", .raises = "ValueError", .data_only = true},
};

static const struct pr_test_source example_sources[] = {
    {.role = "test", .path = "test_f.py", .source = SPAN("assert f()")},
    {.role = "helper", .path = "lib/util.py", .source = SPAN("x = 1")},
};

#define EXAMPLE_IO {.input = SPAN("input"), .expected = SPAN("expected"), .actual = SPAN("actual")}

static const struct pr_test_request example_requests[PR_TEST_REQUEST_KIND_COUNT] = {
    [PR_TEST_REQUEST_CALLS] = {.kind = PR_TEST_REQUEST_CALLS,
                               .unsealed = true,
                               .module_name = "solution",
                               .setup = "import math",
                               .checker = "check = max",
                               .assignment_files = SPAN("files"),
                               .case_count = PR_COUNT(example_cases),
                               .cases = example_cases,
                               .sandbox_pid = 42,
                               .time_limit_us = 2'000'000,
                               .code_cache = SPAN("cache")},
    [PR_TEST_REQUEST_FILE] = {.kind = PR_TEST_REQUEST_FILE,
                              .test_file.compiled_suite = SPAN("suite")},
    [PR_TEST_REQUEST_BENCHMARK] = {.kind = PR_TEST_REQUEST_BENCHMARK,
                                   .benchmark = {.trusted_code = "def f(): pass",
                                                 .entry_point = "f"}},
    [PR_TEST_REQUEST_DISCOVERY] = {.kind = PR_TEST_REQUEST_DISCOVERY,
                                   .discovery = {.reference_source = SPAN("reference"),
                                                 .reference_files = SPAN("extra"),
                                                 .file_count = PR_COUNT(example_sources),
                                                 .files = example_sources}},
    [PR_TEST_REQUEST_CHECKER] = {.kind = PR_TEST_REQUEST_CHECKER,
                                 .checker_run = {.load_only = true, .io = EXAMPLE_IO}},
    [PR_TEST_REQUEST_VALIDATOR] = {.kind = PR_TEST_REQUEST_VALIDATOR,
                                   .validator_run = {.io = EXAMPLE_IO,
                                                     .max_points = 2.5,
                                                     .file_name = "validate.py",
                                                     .flags = (char *[]){"strict", nullptr}}},
};

static void free_test_request(struct pr_test_request *request) {
    free((void *)request->cases);
    if (request->kind == PR_TEST_REQUEST_FILE)
        free(request->test_file.hidden_test_ids);
    if (request->kind == PR_TEST_REQUEST_DISCOVERY)
        free((void *)request->discovery.files);
    if (request->kind == PR_TEST_REQUEST_VALIDATOR)
        free(request->validator_run.flags);
}

#define cleanup_test_request [[gnu::cleanup(free_test_request)]]

static bool decode_test_request(struct pr_reader *in) {
    cleanup_test_request struct pr_test_request request = {};
    return pr_test_request_decode(in, &request);
}

/* Encodes the example request of `kind` in `frame`, and returns the decoded copy. */
static struct pr_test_request transcode_example(enum pr_test_request_kind kind,
                                                struct pr_buffer *frame) {
    pr_test_request_encode(frame, &example_requests[kind]);
    struct pr_reader in = get_fields(frame);
    struct pr_test_request request = {};
    ck_assert(pr_test_request_decode(&in, &request));
    ck_assert_int_eq(request.kind, kind);
    return request;
}

static void assert_example_io(const struct pr_io_data *io) {
    assert_span_equals(io->input, "input");
    assert_span_equals(io->expected, "expected");
    assert_span_equals(io->actual, "actual");
}

START_TEST(test_call_request_round_trips) {
    cleanup_buffer struct pr_buffer frame = {};
    cleanup_test_request struct pr_test_request request =
        transcode_example(PR_TEST_REQUEST_CALLS, &frame);
    ck_assert(request.unsealed);
    ck_assert_str_eq(request.module_name, "solution");
    ck_assert_str_eq(request.setup, "import math");
    ck_assert_str_eq(request.checker, "check = max");
    assert_span_equals(request.assignment_files, "files");
    ck_assert_int_eq(request.sandbox_pid, 42);
    ck_assert_int_eq(request.time_limit_us, 2'000'000);
    assert_span_equals(request.code_cache, "cache");
    ck_assert_uint_eq(request.case_count, 2);
    ck_assert_str_eq(request.cases[0].call, "f(1)");
    ck_assert_str_eq(request.cases[0].expect, "2.0");
    ck_assert_str_eq(request.cases[0].raises, "");
    ck_assert_double_eq(request.cases[0].tolerance, 0.5);
    ck_assert(!request.cases[0].data_only);
    ck_assert_str_eq(request.cases[1].raises, "ValueError");
    ck_assert(request.cases[1].data_only);
}
END_TEST

START_TEST(test_file_request_round_trips) {
    cleanup_buffer struct pr_buffer frame = {};
    cleanup_test_request struct pr_test_request request =
        transcode_example(PR_TEST_REQUEST_FILE, &frame);
    assert_span_equals(request.test_file.compiled_suite, "suite");
}
END_TEST

START_TEST(test_benchmark_request_round_trips) {
    cleanup_buffer struct pr_buffer frame = {};
    cleanup_test_request struct pr_test_request request =
        transcode_example(PR_TEST_REQUEST_BENCHMARK, &frame);
    ck_assert_str_eq(request.benchmark.trusted_code, "def f(): pass");
    ck_assert_str_eq(request.benchmark.entry_point, "f");
}
END_TEST

START_TEST(test_discovery_request_round_trips) {
    cleanup_buffer struct pr_buffer frame = {};
    cleanup_test_request struct pr_test_request request =
        transcode_example(PR_TEST_REQUEST_DISCOVERY, &frame);
    assert_span_equals(request.discovery.reference_source, "reference");
    assert_span_equals(request.discovery.reference_files, "extra");
    ck_assert_uint_eq(request.discovery.file_count, PR_COUNT(example_sources));
    for (size_t i = 0; i < PR_COUNT(example_sources); i++) {
        ck_assert_str_eq(request.discovery.files[i].role, example_sources[i].role);
        ck_assert_str_eq(request.discovery.files[i].path, example_sources[i].path);
        assert_span_equals(request.discovery.files[i].source, example_sources[i].source.data);
    }
}
END_TEST

START_TEST(test_checker_request_round_trips) {
    cleanup_buffer struct pr_buffer frame = {};
    cleanup_test_request struct pr_test_request request =
        transcode_example(PR_TEST_REQUEST_CHECKER, &frame);
    ck_assert(request.checker_run.load_only);
    assert_example_io(&request.checker_run.io);
}
END_TEST

START_TEST(test_validator_request_round_trips) {
    cleanup_buffer struct pr_buffer frame = {};
    cleanup_test_request struct pr_test_request request =
        transcode_example(PR_TEST_REQUEST_VALIDATOR, &frame);
    assert_example_io(&request.validator_run.io);
    ck_assert_double_eq(request.validator_run.max_points, 2.5);
    ck_assert_str_eq(request.validator_run.file_name, "validate.py");
    ck_assert_str_eq(request.validator_run.flags[0], "strict");
    ck_assert_ptr_null(request.validator_run.flags[1]);
}
END_TEST

START_TEST(test_request_with_wrong_size_is_rejected) {
    cleanup_buffer struct pr_buffer frame = {};
    pr_test_request_encode(&frame, &example_requests[_i]);
    assert_only_exact_size_decodes(&frame, decode_test_request);
}
END_TEST

static const int64_t invalid_kinds[] = {-1, PR_TEST_REQUEST_KIND_COUNT};

START_TEST(test_request_with_unknown_kind_is_rejected) {
    cleanup_buffer struct pr_buffer frame = {};
    pr_test_request_encode(&frame, &example_requests[PR_TEST_REQUEST_CALLS]);
    struct pr_reader in = get_fields(&frame);
    /* The kind is the first field. */
    memcpy(frame.data + (frame.size - in.remaining.size), &invalid_kinds[_i], sizeof(int64_t));
    ck_assert(!decode_test_request(&in));
}
END_TEST

static const struct pr_report example_report = {
    .verdict = PR_POLICY_VIOLATION,
    .credit = 0.25,
    .cpu_us = 1500,
    .message = "message",
    .judge_message = "judge",
    .leaderboard_value = "1.5",
    .call = "f()",
    .expected = "1",
    .actual = "2",
    .error = {.type = "OSError",
              .message = "denied",
              .traceback = "Traceback",
              .line = 7,
              .errnum = EPERM},
    .violation_count = 1,
    .violations =
        {{.rule = "import", .message = "not allowed", .hint = "hint", .line = 3, .column = 4}},
};

static bool decode_report(struct pr_reader *in) {
    return pr_report_decode(in, &(struct pr_report){});
}

START_TEST(test_report_round_trips) {
    cleanup_buffer struct pr_buffer frame = {};
    pr_report_encode(&frame, &example_report);
    struct pr_report report;
    ck_assert(pr_report_decode_frame(pr_buffer_get_span(&frame), &report));
    ck_assert_int_eq(report.verdict, PR_POLICY_VIOLATION);
    ck_assert_double_eq(report.credit, 0.25);
    ck_assert_int_eq(report.cpu_us, 1500);
    ck_assert_str_eq(report.message, "message");
    ck_assert_str_eq(report.judge_message, "judge");
    ck_assert_str_eq(report.leaderboard_value, "1.5");
    ck_assert_str_eq(report.call, "f()");
    ck_assert_str_eq(report.expected, "1");
    ck_assert_str_eq(report.actual, "2");
    ck_assert_str_eq(report.error.type, "OSError");
    ck_assert_str_eq(report.error.message, "denied");
    ck_assert_str_eq(report.error.traceback, "Traceback");
    ck_assert_int_eq(report.error.line, 7);
    ck_assert_int_eq(report.error.errnum, EPERM);
    ck_assert_uint_eq(report.violation_count, 1);
    ck_assert_str_eq(report.violations[0].rule, "import");
    ck_assert_str_eq(report.violations[0].message, "not allowed");
    ck_assert_str_eq(report.violations[0].hint, "hint");
    ck_assert_int_eq(report.violations[0].line, 3);
    ck_assert_int_eq(report.violations[0].column, 4);
}
END_TEST

static const size_t report_flag_offsets[] = {
    offsetof(struct pr_report, needs_review),
    offsetof(struct pr_report, skipped),
    offsetof(struct pr_report, is_exact),
    offsetof(struct pr_report, has_unknown_sides),
    offsetof(struct pr_report, used_object_operations),
    offsetof(struct pr_report, has_partial_credit),
    offsetof(struct pr_report, sandbox_disconnected),
};

START_TEST(test_report_flags_are_encoded_independently) {
    struct pr_report original = {}, report;
    *get_flag(&original, report_flag_offsets[_i]) = true;
    cleanup_buffer struct pr_buffer frame = {};
    pr_report_encode(&frame, &original);
    ck_assert(pr_report_decode_frame(pr_buffer_get_span(&frame), &report));
    PR_FOR_EACH(offset, report_flag_offsets) {
        ck_assert_int_eq(*get_flag(&report, *offset), *get_flag(&original, *offset));
    }
}
END_TEST

START_TEST(test_report_with_wrong_size_is_rejected) {
    cleanup_buffer struct pr_buffer frame = {};
    pr_report_encode(&frame, &example_report);
    assert_only_exact_size_decodes(&frame, decode_report);
}
END_TEST

static const struct pr_report invalid_reports[] = {
    {.verdict = PR_VERDICT_COUNT},
    {.credit = -0.5},
    {.credit = 1.5},
    {.credit = NAN},
    {.cpu_us = -1},
    {.cpu_us = INT64_MAX},
    {.error.line = -1},
    {.error.errnum = -1},
    {.violation_count = 1, .violations = {{.line = -1}}},
    {.violation_count = 1, .violations = {{.column = -1}}},
};

START_TEST(test_report_with_out_of_range_field_is_rejected) {
    cleanup_buffer struct pr_buffer frame = {};
    pr_report_encode(&frame, &invalid_reports[_i]);
    struct pr_reader in = get_fields(&frame);
    ck_assert(!decode_report(&in));
}
END_TEST

START_TEST(test_report_violation_count_is_limited) {
    int violation_count = PR_MAX_VIOLATION_COUNT + _i;
    cleanup_buffer struct pr_buffer frame = {};
    pr_report_encode(&frame, &(struct pr_report){});
    /* The count is the last field of a report without violations. */
    frame.size -= sizeof(int64_t);
    pr_put_int(&frame, violation_count);
    for (int i = 0; i < violation_count; i++) {
        pr_put_string(&frame, "rule");
        pr_put_string(&frame, "message");
        pr_put_string(&frame, "hint");
        pr_put_int(&frame, 1);
        pr_put_int(&frame, 1);
    }
    struct pr_reader in = get_fields(&frame);
    ck_assert_int_eq(decode_report(&in), violation_count <= PR_MAX_VIOLATION_COUNT);
}
END_TEST

START_TEST(test_largest_report_fits_and_keeps_end_of_traceback) {
    static char text[PR_MAX_REPORT_SIZE];
    memset(text, 'x', sizeof text - 2);
    text[sizeof text - 2] = '!';
    struct pr_report original = {.message = text,
                                 .judge_message = text,
                                 .leaderboard_value = text,
                                 .call = text,
                                 .expected = text,
                                 .actual = text,
                                 .error = {.type = text, .message = text, .traceback = text},
                                 .violation_count = PR_MAX_VIOLATION_COUNT};
    PR_FOR_EACH(violation, original.violations) {
        *violation = (struct pr_violation){.rule = text, .message = text, .hint = text};
    }
    cleanup_buffer struct pr_buffer frame = {};
    pr_report_encode(&frame, &original);
    ck_assert_uint_le(frame.size, PR_MAX_REPORT_SIZE);
    struct pr_report report;
    ck_assert(pr_report_decode_frame(pr_buffer_get_span(&frame), &report));
    ck_assert_uint_eq(report.violation_count, PR_MAX_VIOLATION_COUNT);
    ck_assert_uint_eq(strlen(report.actual), PR_MAX_REPORT_TEXT_LENGTH);
    ck_assert_str_eq(report.error.traceback + PR_MAX_REPORT_TEXT_LENGTH - 2, "x!");
}
END_TEST

START_TEST(test_sandbox_may_report_failure_but_not_pass_or_internal_error) {
    ck_assert(pr_verdict_is_self_reportable(PR_RUNTIME_ERROR));
    ck_assert(!pr_verdict_is_self_reportable(PR_PASS));
    ck_assert(!pr_verdict_is_self_reportable(PR_INTERNAL_ERROR));
}
END_TEST

static bool decode_output(struct pr_reader *in) {
    return pr_output_decode(in, &(int){}, &(struct pr_span){});
}

START_TEST(test_output_round_trips_only_for_stdout_and_stderr) {
    cleanup_buffer struct pr_buffer frame = {};
    pr_output_encode(&frame, _i, pr_span_from_string("output"));
    struct pr_reader in = get_fields(&frame);
    int stream;
    struct pr_span bytes;
    bool is_valid = _i == STDOUT_FILENO || _i == STDERR_FILENO;
    ck_assert_int_eq(pr_output_decode(&in, &stream, &bytes), is_valid);
    if (is_valid) {
        ck_assert_int_eq(stream, _i);
        assert_span_equals(bytes, "output");
    }
}
END_TEST

START_TEST(test_output_with_wrong_size_is_rejected) {
    cleanup_buffer struct pr_buffer frame = {};
    pr_output_encode(&frame, STDOUT_FILENO, pr_span_from_string("output"));
    assert_only_exact_size_decodes(&frame, decode_output);
}
END_TEST

PR_TEST_SUITE("common/ipc/sandbox_protocol") {
    tcase_add_test(test_case, test_task_round_trips);
    PR_ADD_LOOP_TEST(test_case, test_task_flags_are_encoded_independently, task_flag_offsets);
    tcase_add_test(test_case, test_task_with_wrong_size_is_rejected);
    PR_ADD_LOOP_TEST(test_case, test_task_with_unknown_enum_value_is_rejected, invalid_tasks);
    tcase_add_test(test_case, test_call_request_round_trips);
    tcase_add_test(test_case, test_file_request_round_trips);
    tcase_add_test(test_case, test_benchmark_request_round_trips);
    tcase_add_test(test_case, test_discovery_request_round_trips);
    tcase_add_test(test_case, test_checker_request_round_trips);
    tcase_add_test(test_case, test_validator_request_round_trips);
    PR_ADD_LOOP_TEST(test_case, test_request_with_wrong_size_is_rejected, example_requests);
    PR_ADD_LOOP_TEST(test_case, test_request_with_unknown_kind_is_rejected, invalid_kinds);
    tcase_add_test(test_case, test_report_round_trips);
    PR_ADD_LOOP_TEST(test_case, test_report_flags_are_encoded_independently, report_flag_offsets);
    tcase_add_test(test_case, test_report_with_wrong_size_is_rejected);
    PR_ADD_LOOP_TEST(test_case, test_report_with_out_of_range_field_is_rejected, invalid_reports);
    tcase_add_loop_test(test_case, test_report_violation_count_is_limited, 0, 2);
    tcase_add_test(test_case, test_largest_report_fits_and_keeps_end_of_traceback);
    tcase_add_test(test_case, test_sandbox_may_report_failure_but_not_pass_or_internal_error);
    tcase_add_loop_test(test_case, test_output_round_trips_only_for_stdout_and_stderr, 0, 4);
    tcase_add_test(test_case, test_output_with_wrong_size_is_rejected);
}
