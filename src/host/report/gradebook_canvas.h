/* gradebook_canvas.h: reads and writes Canvas gradebook CSV files. */
#pragma once

#include "host/report/gradebook_format.h"

extern const struct pr_gradebook_format pr_canvas_gradebook_format;
