#include "server/frontends/compat/judge0_handler.h"

#include "common/base/os.h"
#include "common/ipc/file_list.h"
#include "host/util/file_reader.h"
#include "host/util/json_writer.h"
#include "host/util/zip_reader.h"
#include "server/core/encoding.h"
#include "server/core/job_options.h"
#include "server/core/request_parser.h"
#include "server/frontends/compat/judge0_fields.h"
#include "server/frontends/compat/judge0_serializer.h"
#include "server/store/transaction.h"

#include <signal.h>

static const char SCRIPT_FILE_NAME[] = "script.py";
constexpr int BYTES_PER_KB = 1024;
constexpr int KILLED_EXIT_CODE = 128 + SIGKILL;

struct submission_state {
    GString *source, *input;
    /* The totals over the completed runs, of which the result reports the mean. */
    int64_t run_count, total_cpu_us, total_wall_us, total_memory_kb;
};

/* How a run ended, in Judge0's terms. */
struct termination {
    enum pr_judge0_status status;
    int exit_code; /* negative if there is none */
    int signal_number;
    json_t *message; /* owned; may be null */
};

static double get_number_field(const struct pr_server_request *request, const char *name) {
    return json_number_value(pr_json_get_field(request->body, name));
}

static GString *decode_bytes_field(const struct pr_server_request *request, const char *name) {
    return pr_base64_decode(pr_json_get_field_span(request->body, name));
}

/* Removes the same shell metacharacters as Judge0, and splits the remainder into arguments. */
static bool parse_arguments(struct pr_server_request *request, struct pr_error *err) {
    g_autoptr(GString) command_line = g_string_new(nullptr);
    for (const char *cursor = pr_json_get_field_span(request->body, "command_line_arguments").data;
         *cursor; cursor++)
        if (!strchr("$&;<>|`", *cursor))
            g_string_append_c(command_line, *cursor);
    g_autoptr(GError) error = nullptr;
    return g_shell_parse_argv(command_line->str, nullptr, &request->job.run.args, &error) ||
           error->code == G_SHELL_ERROR_EMPTY_STRING ||
           pr_error_set(err, PR_BAD_INPUT, "command_line_arguments: has an unterminated quotation");
}

/* Appends the file at `index` of `zip` to `files`, unless it is a directory or the script. */
static bool extract_member(struct pr_buffer *files, const struct pr_zip *zip, size_t index,
                           struct pr_error *err) {
    struct pr_zip_member member = pr_zip_get_member(zip, index);
    const char *name = pr_span_from_string(member.name).data;
    if (g_str_has_suffix(name, "/"))
        return true;
    if (member.is_symlink)
        return pr_error_set(err, PR_BAD_INPUT, "%.80s is a link", name);
    if (!pr_check_file_name(name, err))
        return false;
    g_autoptr(GString) contents = pr_zip_read_member(
        zip, index, name, (size_t)PR_JUDGE0_MAX_EXTRACTED_FILE_KB * BYTES_PER_KB, err);
    if (!contents)
        return false;
    g_autofree char *rooted_path = g_canonicalize_filename(name, "/");
    if (strcmp(rooted_path + 1, SCRIPT_FILE_NAME) != 0)
        pr_input_file_encode(files, (struct pr_input_file){.name = rooted_path + 1,
                                                           .bytes = pr_string_to_span(contents)});
    return (!files->failed && files->size <= PR_MAX_REQUEST_SIZE) ||
           pr_error_set(err, PR_BAD_INPUT, "unpacks to more than %zu MB",
                        PR_MAX_REQUEST_SIZE >> 20);
}

static bool parse_additional_files(struct pr_server_request *request, struct pr_error *err) {
    if (pr_json_get_field_span(request->body, "additional_files").size == 0)
        return true;
    cleanup_zip struct pr_zip *zip =
        pr_zip_open_bytes(decode_bytes_field(request, "additional_files"), "additional_files", err);
    if (!zip)
        return false;
    if (pr_zip_count_members(zip) > PR_MAX_REQUEST_FILE_COUNT)
        return pr_error_set(err, PR_BAD_INPUT, "additional_files: contains more than %zu files",
                            PR_MAX_REQUEST_FILE_COUNT);
    for (size_t i = 0; i < pr_zip_count_members(zip); i++)
        if (!extract_member(&request->files, zip, i, err))
            return pr_error_add_context(err, "additional_files");
    pr_request_reserve_bytes(request, request->files.size);
    return true;
}

