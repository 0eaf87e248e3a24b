#include "host/benchmark/benchmark.h"

#include "common/base/import_scanner.h"
#include "host/benchmark/formats/humaneval.h"
#include "host/benchmark/formats/mbpp.h"

/* The first format whose `detect` accepts a record loads it. */
static const struct benchmark_format {
    const char *name;
    bool (*detect)(const json_t *record);
    bool (*load)(const json_t *record, struct pr_benchmark_problem *problem, struct pr_error *err);
} formats[] = {
    {.name = "MBPP", .detect = pr_mbpp_detect_problem, .load = pr_mbpp_load_problem},
    {.name = "HumanEval", .detect = pr_humaneval_detect_problem, .load = pr_humaneval_load_problem},
};

static void free_problem(void *pointer) {
    struct pr_benchmark_problem *problem = pointer;
    g_free(problem->prompt);
    g_free(problem->test_program);
    g_free(problem->trusted_code);
    g_free(problem->entry_point);
    g_free(problem->test_imports);
    g_bytes_unref(problem->code_cache);
    g_free(problem);
}

/* Returns the newly allocated canonical form of the `task_id` of `record`. MBPP files write the
 * same ID as 2, "2" or "Mbpp/2". */
static char *parse_task_id(const json_t *record, struct pr_error *err) {
    static const char mbpp_prefix[] = "mbpp/";
    const json_t *value = json_object_get(record, "task_id");
    if (json_is_integer(value))
        return g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    const char *task_id = json_string_value(value);
    if (!task_id) {
        pr_error_set(err, PR_BAD_INPUT,
                     "missing required field `task_id` (a string or an integer)");
        return nullptr;
    }
    if (g_ascii_strncasecmp(task_id, mbpp_prefix, strlen(mbpp_prefix)) == 0)
        task_id += strlen(mbpp_prefix);
    return g_strdup(task_id);
}

/* Returns the newly allocated top-level, single-line import statements of `program`. */
static char *extract_imports(const char *program) {
    GString *imports = g_string_new(nullptr);
    struct pr_import_scanner scanner = {.source = pr_span_from_string(program)};
    for (struct pr_import_line line; pr_import_scanner_find_line(&scanner, &line);) {
        if (!pr_import_line_is_top_level_statement(&line))
            continue;
        g_string_append_len(imports, line.text.data, (gssize)line.text.size);
        g_string_append_c(imports, '\n');
    }
    return g_string_free(imports, false);
}

static bool load_problem(const json_t *record, struct pr_benchmark_problem *problem,
                         struct pr_error *err) {
    PR_FOR_EACH(format, formats) {
        if (format->detect(record))
            return format->load(record, problem, err);
    }
    g_autoptr(GString) names = g_string_new(nullptr);
    PR_FOR_EACH(format, formats) {
        g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", format->name);
    }
    return pr_error_set(err, PR_BAD_INPUT, "the problem's fields match no supported format (%s)",
                        names->str);
}

static bool add_problem(json_t *record, void *problems, struct pr_error *err) {
    g_autofree char *task_id = parse_task_id(record, err);
    if (!task_id)
        return false;
    if (g_hash_table_contains(problems, task_id))
        return pr_error_set(err, PR_BAD_INPUT, "duplicate task_id '%.80s'", task_id);
    struct pr_benchmark_problem *problem = g_new0(struct pr_benchmark_problem, 1);
    g_hash_table_insert(problems, g_steal_pointer(&task_id), problem);
    if (!load_problem(record, problem, err))
        return false;
    problem->test_imports = extract_imports(problem->test_program);
    problem->test_case = (struct pr_test_case){.call = problem->test_program, .data_only = true};
    return true;
}

GHashTable *pr_benchmark_load_problems(const char *path, struct pr_error *err) {
    g_autoptr(GHashTable) problems =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_problem);
    cleanup_json_file struct pr_json_file *file = pr_json_file_open(path, err);
    bool loaded = file && pr_json_file_visit_objects(file, add_problem, problems, err) &&
                  (g_hash_table_size(problems) > 0 ||
                   pr_error_set(err, PR_BAD_INPUT, "%s: the file contains no problems", path));
    return loaded ? g_steal_pointer(&problems) : nullptr;
}

