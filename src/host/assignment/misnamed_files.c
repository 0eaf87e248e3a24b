#include "host/assignment/misnamed_files.h"

#include "common/ipc/file_list.h"
#include "host/assignment/assignment_directory.h"

constexpr int MAX_STEM_EDIT_COUNT = 2;

/* Returns whether at most `edit_count` insertions, deletions and substitutions turn `actual` into
 * `expected`. */
static bool is_within_edit_distance(const char *actual, const char *expected, int edit_count) {
    for (; *actual && *actual == *expected; actual++)
        expected++;
    if (!*actual || !*expected)
        return strlen(actual) + strlen(expected) <= (size_t)edit_count;
    return edit_count > 0 && (is_within_edit_distance(actual + 1, expected, edit_count - 1) ||
                              is_within_edit_distance(actual, expected + 1, edit_count - 1) ||
                              is_within_edit_distance(actual + 1, expected + 1, edit_count - 1));
}

static bool resembles_yaml_extension(const char *word) {
    static const char *const spellings[] = {"yml", "ymal", "yalm", nullptr};
    return g_strv_contains(spellings, word) ||
           (*word == 'y' && is_within_edit_distance(word, "yaml", 1));
}

bool pr_resembles_settings_file(const char *name, const char *stem) {
    g_autofree char *lowercase_name = g_strstrip(g_ascii_strdown(name, -1));
    g_auto(GStrv) words = g_strsplit_set(lowercase_name, ".,_- ", -1);
    g_autofree char *name_stem = g_strndup(lowercase_name, strcspn(lowercase_name, "."));
    if (!words[0] || (!g_str_has_prefix(name_stem, stem) &&
                      !is_within_edit_distance(name_stem, stem, MAX_STEM_EDIT_COUNT)))
        return false;
    for (char **word = words + 1; *word; word++)
        if (resembles_yaml_extension(*word))
            return true;
    return false;
}

/* Returns a newly allocated `name` without trailing spaces and the extension that a text editor
 * appends. Returns null if `name` has neither. */
static char *strip_editor_extension(const char *name) {
    char *stripped = g_strchomp(g_strdup(name));
    while (pr_has_extension(stripped, ".txt") || pr_has_extension(stripped, ".rtf"))
        *strrchr(stripped, '.') = '\0';
    if (strcmp(stripped, name) == 0)
        g_clear_pointer(&stripped, g_free);
    return stripped;
}

static bool set_misnamed_error(const char *directory, const char *name, const char *expected_name,
                               struct pr_error *err) {
    g_autofree char *path = g_build_filename(directory, name, nullptr);
    return pr_error_set(err, PR_BAD_INPUT,
                        "%s: proctor would ignore this file; rename it to %s, or remove it", path,
                        expected_name);
}

bool pr_check_settings_file_names(const char *directory, const char *stem, bool has_settings_file,
                                  struct pr_error *err) {
    g_autofree char *expected_name = g_strconcat(stem, ".yaml", nullptr);
    g_autoptr(GPtrArray) names = pr_list_directory(directory, err);
    for (size_t i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *stripped_name = strip_editor_extension(name);
        if (pr_resembles_settings_file(name, stem) && (!has_settings_file || stripped_name))
            return set_misnamed_error(directory, name, expected_name, err);
    }
    return names != nullptr;
}

static bool is_data_file(const struct pr_assignment *assignment, const char *name) {
    struct pr_input_file file;
    PR_FOR_EACH_INPUT_FILE(file, pr_buffer_get_span(&assignment->test_runner_files)) {
        if (strcmp(file.name, name) == 0)
            return true;
    }
    return g_hash_table_contains(assignment->provide_locations, name);
}

/* Returns whether `input_name` is STEM.in, and `names` has a misnamed STEM.ans or STEM.out. */
static bool has_misnamed_answer(const GPtrArray *names, const char *input_name) {
    if (!pr_has_extension(input_name, ".in"))
        return false;
    size_t prefix_length = strlen(input_name) - strlen("in");
    for (size_t i = 0; i < names->len; i++) {
        if (g_ascii_strncasecmp(names->pdata[i], input_name, prefix_length) != 0)
            continue;
        g_autofree char *name = strip_editor_extension(names->pdata[i]);
        if (name && (pr_has_extension(name, ".ans") || pr_has_extension(name, ".out")))
            return true;
    }
    return false;
}

/* Other directories may hold students' submissions, which have test files of their own. */
static bool is_in_test_directory(const char *name) {
    return !strchr(name, '/') || g_ascii_strncasecmp(name, "tests/", strlen("tests/")) == 0 ||
           g_ascii_strncasecmp(name, "test/", strlen("test/")) == 0;
}

/* Checks `name`, which is one of the `sibling_names`. */
static bool check_file_name(const struct pr_assignment *assignment, const char *name,
                            const GPtrArray *sibling_names, struct pr_error *err) {
    g_autofree char *stripped_name = strip_editor_extension(name);
    if (!stripped_name)
        return true;
    g_autofree char *base_name = g_path_get_basename(stripped_name);
    bool is_test_file = pr_is_test_file(base_name) || strcmp(base_name, "conftest.py") == 0;
    bool is_misnamed = is_test_file ? is_in_test_directory(name)
                                    : !is_data_file(assignment, name) &&
                                          has_misnamed_answer(sibling_names, stripped_name);
    return !is_misnamed || set_misnamed_error(assignment->path, name, base_name, err);
}

static bool should_search_directory(const struct pr_assignment *assignment, const char *name) {
    g_autofree char *path = g_build_filename(assignment->path, name, nullptr);
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return false;
    g_autofree char *virtualenv_marker = g_build_filename(path, "pyvenv.cfg", nullptr);
    return g_ascii_strcasecmp(name, "solutions") != 0 &&
           !g_file_test(virtualenv_marker, G_FILE_TEST_EXISTS);
}

static bool check_directory(const struct pr_assignment *assignment, const char *directory,
                            int depth, struct pr_error *err) {
    g_autoptr(GPtrArray) names = pr_assignment_list_directory(assignment, directory, err);
    for (size_t i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        bool is_valid = depth < PR_MAX_ASSIGNMENT_DEPTH && should_search_directory(assignment, name)
                            ? check_directory(assignment, name, depth + 1, err)
                            : check_file_name(assignment, name, names, err);
        if (!is_valid)
            return false;
    }
    return names != nullptr;
}

bool pr_check_test_file_names(const struct pr_assignment *assignment, struct pr_error *err) {
    return check_directory(assignment, "", 0, err);
}
