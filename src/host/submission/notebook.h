/* notebook.h: converts a Jupyter notebook to Python source. */
#pragma once

#include "host/util/file_reader.h"

constexpr int PR_MAX_NOTEBOOK_SIZE = 64 << 20;

/* Returns the code cells of the notebook in `bytes`, each preceded by a line with
 * PR_NOTEBOOK_CELL_PREFIX and its number. Magics, shell commands and cells in other languages
 * become comments. The caller frees the result. Returns null on failure. */
GString *pr_notebook_extract_source(struct pr_span bytes, const char *display_name,
                                    struct pr_error *err);
