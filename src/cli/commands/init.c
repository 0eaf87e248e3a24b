#include "cli/commands/init.h"

#include "cli/exit_status.h"
#include "cli/print.h"
#include "common/base/os.h"
#include "host/report/terminal_output.h"
#include "host/report/text_format.h"
#include "host/util/file_reader.h"
#include "host/util/file_writer.h"
#include "host/util/json_writer.h"

static const char starter_settings[] = {
#embed "../starter/assignment.yaml"
    , 0};
static const char starter_tests[] = {
#embed "../starter/test_solution.py"
    , 0};
static const char starter_passing_solution[] = {
#embed "../starter/passing_solution.py"
    , 0};
static const char starter_failing_solution[] = {
#embed "../starter/failing_solution.py"
    , 0};

static const struct {
    const char *name, *text;
} starter_files[] = {
    {"assignment.yaml", starter_settings},
    {"test_solution.py", starter_tests},
    {"solutions/pass/solution.py", starter_passing_solution},
    {"solutions/fail/ignores_capitals.py", starter_failing_solution},
};

static bool check_directory_empty(const char *directory, struct pr_error *err) {
    g_autoptr(GPtrArray) names = pr_list_directory(directory, err);
    if (!names)
        return err->errnum == ENOENT && *directory;
    return names->len == 0 ||
           pr_error_set(err, PR_BAD_INPUT,
                        "%s: the directory is not empty; choose a new or empty directory",
                        directory);
}

int pr_handle_init_command(const struct pr_cli_options *options, struct pr_error *err) {
    const char *directory = options->operands[0];
    if (!check_directory_empty(directory, err))
        return -1;
    g_autoptr(GString) text = g_string_new(nullptr);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    PR_FOR_EACH(file, starter_files) {
        char *path = g_build_filename(directory, file->name, nullptr);
        g_ptr_array_add(paths, path);
        g_autoptr(GString) contents = g_string_new(file->text);
        if (!(pr_make_parent_directories(path) ||
              pr_error_set_errno(err, PR_BAD_INPUT, "cannot create the directory %s", directory)) ||
            !pr_write_file(path, contents, err))
            return -1;
        pr_append_single_line(g_string_append(text, "created "), path);
        pr_end_line(text);
    }
    g_string_append(
        text,
        "Edit these files, check them with `proctor verify`, and grade with `proctor batch`.\n");
    if (options->json)
        pr_json_append_line(g_string_truncate(text, 0),
                            json_pack("{so}", "files", pr_string_array_to_json(paths)));
    return pr_print_text(STDOUT_FILENO, text, err) ? PR_EXIT_PASS : -1;
}
