#include "host/supervisor/preload_set.h"

#include "common/base/import_scanner.h"
#include "config.h"

#include <string.h>

/* These bound the time that the scan of a hostile source can take. */
constexpr size_t SCAN_WINDOW_SIZE = 100;
constexpr int MAX_SCANNED_LINE_COUNT = 200;

/* In import order. The last module imports an adapter for each framework that precedes it. */
static const char *const FRAMEWORK_MODULES[] = {
    "_proctor.preload_tracebacks", "unittest", "unittest.mock", "doctest", "pytest",
    "_proctor.preload_frameworks",
};
constexpr size_t TRACEBACKS_INDEX = 0;
constexpr size_t ADAPTERS_INDEX = PR_COUNT(FRAMEWORK_MODULES) - 1;
static_assert(PR_POLICY_PRELOAD_BIT_COUNT + PR_COUNT(FRAMEWORK_MODULES) <= PR_PRELOAD_BIT_COUNT);

static pr_preload_set get_policy_bit(size_t index) {
    return (pr_preload_set)1 << MIN(index, PR_POLICY_PRELOAD_BIT_COUNT - 1);
}

static pr_preload_set get_framework_bit(size_t index) {
    return (pr_preload_set)1 << (PR_POLICY_PRELOAD_BIT_COUNT + index);
}

/* Returns the policy bits for the indexes of those `modules` that `source` appears to import. */
static pr_preload_set scan_imports(struct pr_span source, const char *const *modules,
                                   size_t module_count) {
    if (!source.data)
        return 0;
    pr_preload_set found = 0;
    struct pr_import_scanner scanner = {.source = source, .window_size = SCAN_WINDOW_SIZE};
    struct pr_import_line line;
    for (int line_count = 0;
         line_count < MAX_SCANNED_LINE_COUNT && pr_import_scanner_find_line(&scanner, &line);
         line_count++)
        for (size_t i = 0; i < module_count; i++)
            if (pr_import_line_mentions_module(&line, modules[i]))
                found |= get_policy_bit(i);
    return found;
}

static pr_preload_set detect_policy_modules(const struct pr_job *job) {
    const GPtrArray *modules = job->policy->preload_modules;
    struct pr_span sources[] = {job->program.source, pr_span_from_string(job->program.setup),
                                job->program.extra_files,
                                pr_span_from_string(pr_job_get_import_hints(job))};
    pr_preload_set found = 0;
    PR_FOR_EACH(source, sources) {
        found |= scan_imports(*source, (const char *const *)modules->pdata, modules->len);
    }
    return found;
}

/* `job` must be a PR_JOB_TEST. */
static pr_preload_set detect_framework_modules(const struct pr_job *job) {
    pr_preload_set found = 0;
    if (!job->program.omit_traceback && strverscmp(PYTHON_RELEASE, "3.13") >= 0)
        found |= get_framework_bit(TRACEBACKS_INDEX);
    if (job->tests.request.kind == PR_TEST_REQUEST_FILE) {
        pr_preload_set frameworks = scan_imports(pr_span_from_string(job->tests.import_hints),
                                                 FRAMEWORK_MODULES, PR_COUNT(FRAMEWORK_MODULES));
        found |= frameworks << PR_POLICY_PRELOAD_BIT_COUNT | get_framework_bit(ADAPTERS_INDEX);
    }
    return found;
}

pr_preload_set pr_detect_job_preloads(const struct pr_job *job) {
    if (job->kind == PR_JOB_STATIC_CHECK || job->kind == PR_JOB_CHECK_CONSTRAINTS ||
        job->kind == PR_JOB_COMMAND)
        return 0;
    pr_preload_set modules = detect_policy_modules(job);
    if (job->kind == PR_JOB_RUN)
        return modules;
    if (job->kind == PR_JOB_TEST)
        return modules | detect_framework_modules(job);
    /* Sessions and jobs without a submission are rare, so only their libraries are preloaded. */
    return modules & pr_preload_set_find_libraries(job->policy, modules);
}

/* Returns the library that provides preload module `index`, or null if it is not a library's. */
static const char *find_library_name(const struct pr_policy *policy, size_t index) {
    return g_tree_lookup(policy->libraries, policy->preload_modules->pdata[index]);
}

pr_preload_set pr_preload_set_find_libraries(const struct pr_policy *policy,
                                             pr_preload_set modules) {
    size_t module_count = policy->preload_modules->len;
    pr_preload_set found = 0;
    for (size_t i = 0; modules && i < module_count; i++) {
        const char *library =
            modules & ~found & get_policy_bit(i) ? find_library_name(policy, i) : nullptr;
        for (size_t j = 0; library && j < module_count; j++)
            if (g_strcmp0(library, find_library_name(policy, j)) == 0)
                found |= get_policy_bit(j);
    }
    return found;
}

int pr_preload_set_count_modules(pr_preload_set modules) {
    return __builtin_popcountg(modules);
}

GPtrArray *pr_preload_set_list_modules(const struct pr_policy *policy, pr_preload_set modules) {
    GPtrArray *names = g_ptr_array_new_null_terminated(1, nullptr, true);
    for (size_t i = 0; i < policy->preload_modules->len; i++)
        if (modules & get_policy_bit(i))
            g_ptr_array_add(names, policy->preload_modules->pdata[i]);
    for (size_t i = 0; i < PR_COUNT(FRAMEWORK_MODULES); i++)
        if (modules & get_framework_bit(i))
            g_ptr_array_add(names, (char *)FRAMEWORK_MODULES[i]);
    return names;
}
