#include "host/assignment/kinds/io.h"

#include "host/assignment/diff_excerpt.h"
#include "host/assignment/points.h"

constexpr int64_t VALIDATOR_TIME_LIMIT_MS = 60'000;
constexpr int64_t VALIDATOR_DISK_INCREMENT = 16 << 20;

void pr_io_test_clear(struct pr_test *test) {
    struct pr_io_test *io = &test->io;
    pr_string_free(io->input);
    pr_string_free(io->expected_output);
    PR_FOR_EACH(variant, io->input_variants) {
        pr_string_free(*variant);
    }
    g_clear_pointer(&io->pattern, g_regex_unref);
    g_strfreev(io->args);
    g_strfreev(io->validator_flags);
    pr_buffer_free(&io->provided_files);
}

struct pr_test_definition pr_io_test_get_definition(const struct pr_test *test) {
    return (struct pr_test_definition){.input = test->io.input,
                                       .expected_output = test->io.expected_output};
}

struct pr_test_description pr_io_test_describe_result(const struct pr_test *test,
                                                      const struct pr_result *result) {
    return (struct pr_test_description){.input = pr_string_to_span(test->io.input),
                                        .expected = pr_string_to_span(test->io.expected_output),
                                        .actual = pr_string_to_span(result->stdout_text)};
}

/* Returns a copy of `text` without the spaces and tabs at the end of each line. */
static GString *strip_trailing_spaces(const GString *text) {
    GString *stripped = g_string_sized_new(text->len);
    for (const char *line = text->str; *line;) {
        const char *line_end = strchrnul(line, '\n'), *content_end = line_end;
        while (content_end > line && (content_end[-1] == ' ' || content_end[-1] == '\t'))
            content_end--;
        g_string_append_len(stripped, line, content_end - line);
        if (*line_end)
            g_string_append_c(stripped, '\n');
        line = line_end + (*line_end != '\0');
    }
    return stripped;
}

/* Creates only the variants that differ from the input and from each other. */
static void create_input_variants(struct pr_io_test *io) {
    g_autoptr(GString) stripped = strip_trailing_spaces(io->input);
    size_t variant_count = 0, end = stripped->len;
    while (end > 0 && stripped->str[end - 1] == '\n' &&
           (end == 1 || stripped->str[end - 2] == '\n'))
        end--;
    if (stripped->len < io->input->len)
        io->input_variants[variant_count++] =
            g_string_new_len(stripped->str, (gssize)stripped->len);
    if (end < stripped->len)
        io->input_variants[variant_count] = g_string_truncate(g_steal_pointer(&stripped), end);
}

bool pr_io_test_apply_settings(struct pr_test *test, struct pr_error *err) {
    if (test->io.allows_input_variants && test->settings.compare != PR_COMPARE_EXACT)
        create_input_variants(&test->io);
    if (test->settings.checker || test->settings.compare != PR_COMPARE_REGEX)
        return true;
    test->io.pattern = pr_compile_output_pattern(pr_string_to_span(test->io.expected_output), err);
    return test->io.pattern || pr_error_add_context(err, "%s", test->location);
}

static void set_line_mismatch(struct pr_result *result, const struct pr_difference *difference) {
    struct pr_span expected = difference->expected, actual = difference->actual;
    size_t offset = pr_get_common_prefix_size(expected, actual);
    g_autofree char *expected_excerpt = pr_make_line_excerpt(expected, offset);
    g_autofree char *actual_excerpt = pr_make_line_excerpt(actual, offset);
    result->expected = pr_result_copy_string(result, pr_span_from_string(expected_excerpt));
    result->actual = pr_result_copy_string(result, pr_span_from_string(actual_excerpt));
    result->differing_line = difference->line;
    pr_result_set_verdict(result, PR_WRONG_ANSWER,
                          "output line %zu: expected %s%s%s, but got %s%s%s", difference->line,
                          expected.data ? "'" : "nothing more", expected_excerpt,
                          expected.data ? "'" : "", actual.data ? "'" : "nothing", actual_excerpt,
                          actual.data ? "'" : "");
}

static void append_output_without_prompts(struct pr_buffer *output,
                                          const struct pr_result *result) {
    pr_strip_prompts(output, pr_string_to_span(result->stdout_text),
                     (const void *)result->prompts->data, result->prompts->len);
}

