#include "server/core/grade_handler.h"

#include "common/base/os.h"
#include "common/ipc/file_list.h"
#include "host/grading/grade.h"
#include "host/report/grade_json.h"
#include "host/report/json_output.h"
#include "host/submission/file_entry.h"
#include "host/submission/submission.h"
#include "host/util/file_reader.h"
#include "host/util/json_writer.h"
#include "server/core/assignment_cache.h"
#include "server/core/assignment_loader.h"
#include "server/core/encoding.h"
#include "server/core/job_options.h"
#include "server/core/request_constraints.h"
#include "server/core/request_error.h"
#include "server/core/request_parser.h"
#include "server/core/snapshot_cache.h"

struct grade_state {
    bool needs_preparation; /* the request waits for its assignment and is not cancelled */
    struct pr_span source;  /* `data` is null if the request has only `files` */
    bool stops_on_fail, is_student_view;
    struct pr_assignment_cache_entry *assignment_entry;
    struct pr_grader grader; /* a copy of the entry's grader, with this request's options */
    struct pr_grade *grade;  /* null until the assignment is prepared */
};

/* Returns the newly allocated path of the assignment `name`, or null with `err` set. */
static char *resolve_assignment_path(const struct pr_server_context *server, const char *name,
                                     struct pr_error *err) {
    if (pr_request_constraints_is_trusted(server->constraints))
        return g_strdup(name);
    /* Accept only a direct subdirectory, so that a client cannot select part of an assignment. */
    if (server->assignments_directory && *name && *name != '.' && !strchr(name, '/')) {
        g_autofree char *path = g_build_filename(server->assignments_directory, name, nullptr);
        if (g_file_test(path, G_FILE_TEST_IS_DIR))
            return g_steal_pointer(&path);
    }
    pr_request_error_set(err, PR_REQUEST_NOT_FOUND,
                         "assignment: this server has no assignment named '%.80s'", name);
    return nullptr;
}

static const struct pr_assignment_snapshot *find_snapshot(const struct pr_server_context *server,
                                                          const char *name, struct pr_error *err) {
    g_autofree char *path = resolve_assignment_path(server, name, err);
    return path ? pr_snapshot_cache_get_snapshot(server->snapshot_cache, path,
                                                 pr_get_monotonic_us(), err)
                : nullptr;
}

/* A job from the store uses the snapshot that was taken when the job was accepted. The local
 * directory is used only if it has the same contents. */
static struct pr_assignment_cache_entry *acquire_named_assignment(struct pr_server_request *request,
                                                                  const char *name,
                                                                  struct pr_assignment_spec spec,
                                                                  struct pr_error *err) {
    struct pr_error ignored_error;
    const struct pr_assignment_snapshot *local_snapshot =
        find_snapshot(request->server, name, request->is_from_store ? &ignored_error : err);
    if (!request->is_from_store) {
        if (!local_snapshot)
            return nullptr;
        request->bundle_id = g_strdup(local_snapshot->bundle_id);
        request->bundle = g_bytes_ref(local_snapshot->bundle);
    }
    if (!request->bundle) {
        pr_error_set(err, PR_SYSTEM,
                     "the bundle of assignment '%.80s' is missing from the job store", name);
        return nullptr;
    }
    spec.content_id = request->bundle_id;
    if (local_snapshot && strcmp(local_snapshot->bundle_id, request->bundle_id) == 0)
        spec.path = local_snapshot->path;
    spec.bundle.data = g_bytes_get_data(request->bundle, &spec.bundle.size);
    spec.size = spec.bundle.size;
    spec.trusted = true;
    return pr_assignment_cache_acquire_entry(request->server->assignment_cache, &spec, err);
}

static struct pr_assignment_cache_entry *
acquire_inline_assignment(const struct pr_server_context *server, json_t *assignment,
                          struct pr_assignment_spec spec, struct pr_error *err) {
    cleanup_buffer struct pr_buffer files = {};
    if (!pr_parse_files_field(assignment, false, &files, err)) {
        pr_error_add_context(err, "assignment");
        return nullptr;
    }
    g_autoptr(GString) serialized = pr_json_dump_canonical(assignment);
    g_autofree char *content_id = pr_compute_sha256(pr_string_to_span(serialized));
    json_auto_t *settings = json_copy(assignment);
    json_object_del(settings, "files");
    spec.content_id = content_id;
    spec.size = serialized->len;
    spec.bundle = pr_buffer_get_span(&files);
    spec.settings = json_object_size(settings) > 0 || files.size == 0 ? settings : nullptr;
    spec.trusted = pr_request_constraints_is_trusted(server->constraints);
    return pr_assignment_cache_acquire_entry(server->assignment_cache, &spec, err);
}

static bool parse_assignment(struct pr_server_request *request, struct pr_error *err) {
    struct grade_state *state = request->state;
    json_t *assignment = pr_json_get_field(request->body, "assignment");
    struct pr_assignment_spec spec = {.default_policy_name = request->default_policy_name,
                                      .limits = request->server_limits};
    const char *name = nullptr;
    if (json_is_object(assignment))
        state->assignment_entry = acquire_inline_assignment(request->server, assignment, spec, err);
    else if (pr_parse_c_string_field(request->body, "assignment", &name, err) && name)
        state->assignment_entry = acquire_named_assignment(request, name, spec, err);
    else
        pr_error_set(err, PR_BAD_INPUT,
                     "assignment: expected a name, or an object with the keys of assignment.yaml");
    return state->assignment_entry != nullptr;
}

