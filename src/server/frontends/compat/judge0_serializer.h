/* judge0_serializer.h: renders stored submissions, statuses and languages in Judge0's format. */
#pragma once

#include "server/store/worker.h"

enum pr_judge0_status {
    PR_JUDGE0_IN_QUEUE = 1,
    PR_JUDGE0_PROCESSING,
    PR_JUDGE0_ACCEPTED,
    PR_JUDGE0_WRONG_ANSWER,
    PR_JUDGE0_TIME_LIMIT_EXCEEDED,
    PR_JUDGE0_COMPILATION_ERROR,
    PR_JUDGE0_SIGSEGV,
    PR_JUDGE0_SIGXFSZ,
    PR_JUDGE0_SIGFPE,
    PR_JUDGE0_SIGABRT,
    PR_JUDGE0_NONZERO_EXIT_CODE,
    PR_JUDGE0_OTHER_RUNTIME_ERROR,
    PR_JUDGE0_INTERNAL_ERROR,
    PR_JUDGE0_EXEC_FORMAT_ERROR,
    PR_JUDGE0_MAX_STATUS = PR_JUDGE0_EXEC_FORMAT_ERROR,
};

/* Returns the new object for `status_id`, or null if it is not a valid status. */
json_t *pr_judge0_render_status(int status_id);
json_t *pr_judge0_render_language(int language_id);
/* Parses the `fields` query parameter, which may be null. Returns a new array of field names, or
 * null with `err` set if a name is unknown. */
GPtrArray *pr_judge0_parse_field_list(const char *parameter, struct pr_error *err);
/* Returns a new object with the `field_names` of `job`, whose normalized request is `body`. Returns
 * null if `is_base64` is false and a selected field is not valid UTF-8. */
json_t *pr_judge0_render_submission(const struct pr_stored_job *job, json_t *body,
                                    const GPtrArray *field_names, bool is_base64);
/* Sends the default fields in base64 with a PUT request, as Judge0 does. */
pr_job_callback_function pr_judge0_send_callback;