static bool has_string_field(const json_t *sample, const char *key) {
    return json_is_string(json_object_get(sample, key));
}

struct pr_benchmark_problem *pr_benchmark_find_problem(GHashTable *problems, json_t *sample,
                                                       struct pr_error *err) {
    g_autofree char *task_id = parse_task_id(sample, err);
    if (!task_id)
        return nullptr;
    struct pr_benchmark_problem *problem = g_hash_table_lookup(problems, task_id);
    if (!problem)
        pr_error_set(err, PR_BAD_INPUT, "no problem has the task_id '%.80s'", task_id);
    else if (!has_string_field(sample, "solution") && !has_string_field(sample, "completion"))
        pr_error_set(err, PR_BAD_INPUT, "a sample needs a string field `completion` or `solution`");
    else
        return problem;
    return nullptr;
}

GString *pr_benchmark_build_sample_source(const struct pr_benchmark_problem *problem,
                                          json_t *sample) {
    bool is_complete_program = has_string_field(sample, "solution");
    const json_t *code = json_object_get(sample, is_complete_program ? "solution" : "completion");
    GString *source = g_string_new(is_complete_program ? nullptr : problem->prompt);
    g_string_append_len(source, json_string_value(code), (gssize)json_string_length(code));
    return g_string_append_c(source, '\n');
}

void pr_benchmark_configure_job(struct pr_benchmark_problem *problem, struct pr_job *job) {
    job->kind = PR_JOB_TEST;
    job->program.file_name = "__sample__.py";
    job->program.setup = problem->test_imports;
    /* No report shows a sample's output, source file or traceback. */
    job->program.omit_source_file = true;
    job->program.omit_traceback = true;
    job->output.discard = true;
    job->tests = (struct pr_test_options){
        .request = {.kind = PR_TEST_REQUEST_BENCHMARK,
                    .module_name = "__sample__",
                    .case_count = 1,
                    .cases = &problem->test_case,
                    .benchmark = {.trusted_code = problem->trusted_code,
                                  .entry_point = problem->entry_point}},
        .code_cache = &problem->code_cache,
        .import_hints = problem->test_program,
        .defer_test_runner = true,
    };
}

char *pr_benchmark_format_result(const struct pr_result *result) {
    const struct pr_exception *error = &result->error;
    bool exited_without_exception =
        result->verdict == PR_RUNTIME_ERROR && !*error->type && result->exit_code >= 0;
    if (result->verdict == PR_PASS)
        return g_strdup("passed");
    if (result->verdict == PR_TIME_LIMIT || exited_without_exception)
        return g_strdup("timed out");
    if (result->verdict == PR_SYNTAX_ERROR && error->line > 0)
        return g_strdup_printf("failed: %s (<string>, line %d)", error->message, error->line);
    return g_strconcat(
        "failed: ", *error->type && !result->limit ? error->message : result->message, nullptr);
}

/* Returns 1 - C(n-c, k) / C(n, k), for n graded samples of which c passed. The ratio is computed as
 * a product, which cannot overflow. */
static double estimate_pass_at_k(const struct pr_benchmark_problem *problem, size_t k) {
    double failure_probability = 1;
    size_t failed_count = problem->graded_count - problem->passed_count;
    for (size_t i = failed_count + 1; i <= problem->graded_count; i++)
        failure_probability *= i > k ? 1 - (double)k / (double)i : 0;
    return 1 - failure_probability;
}

bool pr_benchmark_compute_pass_at_k(GHashTable *problems, size_t k, double *mean) {
    double sum = 0;
    size_t problem_count = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, problems);
    for (void *value; g_hash_table_iter_next(&iterator, nullptr, &value);) {
        const struct pr_benchmark_problem *problem = value;
        if (problem->sample_count == 0)
            continue;
        if (problem->graded_count < k)
            return false;
        sum += estimate_pass_at_k(problem, k);
        problem_count++;
    }
    *mean = problem_count > 0 ? sum / (double)problem_count : 0;
    return problem_count > 0;
}
