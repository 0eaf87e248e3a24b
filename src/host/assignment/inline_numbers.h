/* inline_numbers.h: keeps the text of the numbers in the cases of an assignment in a JSON request.
 * `"stdout": 2.50` expects the output 2.50, but a JSON parser retains only the value 2.5. */
#pragma once

#include "common/base/buffer.h"

#include <glib.h>

/* Returns a copy of `json` in which each number that is the `name`, `call`, `expect`, `stdin` or
 * `stdout` of an element of `assignment.cases` is a string with the same text. Returns null if
 * there is no such number. `json` is untrusted, and stays invalid if it is. */
GString *pr_quote_inline_case_numbers(struct pr_span json);
