/* streams.h: configures and flushes a sandbox's sys.stdin, sys.stdout and sys.stderr. These are the
 * interpreter's ordinary stream objects on descriptors 0 to 2. */
#pragma once

#include "guest/python/python.h"

/* Adapts the stream objects inherited from the zygote to the sandbox's descriptors. If
 * `interactive` is true, makes stdout line-buffered. */
[[nodiscard]] bool pr_streams_reconfigure(bool interactive);
/* Flushes the stream that is the attribute `name` of sys. Returns false if flush() raises. Leaves
 * no exception pending. */
bool pr_stream_flush(PyObject *name);
/* Flushes sys.stdout and sys.stderr, and returns the result of pr_stream_flush for sys.stdout. */
bool pr_streams_flush();