/* Sets the verdict of `result` unless its stdout matches, with or without the prompts. If both
 * forms fail, the message describes the form whose first difference comes later. For
 * PR_COMPARE_CONTAINS, a match may overlap a prompt but may not consist of prompts alone. */
static void check_output(const struct pr_test *test, struct pr_result *result) {
    struct pr_comparison comparison = {.mode = test->settings.compare,
                                       .tolerance = test->settings.tolerance,
                                       .pattern = test->io.pattern,
                                       .token_rules = &test->io.token_rules};
    struct pr_span expected = pr_string_to_span(test->io.expected_output);
    struct pr_span output = pr_string_to_span(result->stdout_text);
    struct pr_difference with_prompts = {}, without_prompts;
    if (comparison.mode == PR_COMPARE_CONTAINS && result->prompts->len > 0)
        pr_extend_printed_prompt(&g_array_index(result->prompts, struct pr_prompt, 0), output);
    bool is_in_prompts =
        comparison.mode == PR_COMPARE_CONTAINS &&
        pr_prompts_contain_text(expected, output, (const void *)result->prompts->data,
                                result->prompts->len);
    if (!is_in_prompts && pr_compare_output(&comparison, expected, output, &with_prompts))
        return;
    cleanup_buffer struct pr_buffer stripped = {};
    append_output_without_prompts(&stripped, result);
    if (stripped.failed) {
        pr_result_set_verdict(result, PR_INTERNAL_ERROR, "out of memory while comparing stdout");
        return;
    }
    if (pr_compare_output(&comparison, expected, pr_buffer_get_span(&stripped), &without_prompts))
        return;
    if (without_prompts.line > 0)
        set_line_mismatch(result, with_prompts.line > without_prompts.line ? &with_prompts
                                                                           : &without_prompts);
    else
        pr_result_set_verdict(result, PR_WRONG_ANSWER, "the output does not %s%s",
                              test->io.pattern ? "match the expected pattern"
                                               : "contain the expected text",
                              is_in_prompts ? " outside its prompts" : "");
}

static struct pr_span get_current_input(const struct pr_test_run *run) {
    const struct pr_io_test *io = &run->test->io;
    return pr_string_to_span(run->attempt_index == 0 ? io->input
                                                     : io->input_variants[run->attempt_index - 1]);
}

static void configure_program_job(const struct pr_test_run *run, struct pr_job *job) {
    const struct pr_test *test = run->test;
    enum pr_compare_mode mode = test->settings.compare;
    job->run = (struct pr_run_options){.args = test->io.args,
                                       .input.data = get_current_input(run),
                                       /* In a problem package, prompts count as output. */
                                       .record_prompts = mode != PR_COMPARE_PACKAGE &&
                                                         mode != PR_COMPARE_VALIDATOR};
    if (test->io.provided_files.size > 0)
        job->program.assignment_files = pr_buffer_get_span(&test->io.provided_files);
    job->output.max_stdout_size = SIZE_MAX;
}

static void configure_validator_job(const struct pr_test_run *run, struct pr_io_data data,
                                    struct pr_job *job) {
    const struct pr_test *test = run->test;
    pr_set_test_runner_request(
        job, (struct pr_test_request){
                 .kind = PR_TEST_REQUEST_VALIDATOR,
                 .unsealed = run->unsealed,
                 .validator_run = {.io = data,
                                   .max_points = (double)test->nominal_points / PR_POINT,
                                   .file_name = test->io.validator->file_name,
                                   .flags = test->io.validator_flags}});
    job->program.assignment_files = pr_buffer_get_span(&test->io.validator->files);
    job->limits.time_ms = VALIDATOR_TIME_LIMIT_MS;
    job->limits.wall_ms = 0;
    /* The disk limit is rounded up, because only jobs with equal limits can reuse a workspace. */
    size_t data_size = data.input.size + data.expected.size + data.actual.size;
    job->limits.disk =
        ((int64_t)data_size / VALIDATOR_DISK_INCREMENT + 2) * VALIDATOR_DISK_INCREMENT;
}

