#include "host/assignment/assignment_files.h"

#include "common/ipc/file_list.h"
#include "host/assignment/assignment_directory.h"

constexpr size_t MAX_FILE_LIST_SIZE = 128 << 20;

static bool pack_file(struct pr_buffer *file_list, const char *path, const char *name,
                      struct pr_error *err) {
    g_autoptr(GString) contents = pr_read_file(path, path, MAX_FILE_LIST_SIZE, false, err);
    if (!contents)
        return false;
    /* The byte order mark of a CSV file would otherwise be part of its first column's name. */
    if (g_utf8_validate_len(contents->str, contents->len, nullptr))
        pr_normalize_text(contents);
    pr_input_file_encode(file_list, (struct pr_input_file){.name = name,
                                                           .bytes = pr_string_to_span(contents),
                                                           .from_assignment = true});
    return (file_list->size <= MAX_FILE_LIST_SIZE && !file_list->failed) ||
           pr_error_set(err, PR_BAD_INPUT, "%s: the provided files exceed the limit of %zu MB",
                        path, MAX_FILE_LIST_SIZE >> 20);
}

static bool pack_tree(struct pr_buffer *file_list, const char *directory, const char *name,
                      int depth, struct pr_error *err) {
    g_autofree char *path = g_build_filename(directory, name, nullptr);
    if (!pr_check_directory_depth(path, depth, err))
        return false;
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return pack_file(file_list, path, name, err);
    g_autoptr(GPtrArray) base_names = pr_list_directory(path, err);
    for (size_t i = 0; base_names && i < base_names->len; i++) {
        g_autofree char *child_name = g_build_filename(name, base_names->pdata[i], nullptr);
        if (!pack_tree(file_list, directory, child_name, depth + 1, err))
            return false;
    }
    return base_names != nullptr;
}

bool pr_pack_assignment_files(struct pr_buffer *file_list, const char *directory, const char *name,
                              struct pr_error *err) {
    return pack_tree(file_list, directory, name, 0, err);
}

/* Reads one name of `provide:` or `private:`, and appends its files to `file_list`. */
static bool read_file_name(struct pr_yaml_cursor cursor, void *file_list) {
    const struct pr_assignment *assignment = cursor.root_target;
    const char *text = pr_yaml_get_string(cursor);
    if (!text)
        return false;
    g_autofree char *name = pr_assignment_normalize_name(assignment, text, cursor.err);
    return (name && pr_pack_assignment_files(file_list, assignment->path, name, cursor.err)) ||
           pr_yaml_add_error_location(cursor);
}

static bool read_provided_name(struct pr_yaml_cursor cursor, void *target) {
    struct pr_assignment *assignment = target;
    struct pr_buffer *file_list = &assignment->provided_files;
    size_t offset = file_list->size;
    if (!read_file_name(cursor, file_list))
        return false;
    if (file_list->size == offset)
        return true;
    struct pr_span added_files = {file_list->data + offset, file_list->size - offset};
    struct pr_input_file file;
    PR_FOR_EACH_INPUT_FILE(file, added_files) {
        g_hash_table_insert(assignment->provide_locations, g_strdup(file.name),
                            pr_yaml_format_location(cursor));
    }
    return true;
}

bool pr_read_provided_files(struct pr_yaml_cursor cursor, void *assignment) {
    return pr_yaml_read_sequence(cursor, read_provided_name, assignment);
}

bool pr_read_private_files(struct pr_yaml_cursor cursor, void *target) {
    struct pr_assignment *assignment = target;
    if (!pr_yaml_read_sequence(cursor, read_file_name, &assignment->test_runner_files))
        return false;
    struct pr_span provided_files = pr_buffer_get_span(&assignment->provided_files);
    struct pr_input_file private_file, provided_file;
    PR_FOR_EACH_INPUT_FILE(private_file, pr_buffer_get_span(&assignment->test_runner_files)) {
        for (struct pr_reader reader = {.remaining = provided_files};
             pr_input_file_decode(&reader, &provided_file);)
            if (strcmp(private_file.name, provided_file.name) == 0)
                return pr_yaml_set_error(
                    cursor, "the private file %s is provided too, so submissions could read it",
                    private_file.name);
        if (pr_has_extension(private_file.name, ".py"))
            return pr_yaml_set_error(cursor,
                                     "%s: Python files next to the tests are private already",
                                     private_file.name);
        g_autofree char *path = g_build_filename(assignment->path, private_file.name, nullptr);
        pr_assignment_add_confidential_path(assignment, path, "a private file");
    }
    pr_buffer_append(&assignment->test_runner_files, provided_files.data, provided_files.size);
    return true;
}
