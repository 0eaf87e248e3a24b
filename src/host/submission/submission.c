#include "host/submission/submission.h"

#include "common/base/import_scanner.h"
#include "common/ipc/file_list.h"
#include "host/submission/file_scanner.h"

constexpr size_t MAX_EXTRA_FILE_COUNT = 200;
constexpr size_t MAX_EXTRA_FILES_SIZE = 8 << 20;
constexpr size_t MAX_EXTRA_FILE_CANDIDATE_COUNT = 1000;

/* The state of the transitive search for files that the main file references. */
struct extra_file_search {
    struct pr_buffer *extra_files;
    /* The entries in and below the main file's directory. A visited entry is replaced by null. */
    GPtrArray *candidates;
    size_t directory_length; /* of the main file's directory, which prefixes each candidate */
    size_t file_count;
    const char *display_name;
};

void pr_author_clear(struct pr_author *author) {
    g_free(author->submission_name);
    g_free(author->key);
    g_free(author->name);
    g_free(author->id);
}

static void clear_submission(void *pointer) {
    struct pr_submission *submission = pointer;
    pr_author_clear(&submission->author);
    g_free(submission->load_error);
    g_free(submission->main_file_path);
    pr_string_free(submission->file_paths);
    pr_string_free(submission->source);
    pr_buffer_free(&submission->extra_files);
}

struct pr_submission *pr_submission_ref(struct pr_submission *submission) {
    return g_rc_box_acquire(submission);
}

void pr_submission_unref(struct pr_submission *submission) {
    if (submission)
        g_rc_box_release_full(submission, clear_submission);
}

struct pr_submission *pr_submission_new(const char *name, struct pr_span source) {
    struct pr_submission *submission = g_rc_box_new(struct pr_submission);
    *submission = (struct pr_submission){
        .author = {.submission_name = g_strdup(name), .key = pr_strip_submission_extension(name)},
        .main_file_path = g_strdup(name),
        .file_paths = g_string_new_len(name, (gssize)strlen(name) + 1),
        .source = g_string_new_len(source.data, (gssize)source.size)};
    return submission;
}

/* Returns whether `source` imports the module at `path`, or contains the name of the data file at
 * `path`. The path is relative to the main file's directory. */
static bool references_file(const GString *source, const char *path) {
    const char *slash = strrchr(path, '/');
    if (!g_str_has_suffix(path, ".py"))
        return strstr(source->str, slash ? slash + 1 : path) != nullptr;
    g_autofree char *module = g_strndup(path, strcspn(path, "./"));
    return pr_is_module_imported(pr_string_to_span(source), module);
}

static bool add_referenced_files(struct extra_file_search *search, const GString *source,
                                 struct pr_error *err) {
    for (size_t i = 0; i < search->candidates->len; i++) {
        const struct pr_file_entry *entry = search->candidates->pdata[i];
        const char *path = entry ? entry->path + search->directory_length : nullptr;
        if (!entry || !references_file(source, path))
            continue;
        search->candidates->pdata[i] = nullptr;
        /* The program may never open a file that it names, so an unreadable or oversized file is
         * omitted without an error. */
        g_autoptr(GString) bytes =
            pr_file_entry_read_bytes(entry, path, MAX_EXTRA_FILES_SIZE, &(struct pr_error){});
        if (!bytes || search->extra_files->size + bytes->len > MAX_EXTRA_FILES_SIZE)
            continue;
        if (++search->file_count > MAX_EXTRA_FILE_COUNT)
            return pr_error_set(err, PR_BAD_INPUT,
                                "%s: the submission uses more than the limit of %zu files",
                                search->display_name, MAX_EXTRA_FILE_COUNT);
        pr_input_file_encode(
            search->extra_files,
            (struct pr_input_file){.name = path, .bytes = pr_string_to_span(bytes)});
        if (g_str_has_suffix(path, ".py") && !add_referenced_files(search, bytes, err))
            return false;
    }
    return !search->extra_files->failed ||
           pr_error_set(err, PR_SYSTEM, "%s: out of memory while loading the extra files",
                        search->display_name);
}

/* Returns whether `path` can be created in the working directory without replacing the main file or
 * an assignment file. */
