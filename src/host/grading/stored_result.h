/* stored_result.h: the encoding of one test result in a batch's journal. This is a stored format,
 * so it is independent of the messages between processes, and a change needs a new version. */
#pragma once

#include "common/ipc/frame.h"
#include "host/supervisor/job.h"

/* Appends `result`, without its artifacts and prompts, to `output` in the current version. */
void pr_stored_result_encode(struct pr_buffer *output, const struct pr_result *result);
/* Decodes any version. Returns a new result, never null. Malformed input sets `reader->failed`. */
struct pr_result *pr_stored_result_decode(struct pr_reader *reader);
