#include "cli/grade_artifacts.h"

#include "host/report/grade_view.h"
#include "host/supervisor/artifacts.h"

bool pr_save_grade_artifacts(const struct pr_cli_options *options, const struct pr_grade *grade,
                             const char *subdirectory, struct pr_error *err) {
    if (!options->artifacts_directory)
        return true;
    g_autofree char *name = subdirectory ? g_strdelimit(g_strdup(subdirectory), "/", '_') : nullptr;
    if (name && *name == '.')
        *name = '_';
    g_autofree char *directory = g_build_filename(options->artifacts_directory, name, nullptr);
    for (size_t i = 0; i < grade->test_count; i++) {
        const struct pr_result *result = pr_grade_get_test_view(grade, i, options->audience).result;
        if (result && !pr_artifacts_save_files(result->artifacts, directory, err))
            return false;
    }
    return true;
}