static int64_t clamp_to_minimum(enum pr_limit_id limit_id, double value) {
    return pr_max((int64_t)value, pr_limit_table[limit_id].min_value);
}

static void apply_limits(struct pr_server_request *request) {
    struct pr_limits *limits = &request->job.limits;
    /* In Judge0, a CPU time limit of 0 means unlimited. */
    double cpu_seconds = get_number_field(request, "cpu_time_limit");
    limits->time_ms = cpu_seconds > 0 ? clamp_to_minimum(PR_LIMIT_TIME, cpu_seconds * 1000)
                                      : pr_judge0_get_max_limits(&request->server_limits).time_ms;
    limits->wall_ms =
        clamp_to_minimum(PR_LIMIT_WALL_TIME, get_number_field(request, "wall_time_limit") * 1000);
    limits->memory =
        clamp_to_minimum(PR_LIMIT_MEMORY, get_number_field(request, "memory_limit") * BYTES_PER_KB);
    limits->output = clamp_to_minimum(PR_LIMIT_OUTPUT,
                                      get_number_field(request, "max_file_size") * BYTES_PER_KB);
    limits->threads = (int64_t)get_number_field(request, "max_processes_and_or_threads");
    limits->processes = pr_min(limits->processes, limits->threads);
}

static bool parse_body(struct pr_server_request *request, struct pr_error *err) {
    struct submission_state *state = request->state;
    struct pr_job *job = &request->job;
    if (!pr_job_options_select_policy(request, nullptr, err) || !parse_arguments(request, err) ||
        !parse_additional_files(request, err))
        return false;
    state->source = decode_bytes_field(request, "source_code");
    state->input = decode_bytes_field(request, "stdin");
    job->program.file_name = SCRIPT_FILE_NAME;
    job->program.source = pr_string_to_span(state->source);
    job->run.input.data = pr_string_to_span(state->input);
    job->output.merge_stderr =
        json_is_true(pr_json_get_field(request->body, "redirect_stderr_to_stdout"));
    apply_limits(request);
    return true;
}

/* Returns the size of `string` without the trailing bytes that Ruby's rstrip removes. */
static size_t get_stripped_size(const char *string, size_t size) {
    while (size > 0 &&
           (g_ascii_isspace(string[size - 1]) || string[size - 1] == '\v' || !string[size - 1]))
        size--;
    return size;
}

/* Returns a copy of `output` with trailing whitespace removed from each line and from the end. */
static GString *normalize_output(const GString *output) {
    GString *normalized = g_string_sized_new(output->len);
    const char *output_end = output->str + get_stripped_size(output->str, output->len);
    for (const char *line = output->str; line < output_end;) {
        const char *line_end = memchr(line, '\n', (size_t)(output_end - line));
        line_end = line_end ? line_end : output_end;
        g_string_append_len(normalized, line,
                            (gssize)get_stripped_size(line, (size_t)(line_end - line)));
        g_string_append_c(normalized, '\n');
        line = line_end + 1;
    }
    return normalized;
}

/* Judge0 represents empty output as null, which never equals an expected string. */
static bool is_output_accepted(const struct pr_server_request *request, const GString *output) {
    if (!pr_json_get_field(request->body, "expected_output"))
        return true;
    g_autoptr(GString) expected_output = decode_bytes_field(request, "expected_output");
    g_autoptr(GString) expected = normalize_output(expected_output);
    g_autoptr(GString) actual = normalize_output(output);
    return output->len > 0 && g_string_equal(expected, actual);
}

static struct termination classify_signal(int signal_number) {
    enum pr_judge0_status status = signal_number == SIGSEGV   ? PR_JUDGE0_SIGSEGV
                                   : signal_number == SIGXFSZ ? PR_JUDGE0_SIGXFSZ
                                   : signal_number == SIGFPE  ? PR_JUDGE0_SIGFPE
                                   : signal_number == SIGABRT ? PR_JUDGE0_SIGABRT
                                                              : PR_JUDGE0_OTHER_RUNTIME_ERROR;
    return (struct termination){.status = status,
                                .signal_number = signal_number,
                                .message = json_sprintf("Caught fatal signal %d", signal_number)};
}

