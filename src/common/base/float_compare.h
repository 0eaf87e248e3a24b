/* float_compare.h: the floating-point comparison used for both program output and return values. */
#pragma once

#include <math.h>

/* Returns whether `actual` is within `tolerance` of `expected`. The tolerance is relative if
 * |expected| > 1 and absolute otherwise. NaN matches nothing, and an infinity matches only itself.
 */
static inline bool pr_is_within_tolerance(double actual, double expected, double tolerance) {
    double scale = fabs(expected) > 1 ? fabs(expected) : 1;
    return actual == expected ||
           (isfinite(expected) && fabs(actual - expected) <= tolerance * scale);
}
