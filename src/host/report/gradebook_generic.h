/* gradebook_generic.h: writes grades.csv for a class whose submissions came from no LMS. */
#pragma once

#include "host/report/gradebook_format.h"

extern const struct pr_gradebook_format pr_generic_gradebook_format;
