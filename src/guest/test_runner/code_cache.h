/* code_cache.h: caches the compiled code of a test request, and whether the allowlist accepts it,
 * because compiling a case takes longer than running it. The first test runner sends the cache to
 * the host, which includes it in later requests with the same cases. */
#pragma once

#include "guest/python/python.h"

/* Loads the cache from `marshalled_cache`, which is empty in the first test runner. The cached code
 * refers to the submission as `module_name`. */
[[nodiscard]] bool pr_code_cache_init(struct pr_span marshalled_cache, const char *module_name);
/* Like Py_CompileString, but returns the cached code for `source` and `start` if there is any.
 * Marks the execution inexact if the allowlist does not accept the code. */
PyObject *pr_code_cache_compile_source(const char *source, const char *file_name, int start);
/* Appends a PR_MSG_CODE_CACHE frame to `out`, if this is the first test runner and the cache is
 * neither empty nor larger than PR_MAX_REPORT_SIZE. */
void pr_code_cache_encode(struct pr_buffer *out);
