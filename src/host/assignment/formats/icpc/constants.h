/* constants.h: the constants of a problem package. A table maps each placeholder, such as
 * "{{limit}}" or "{{limit.tex}}", to its value. */
#pragma once

#include "host/util/yaml_reader.h"

/* Reads the mapping `constants` of problem.yaml into the GHashTable `target`, which owns its keys
 * and values. */
pr_yaml_reader pr_icpc_read_constants;
/* Replaces the placeholders in `text`, and keeps those that are undefined. Does nothing if
 * `constants` is null. */
void pr_icpc_substitute_constants(GHashTable *constants, GString *text);
/* Appends the files of `file_list` to `output`, with substitution in those that are text. */
void pr_icpc_substitute_constants_in_files(GHashTable *constants, struct pr_span file_list,
                                           struct pr_buffer *output);
