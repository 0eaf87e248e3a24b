/* prefilter.h: a text scan that lets most sources skip the static check, whose tree costs as much
 * as compiling. Every violation needs an import or a denied name in the source. If no denied name
 * occurs, even in a comment, and every import is simple and allowed, the static check would find
 * nothing. The prefilter never refuses a source: in any doubt, the static check decides. */
#pragma once

#include "guest/python/python.h"

/* Collects the denied names. Leaves the prefilter disabled if the policy denies a keyword or denies
 * attributes by default, or if this Python may have unknown syntax. */
[[nodiscard]] bool pr_prefilter_init();

/* Returns true only if `source` is bytes in which the static check cannot find a violation. */
bool pr_prefilter_accepts_source(PyObject *source);
