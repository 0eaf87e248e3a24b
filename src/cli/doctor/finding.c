#include "cli/doctor/finding.h"

static void free_finding(void *pointer) {
    struct pr_finding *finding = pointer;
    g_free(finding->name);
    g_free(finding->detail);
    g_free(finding->remedy);
    g_free(finding);
}

GPtrArray *pr_findings_new() {
    return g_ptr_array_new_with_free_func(free_finding);
}

void pr_add_finding(GPtrArray *findings, const char *name, bool is_ok, const char *remedy,
                    const char *detail_format, ...) {
    va_list arguments;
    va_start(arguments, detail_format);
    struct pr_finding *finding = g_new(struct pr_finding, 1);
    *finding = (struct pr_finding){.name = g_strdup(name),
                                   .detail = g_strdup_vprintf(detail_format, arguments),
                                   .remedy = g_strdup(remedy),
                                   .is_ok = is_ok};
    va_end(arguments);
    g_ptr_array_add(findings, finding);
}

bool pr_findings_has_failure(const GPtrArray *findings) {
    for (size_t i = 0; i < findings->len; i++)
        if (!((const struct pr_finding *)findings->pdata[i])->is_ok)
            return true;
    return false;
}
