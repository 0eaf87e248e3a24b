#include "host/supervisor/disk_quota.h"

#include "common/base/directory.h"
#include "common/base/os.h"
#include "common/ipc/file_list.h"

/* Returns an upper bound for the space that a file of `size` bytes occupies. */
static int64_t estimate_allocated_size(size_t size) {
    int64_t page_size = sysconf(_SC_PAGESIZE);
    return ((int64_t)size / page_size + 1) * page_size;
}

/* Returns an upper bound for the usage of `file_list`, counting every path component as a file. */
static struct pr_directory_usage estimate_usage(struct pr_span file_list) {
    struct pr_directory_usage usage = {};
    struct pr_input_file file;
    PR_FOR_EACH_INPUT_FILE(file, file_list) {
        usage.bytes += estimate_allocated_size(file.bytes.size);
        for (const char *component = file.name; component; component = strchr(component + 1, '/'))
            usage.files++;
    }
    return usage;
}

void pr_job_reserve_input_file_quota(struct pr_job *job) {
    struct pr_limits *limits = &job->limits;
    struct pr_directory_usage extra = estimate_usage(job->program.extra_files);
    struct pr_directory_usage assignment = estimate_usage(job->program.assignment_files);
    if (job->program.extra_files_are_data) {
        limits->disk += extra.bytes;
        limits->files += extra.files;
    }
    if (pr_job_has_tests(job)) {
        struct pr_directory_usage tests = estimate_usage(job->tests.request.assignment_files);
        limits->disk += tests.bytes;
        limits->files += tests.files;
    }
    limits->files += job->policy->dataset_names->len;
    int64_t submission_size = extra.bytes + estimate_allocated_size(job->program.source.size);
    limits->disk = pr_max(limits->disk, submission_size) + 2 * assignment.bytes;
    limits->files = pr_max(limits->files, extra.files + 1) + 2 * assignment.files;
}
