/* gradebook_moodle.h: reads and writes Moodle grading worksheets. */
#pragma once

#include "host/report/gradebook_format.h"

extern const struct pr_gradebook_format pr_moodle_gradebook_format;