static bool is_valid_extra_file_path(const char *path, const struct pr_file_selector *selector) {
    g_autofree char *first_component = g_strndup(path, strcspn(path, "/"));
    g_autofree char *main_file_name = g_strconcat(selector->module_name, ".py", nullptr);
    return strlen(path) <= NAME_MAX && strcmp(first_component, main_file_name) != 0 &&
           !pr_file_selector_has_assignment_file(selector, first_component) &&
           !pr_file_selector_has_assignment_file(selector, path);
}

static GString *list_file_paths(const GPtrArray *files, const struct pr_file_entry *main_file) {
    GString *paths = g_string_new_len(main_file->path, (gssize)strlen(main_file->path) + 1);
    for (size_t i = 0; i < files->len; i++) {
        const struct pr_file_entry *file = files->pdata[i];
        if (file != main_file)
            g_string_append_len(paths, file->path, (gssize)strlen(file->path) + 1);
    }
    return paths;
}

static bool load_files(struct pr_submission *submission, const GPtrArray *entries,
                       const char *display_name, const struct pr_file_selector *selector,
                       struct pr_error *err) {
    g_autoptr(GPtrArray) files = pr_scan_submission_files(entries, display_name, err);
    if (!files)
        return false;
    const struct pr_file_entry *main_file =
        pr_select_main_file(files, display_name, selector, &submission->is_main_file_inferred, err);
    submission->source =
        main_file ? pr_file_entry_read_source(main_file, display_name, err) : nullptr;
    if (!submission->source)
        return false;
    submission->main_file_path = g_strdup(main_file->path);
    submission->file_paths = list_file_paths(files, main_file);
    submission->is_notebook = pr_has_extension(main_file->path, ".ipynb");

    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    size_t directory_length = (size_t)(pr_file_entry_get_name(main_file) - main_file->path);
    for (size_t i = 0; i < files->len && candidates->len < MAX_EXTRA_FILE_CANDIDATE_COUNT; i++) {
        struct pr_file_entry *file = files->pdata[i];
        if (file != main_file && strncmp(file->path, main_file->path, directory_length) == 0 &&
            is_valid_extra_file_path(file->path + directory_length, selector))
            g_ptr_array_add(candidates, file);
    }
    struct extra_file_search search = {.extra_files = &submission->extra_files,
                                       .candidates = candidates,
                                       .directory_length = directory_length,
                                       .display_name = display_name};
    return add_referenced_files(&search, submission->source, err);
}

struct pr_submission *pr_submission_load_entries(const struct pr_author *author,
                                                 const GPtrArray *entries, const char *display_name,
                                                 const struct pr_file_selector *selector) {
    struct pr_submission *submission = g_rc_box_new0(struct pr_submission);
    submission->author = (struct pr_author){.submission_name = g_strdup(author->submission_name),
                                            .key = g_strdup(author->key),
                                            .name = g_strdup(author->name),
                                            .id = g_strdup(author->id),
                                            .is_late = author->is_late};
    struct pr_error err;
    if (!load_files(submission, entries, display_name, selector, &err))
        submission->load_error = g_memdup2(&err, sizeof err);
    return submission;
}

struct pr_submission *pr_submission_load_path(const char *path,
                                              const struct pr_file_selector *selector,
                                              struct pr_error *err) {
    g_autofree char *name = g_path_get_basename(path), *key = pr_strip_submission_extension(name);
    bool is_directory = g_file_test(path, G_FILE_TEST_IS_DIR);
    if (!is_directory && !pr_has_extension(path, ".zip") && !pr_has_extension(path, ".ipynb")) {
        g_autoptr(GString) source = pr_read_source(path, err);
        return source ? pr_submission_new(name, pr_string_to_span(source)) : nullptr;
    }
    if (access(path, R_OK) != 0) {
        pr_error_set_errno(err, PR_BAD_INPUT, "%s", path);
        return nullptr;
    }
    g_autoptr(GPtrArray) entries = pr_file_entries_new();
    pr_file_entries_add_path(entries, is_directory ? "" : name, path);
    return pr_submission_load_entries(&(struct pr_author){.submission_name = name, .key = key},
                                      entries, path, selector);
}
