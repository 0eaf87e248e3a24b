/* word_list.h: the lists of flags and names in a problem package's YAML files. */
#pragma once

#include "host/util/yaml_reader.h"

/* Replaces the GPtrArray pointer at the target with a new array of strings. Accepts a sequence, a
 * string of whitespace-separated words, or a mapping that has one of those as `flags`. */
pr_yaml_reader pr_icpc_read_word_list;
/* Returns whether `words`, which may be null, contains `word`. */
bool pr_icpc_has_word(GPtrArray *words, const char *word);