static bool parse_submission(struct pr_server_request *request, struct pr_error *err) {
    struct grade_state *state = request->state;
    if (!pr_parse_string_field(request->body, "source", &state->source, err) ||
        !pr_parse_files_field(request->body, false, &request->files, err))
        return false;
    if (state->source.data)
        return pr_check_source_field(state->source, "source", err);
    return request->files.size > 0 ||
           pr_error_set(err, PR_BAD_INPUT, "missing required field `source` or `files`");
}

static bool parse_view(struct pr_server_request *request, struct pr_error *err) {
    struct grade_state *state = request->state;
    const char *view = "teacher";
    if (!pr_parse_c_string_field(request->body, "view", &view, err))
        return false;
    state->is_student_view = strcmp(view, "student") == 0;
    return state->is_student_view || strcmp(view, "teacher") == 0 ||
           pr_error_set(err, PR_BAD_INPUT, "view: expected teacher or student");
}

static bool parse_body(struct pr_server_request *request, struct pr_error *err) {
    static const char *const fields[] = {"source", "files",        "assignment", "stop_on_fail",
                                         "view",   "callback_url", nullptr};
    struct grade_state *state = request->state;
    return pr_check_known_fields(request->body, fields, err) && parse_submission(request, err) &&
           pr_parse_bool_field(request->body, "stop_on_fail", &state->stops_on_fail, err) &&
           parse_view(request, err) && pr_job_options_parse_callback_url(request, err) &&
           parse_assignment(request, err);
}

/* Returns a new submission. The field `source` replaces a file that has the main file's name. */
static struct pr_submission *create_submission(const struct pr_server_request *request) {
    const struct grade_state *state = request->state;
    const struct pr_assignment *assignment = state->grader.assignment;
    if (request->files.size == 0)
        return pr_submission_new(assignment->file_name, state->source);
    g_autoptr(GPtrArray) entries = pr_file_entries_new();
    if (state->source.data)
        pr_file_entries_add_path(entries, assignment->file_name, nullptr)->bytes = state->source;
    struct pr_input_file file;
    PR_FOR_EACH_INPUT_FILE(file, pr_buffer_get_span(&request->files)) {
        if (!state->source.data || g_ascii_strcasecmp(file.name, assignment->file_name) != 0)
            pr_file_entries_add_path(entries, file.name, nullptr)->bytes = file.bytes;
    }
    struct pr_file_selector selector = pr_assignment_get_file_selector(assignment);
    struct pr_author author = {.submission_name = assignment->file_name, .key = assignment->module};
    return pr_submission_load_entries(&author, entries, "files", &selector);
}

static void on_graded(void *context, const struct pr_grade *grade) {
    struct pr_server_request *request = context;
    const struct grade_state *state = request->state;
    pr_request_send_result(request, grade->verdict,
                           pr_grade_to_json(grade, state->is_student_view ? PR_AUDIENCE_STUDENT
                                                                          : PR_AUDIENCE_TEACHER));
}

static void on_assignment_ready(void *context, const struct pr_error *err) {
    struct pr_server_request *request = context;
    struct grade_state *state = request->state;
    state->needs_preparation = false;
    if (request->is_cancelled) {
        /* The cancellation error replaces this empty result. */
        pr_request_send_result(request, PR_INTERNAL_ERROR, nullptr);
        return;
    }
    if (err) {
        pr_request_send_error(request, err);
        return;
    }
    state->grader = *pr_assignment_loader_get_grader(state->assignment_entry);
    state->grader.stops_on_fail = state->stops_on_fail;
    cleanup_submission struct pr_submission *submission = create_submission(request);
    struct pr_grade *grade = pr_grade_start(&state->grader, submission, on_graded, request);
    /* A null `grade` means that on_graded has already run and freed `state`. */
    if (grade)
        state->grade = grade;
}

static void start_grading(struct pr_server_request *request) {
    struct grade_state *state = request->state;
    state->needs_preparation = true;
    pr_assignment_cache_prepare_entry(state->assignment_entry, on_assignment_ready, request);
}

/* A request that is cancelled during a preparation waits until that ends, which it does early
 * unless another request shares it. */
static void cancel_grading(struct pr_server_request *request) {
    struct grade_state *state = request->state;
    if (state->grade) {
        pr_grade_cancel(state->grade);
    } else if (state->needs_preparation) {
        state->needs_preparation = false;
        pr_assignment_cache_abandon_entry(state->assignment_entry);
    }
}

static json_t *render_internal_error(const char *message) {
    return json_pack("{sb ss so sn sn s[] si}", "passed", false, "verdict",
                     pr_verdict_get_name(PR_INTERNAL_ERROR), "message", pr_string_to_json(message),
                     "score", "max_score", "tests", "format_version", PR_FORMAT_VERSION);
}

static void clear_state(struct pr_server_request *request) {
    const struct grade_state *state = request->state;
    pr_assignment_cache_release_entry(state->assignment_entry);
}

const struct pr_request_handler pr_grade_handler = {
    .name = "grade",
    .state_size = sizeof(struct grade_state),
    .parse_body = parse_body,
    .start = start_grading,
    .cancel = cancel_grading,
    .render_internal_error = render_internal_error,
    .clear_state = clear_state,
};
