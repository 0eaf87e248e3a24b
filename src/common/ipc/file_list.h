/* file_list.h: encodes the input files that a job places in its working directory. A file list is
 * the concatenation of its encoded files, so appending one list to another gives a valid list. An
 * assignment's hash covers this encoding, so changing it invalidates stored journals. */
#pragma once

#include "common/ipc/frame.h"

struct pr_input_file {
    const char *name; /* a path relative to the working directory */
    struct pr_span bytes;
    bool from_assignment; /* false for a file of the submission */
};

static inline void pr_input_file_encode(struct pr_buffer *out, struct pr_input_file file) {
    pr_put_string(out, file.name);
    pr_put_bytes(out, file.bytes);
    pr_put_int(out, file.from_assignment);
}

/* Decodes the next file of `in` into `file`. Returns false at the end or on malformed input. */
static inline bool pr_input_file_decode(struct pr_reader *in, struct pr_input_file *file) {
    if (in->remaining.size == 0)
        return false;
    file->name = pr_get_string(in);
    file->bytes = pr_get_bytes(in);
    file->from_assignment = pr_get_int(in) != 0;
    return !in->failed;
}

/* Iterates with the variable `file` set to each file of the span `file_list`. */
#define PR_FOR_EACH_INPUT_FILE(file, file_list)                                                    \
    for (struct pr_reader reader_ = {file_list, false}; pr_input_file_decode(&reader_, &(file));)