/* Makes `job` pass the output in `run->unchecked_result` to the test's checker or validator. */
static void configure_checker_job(struct pr_test_run *run, struct pr_job *job) {
    const struct pr_test *test = run->test;
    append_output_without_prompts(&run->checker_input, run->unchecked_result);
    if (run->checker_input.failed)
        g_error("out of memory while copying stdout for the checker");
    struct pr_io_data data = {.input = get_current_input(run),
                              .expected = pr_string_to_span(test->io.expected_output),
                              .actual = pr_buffer_get_span(&run->checker_input)};
    if (!test->settings.checker) {
        configure_validator_job(run, data, job);
        return;
    }
    pr_set_test_runner_request(
        job, (struct pr_test_request){.kind = PR_TEST_REQUEST_CHECKER,
                                      .unsealed = run->unsealed,
                                      .checker = test->settings.checker->text->str,
                                      .checker_run.io = data});
}

/* Frees `checker_result`, and returns the program's result with the checker's verdict and credit.
 */
static struct pr_result *apply_checker_result(struct pr_test_run *run,
                                              struct pr_result *checker_result) {
    struct pr_result *result = TAKE_PTR(run->unchecked_result);
    if (checker_result->limit && run->test->settings.compare == PR_COMPARE_VALIDATOR)
        pr_result_set_verdict(result, PR_INTERNAL_ERROR,
                              "the output validator exceeded its %s limit",
                              checker_result->limit->key);
    else if (checker_result->verdict == PR_WRONG_ANSWER && !*checker_result->message)
        pr_result_set_verdict(result, PR_WRONG_ANSWER, "the checker does not accept the output");
    else
        pr_result_set_verdict(result, checker_result->verdict, "%s", checker_result->message);
    result->has_partial_credit = checker_result->has_partial_credit;
    result->credit = checker_result->credit;
    result->judge_message =
        pr_result_copy_string(result, pr_span_from_string(checker_result->judge_message));
    result->needs_review = checker_result->needs_review || checker_result->limit;
    pr_result_unref(checker_result);
    pr_buffer_free(&run->checker_input);
    return result;
}

/* Returns whether the result of a retry replaces `previous`. An EOFError does not: the program then
 * needs the empty line that the variant lacks, and `previous` shows its actual defect. */
static bool should_replace_result(const struct pr_result *retry, const struct pr_result *previous) {
    return retry->verdict == PR_PASS || retry->verdict == PR_INTERNAL_ERROR ||
           (strcmp(retry->error.type, "EOFError") != 0 && !retry->limit &&
            retry->credit >= previous->credit);
}

/* Takes ownership of the checked `result` of one attempt, and truncates its stdout to the size that
 * reports show. */
static void record_attempt(struct pr_test_run *run, struct pr_result *result) {
    if (run->result && !should_replace_result(result, run->result)) {
        pr_result_unref(result);
        return;
    }
    g_free(g_array_steal(result->prompts, nullptr));
    if (result->stdout_text->len > PR_MAX_EXCERPT_SIZE + 1) {
        g_autoptr(GString) full_output = result->stdout_text;
        result->stdout_text = g_string_new_len(full_output->str, PR_MAX_EXCERPT_SIZE + 1);
    }
    pr_result_unref(run->result);
    run->result = result;
}

/* Takes ownership of the checked `result`. Returns whether to retry with the next input variant. */
static bool finish_attempt(struct pr_test_run *run, struct pr_result *result) {
    bool can_retry = (result->verdict == PR_WRONG_ANSWER || result->verdict == PR_RUNTIME_ERROR) &&
                     run->attempt_index < PR_MAX_INPUT_VARIANT_COUNT &&
                     run->test->io.input_variants[run->attempt_index];
    record_attempt(run, result);
    run->attempt_index++;
    return can_retry;
}

bool pr_io_test_advance_run(struct pr_test_run *run, struct pr_result *result, struct pr_job *job) {
    const struct pr_test_settings *settings = &run->test->settings;
    if (run->unchecked_result) {
        result = apply_checker_result(run, result);
    } else if (result && result->verdict == PR_PASS) {
        if (settings->checker || settings->compare == PR_COMPARE_VALIDATOR) {
            run->unchecked_result = result;
            configure_checker_job(run, job);
            return true;
        }
        check_output(run->test, result);
    }
    if (result && !finish_attempt(run, result))
        return false;
    configure_program_job(run, job);
    return true;
}