static struct termination classify_result(const struct pr_server_request *request,
                                          const struct pr_result *result) {
    if (result->verdict == PR_INTERNAL_ERROR)
        return (struct termination){.status = PR_JUDGE0_INTERNAL_ERROR,
                                    .exit_code = -1,
                                    .message = pr_string_to_json(result->message)};
    if (result->verdict == PR_TIME_LIMIT) {
        bool is_wall_time = result->limit == &pr_limit_table[PR_LIMIT_WALL_TIME];
        return (struct termination){
            .status = PR_JUDGE0_TIME_LIMIT_EXCEEDED,
            .message = json_sprintf("Time limit exceeded%s", is_wall_time ? " (wall clock)" : "")};
    }
    if (result->verdict == PR_OUTPUT_LIMIT || result->verdict == PR_FILE_LIMIT)
        return classify_signal(SIGXFSZ);
    if (result->signal && !result->limit)
        return classify_signal(result->signal);
    if (result->verdict == PR_PASS)
        return (struct termination){.status = is_output_accepted(request, result->stdout_text)
                                                  ? PR_JUDGE0_ACCEPTED
                                                  : PR_JUDGE0_WRONG_ANSWER};
    int exit_code =
        result->limit && !*result->error.type ? KILLED_EXIT_CODE : MAX(result->exit_code, 1);
    return (struct termination){.status = PR_JUDGE0_NONZERO_EXIT_CODE,
                                .exit_code = exit_code,
                                .message = json_sprintf("Exited with error status %d", exit_code)};
}

/* Returns `bytes` in base64, or a JSON null if it is empty. */
static json_t *encode_stream(struct pr_span bytes) {
    return bytes.size > 0 ? pr_base64_encode(bytes) : json_null();
}

/* Returns the mean time in seconds, rounded up to a millisecond. */
static json_t *format_mean_time(int64_t total_us, int64_t run_count) {
    int64_t mean_ms = (total_us / run_count + 999) / 1000;
    return pr_judge0_format_decimal((double)mean_ms / 1000);
}

static json_t *render_result(struct pr_server_request *request, const struct pr_result *result) {
    struct submission_state *state = request->state;
    struct termination termination = classify_result(request, result);
    json_auto_t *message = termination.message;
    state->total_cpu_us += result->cpu_us;
    state->total_wall_us += result->wall_us;
    state->total_memory_kb += result->memory_kb;
    int64_t run_count = ++state->run_count;
    if (termination.status == PR_JUDGE0_ACCEPTED &&
        run_count < (int64_t)get_number_field(request, "number_of_runs"))
        return nullptr;
    /* Judge0 has no field for a policy violation, so report an otherwise silent one as stderr. */
    bool is_silent_violation =
        result->verdict == PR_POLICY_VIOLATION && result->stderr_text->len == 0;
    return json_pack("{si so so so so so sI so so}", "status_id", termination.status, "stdout",
                     encode_stream(pr_string_to_span(result->stdout_text)), "stderr",
                     encode_stream(is_silent_violation ? pr_span_from_string(result->message)
                                                       : pr_string_to_span(result->stderr_text)),
                     "message", encode_stream(pr_json_get_span(message)), "time",
                     format_mean_time(state->total_cpu_us, run_count), "wall_time",
                     format_mean_time(state->total_wall_us, run_count), "memory",
                     (json_int_t)(state->total_memory_kb / run_count), "exit_code",
                     termination.exit_code < 0 ? json_null() : json_integer(termination.exit_code),
                     "exit_signal",
                     termination.signal_number ? json_integer(termination.signal_number)
                                               : json_null());
}

static json_t *render_internal_error(const char *message) {
    return json_pack("{si so}", "status_id", PR_JUDGE0_INTERNAL_ERROR, "message",
                     encode_stream(pr_span_from_string(message)));
}

static void clear_state(struct pr_server_request *request) {
    const struct submission_state *state = request->state;
    pr_string_free(state->source);
    pr_string_free(state->input);
}

const struct pr_request_handler pr_judge0_handler = {
    .name = PR_JOB_KIND_JUDGE0,
    .is_compat_api = true,
    .state_size = sizeof(struct submission_state),
    .parse_body = parse_body,
    .render_result = render_result,
    .render_internal_error = render_internal_error,
    .clear_state = clear_state,
};
