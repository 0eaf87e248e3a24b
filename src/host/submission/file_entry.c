#include "host/submission/file_entry.h"

#include "host/submission/notebook.h"

static void free_entry(void *pointer) {
    struct pr_file_entry *entry = pointer;
    pr_zip_unref(entry->zip);
    g_free(entry->path);
    g_free(entry->disk_path);
    g_free(entry);
}

GPtrArray *pr_file_entries_new() {
    return g_ptr_array_new_with_free_func(free_entry);
}

struct pr_file_entry *pr_file_entries_add_path(GPtrArray *entries, const char *path,
                                               const char *disk_path) {
    struct pr_file_entry *entry = g_new(struct pr_file_entry, 1);
    *entry = (struct pr_file_entry){.path = g_strdup(path), .disk_path = g_strdup(disk_path)};
    g_ptr_array_add(entries, entry);
    return entry;
}

void pr_file_entries_add_copy(GPtrArray *entries, const struct pr_file_entry *entry) {
    struct pr_file_entry *copy = g_memdup2(entry, sizeof *entry);
    copy->path = g_strdup(entry->path);
    copy->disk_path = g_strdup(entry->disk_path);
    copy->zip = entry->zip ? pr_zip_ref(entry->zip) : nullptr;
    g_ptr_array_add(entries, copy);
}

/* Returns whether `component`, the first of a member's name, is the root or a drive such as C:. */
static bool is_root_component(const char *component) {
    return !*component || (strlen(component) == 2 && component[1] == ':');
}

/* Returns `member_name` as a newly allocated, normalized path below `prefix`. The path of a
 * directory ends in "/". An ignored file gives the path of its directory, or null at the top level.
 * Sets `is_unsafe` if the name points outside the archive. */
static char *normalize_member_name(const char *member_name, const char *prefix, bool *is_unsafe) {
    g_auto(GStrv) components = g_strsplit_set(member_name, "/\\", -1);
    g_autoptr(GString) path = g_string_new(prefix);
    for (char **component = components; *component; component++) {
        bool leaves_archive = strcmp(*component, "..") == 0 ||
                              (component == components && is_root_component(*component));
        *is_unsafe |= leaves_archive;
        bool is_omitted = leaves_archive || !**component || strcmp(*component, ".") == 0;
        bool is_last = !component[1];
        if (is_omitted ? is_last : pr_is_ignored_file_name(*component) && !*is_unsafe)
            return path->len > 0 ? g_strconcat(path->str, "/", nullptr) : nullptr;
        if (!is_omitted)
            g_string_append(g_string_append(path, path->len ? "/" : ""), *component);
    }
    return *member_name ? g_strdup(path->str) : nullptr;
}

void pr_file_entries_add_zip_members(GPtrArray *entries, struct pr_zip *zip, const char *prefix) {
    for (size_t i = 0; i < pr_zip_count_members(zip); i++) {
        struct pr_zip_member member = pr_zip_get_member(zip, i);
        bool is_unsafe = false;
        g_autofree char *path =
            member.name ? normalize_member_name(member.name, prefix, &is_unsafe) : nullptr;
        if (path)
            pr_file_entries_add_copy(entries,
                                     &(struct pr_file_entry){.path = path,
                                                             .zip = zip,
                                                             .zip_index = i,
                                                             .is_symlink = member.is_symlink,
                                                             .has_unsafe_path = is_unsafe});
    }
}

bool pr_file_entry_is_zip_directory(const struct pr_file_entry *entry) {
    return entry->zip && !*pr_file_entry_get_name(entry);
}

const char *pr_file_entry_get_name(const struct pr_file_entry *entry) {
    const char *slash = strrchr(entry->path, '/');
    return slash ? slash + 1 : entry->path;
}

char *pr_file_entry_format_location(const struct pr_file_entry *entry,
                                    const char *submission_name) {
    size_t first_length = strcspn(entry->path, "/");
    g_autofree char *first_component = g_strndup(entry->path, first_length);
    /* The name of a submission that is a single file or zip already ends in that file's name. */
    return g_str_has_suffix(submission_name, first_component)
               ? g_strconcat(submission_name, entry->path + first_length, nullptr)
               : g_build_filename(submission_name, entry->path, nullptr);
}

GString *pr_file_entry_read_bytes(const struct pr_file_entry *entry, const char *display_name,
                                  size_t max_size, struct pr_error *err) {
    /* A student's link could point to the answers or to another student's work. */
    if (entry->is_symlink) {
        pr_error_set(err, PR_BAD_INPUT,
                     "%s: the file is a symbolic link, and links in a submission are not followed",
                     display_name);
        return nullptr;
    }
    if (entry->bytes.size > max_size) {
        pr_error_set_file_too_large(err, display_name, max_size);
        return nullptr;
    }
    if (entry->bytes.data)
        return g_string_new_len(entry->bytes.data, (gssize)entry->bytes.size);
    return entry->zip
               ? pr_zip_read_member(entry->zip, entry->zip_index, display_name, max_size, err)
               : pr_read_file(entry->disk_path, display_name, max_size, false, err);
}

GString *pr_file_entry_read_source(const struct pr_file_entry *entry, const char *submission_name,
                                   struct pr_error *err) {
    g_autofree char *location = pr_file_entry_format_location(entry, submission_name);
    bool is_notebook = pr_has_extension(entry->path, ".ipynb");
    g_autoptr(GString) bytes = pr_file_entry_read_bytes(
        entry, location, is_notebook ? PR_MAX_NOTEBOOK_SIZE : PR_MAX_SOURCE_SIZE, err);
    if (!bytes || !pr_check_is_text(bytes, location, err))
        return nullptr;
    return is_notebook ? pr_notebook_extract_source(pr_string_to_span(bytes), location, err)
                       : g_steal_pointer(&bytes);
}

char *pr_strip_submission_extension(const char *file_name) {
    if (pr_has_extension(file_name, ".py") || pr_has_extension(file_name, ".ipynb") ||
        pr_has_extension(file_name, ".zip"))
        return g_strndup(file_name, (size_t)(strrchr(file_name, '.') - file_name));
    return g_strdup(file_name);
}
