#include "host/grading/test_discovery.h"

#include "common/base/os.h"
#include "host/grading/validation.h"

#include <jansson.h>

constexpr int64_t MAX_LISTING_SIZE = 256 << 20;
constexpr int64_t MIN_TIME_LIMIT_MS = 20'000;

struct pr_test_source *pr_test_discovery_list_sources(const struct pr_assignment *assignment) {
    struct pr_test_source *sources = g_new(struct pr_test_source, assignment->python_files->len);
    for (size_t i = 0; i < assignment->python_files->len; i++) {
        const struct pr_python_file *file = assignment->python_files->pdata[i];
        sources[i] = (struct pr_test_source){.role = file->role,
                                             .path = file->file.name,
                                             .source = pr_string_to_span(file->file.text)};
    }
    return sources;
}

struct pr_job pr_test_discovery_make_job(const struct pr_grader *grader,
                                         const struct pr_test_source *sources) {
    const struct pr_assignment *assignment = grader->assignment;
    struct pr_limits limits = pr_assignment_get_default_limits(assignment);
    limits.output = MAX_LISTING_SIZE;
    limits.time_ms = pr_max(limits.time_ms, MIN_TIME_LIMIT_MS);
    limits.wall_ms = 0;
    struct pr_job job = pr_grader_make_job(grader, &limits);
    job.output.max_stdout_size = job.output.max_stderr_size = SIZE_MAX;
    struct pr_test_request request = {
        .kind = PR_TEST_REQUEST_DISCOVERY,
        .module_name = assignment->has_explicit_module ? assignment->module : "",
        .discovery = {.file_count = assignment->python_files->len, .files = sources}};
    const struct pr_submission *reference = assignment->reference_solution;
    if (reference) {
        request.discovery.reference_source = pr_string_to_span(reference->source);
        request.discovery.reference_files = pr_buffer_get_span(&reference->extra_files);
    }
    pr_set_test_runner_request(&job, request);
    return job;
}

/* Returns the Python file at `index`, or null if `index` is out of range. */
static struct pr_python_file *get_python_file(const struct pr_assignment *assignment,
                                              json_int_t index) {
    return index >= 0 && index < assignment->python_files->len
               ? assignment->python_files->pdata[index]
               : nullptr;
}

/* Returns a copy of the string `entry[key]`, or null if there is none. */
static char *copy_string_field(const json_t *entry, const char *key) {
    return g_strdup(json_string_value(json_object_get(entry, key)));
}

static struct pr_python_metadata parse_metadata(const json_t *entry) {
    const json_t *tags = json_object_get(entry, "tags");
    size_t tag_count = json_array_size(tags);
    struct pr_python_metadata metadata = {.title = copy_string_field(entry, "title"),
                                          .number = copy_string_field(entry, "number"),
                                          .tags = tag_count > 0 ? g_new0(char *, tag_count + 1)
                                                                : nullptr,
                                          .leaderboard_column = copy_string_field(entry, "column"),
                                          .leaderboard_order = copy_string_field(entry, "order")};
    for (size_t i = 0; i < tag_count; i++)
        metadata.tags[i] = g_strdup(json_string_value(json_array_get(tags, i)));
    return metadata;
}

static bool parse_test_entry(struct pr_assignment *assignment, const struct pr_python_file *file,
                             json_t *entry) {
    const char *id, *visibility;
    json_t *points;
    if (json_unpack(entry, "{ss so ss}", "id", &id, "points", &points, "visibility", &visibility) !=
        0)
        return false;
    struct pr_test *test =
        pr_assignment_add_test(assignment, PR_TEST_PYTHON, nullptr,
                               g_build_filename(assignment->path, file->file.name, nullptr));
    test->python = (struct pr_python_test){.file = file,
                                           .id = g_strdup(id),
                                           .import_hints = assignment->test_imports,
                                           .metadata = parse_metadata(entry)};
    test->settings.has_points = json_is_integer(points);
    test->settings.points = json_integer_value(points);
    if (strcmp(visibility, "visible") != 0) {
        test->settings.hidden = PR_TRISTATE_TRUE;
        test->visibility = g_intern_string(visibility);
    }
    return true;
}

/* Adds the tests of the file that `entry` describes, and reads its compiled suite from `suites`. */
static bool parse_file_entry(struct pr_assignment *assignment, json_t *entry,
                             struct pr_reader *suites) {
    json_int_t index, suite_size;
    json_t *tests;
    if (json_unpack(entry, "{sI sI so}", "file", &index, "size", &suite_size, "tests", &tests) != 0)
        return false;
    struct pr_python_file *file = get_python_file(assignment, index);
    if (!file)
        return false;
    struct pr_span suite = pr_get_raw_bytes(suites, (size_t)suite_size);
    pr_buffer_append(&file->compiled_suite, suite.data, suite.size);
    for (size_t i = 0; i < json_array_size(tests); i++)
        if (!parse_test_entry(assignment, file, json_array_get(tests, i)))
            return false;
    return !suites->failed && !file->compiled_suite.failed;
}

static bool parse_listing(struct pr_assignment *assignment, json_t *listing,
                          struct pr_span suites) {
    const char *module, *imports;
    json_int_t reference_index;
    json_t *files;
    if (json_unpack(listing, "{ss ss sI so}", "module", &module, "imports", &imports, "reference",
                    &reference_index, "files", &files) != 0)
        return false;
    g_free(assignment->module);
    assignment->module = g_strdup(module);
    assignment->test_imports = g_strdup(imports);
    const struct pr_python_file *reference = get_python_file(assignment, reference_index);
    if (reference && !assignment->reference_solution)
        assignment->reference_solution =
            pr_submission_new(reference->file.name, pr_string_to_span(reference->file.text));
    struct pr_reader suite_reader = {.remaining = suites};
    for (size_t i = 0; i < json_array_size(files); i++)
        if (!parse_file_entry(assignment, json_array_get(files, i), &suite_reader))
            return false;
    return true;
}

bool pr_test_discovery_add_tests(struct pr_assignment *assignment, const struct pr_result *result,
                                 struct pr_error *err) {
    if (result->verdict != PR_PASS) {
        g_autofree char *location = g_strdup_printf("%s: loading the test files", assignment->path);
        return pr_validation_set_error(err, result, location);
    }
    json_auto_t *listing =
        json_loadb(result->stdout_text->str, result->stdout_text->len, 0, nullptr);
    const char *error_message = json_string_value(json_object_get(listing, "error"));
    if (error_message)
        return pr_error_set(err, PR_BAD_INPUT, "%s/%s", assignment->path, error_message);
    if (!parse_listing(assignment, listing, pr_string_to_span(result->stderr_text)))
        return pr_error_set(err, PR_SYSTEM, "%s: test discovery returned a malformed test list",
                            assignment->path);
    return assignment->tests->len <= PR_MAX_TEST_COUNT ||
           pr_error_set(err, PR_BAD_INPUT, "%s: the test count exceeds the limit of %d",
                        assignment->path, PR_MAX_TEST_COUNT);
}
