#include "host/assignment/points.h"

constexpr int MAX_POINTS = 1'000'000;

bool pr_parse_points(const char *text, int64_t *points) {
    char *end;
    double number = g_ascii_strtod(text, &end);
    bool is_valid =
        end != text && !*end && strspn(text, "0123456789.") == strlen(text) && number <= MAX_POINTS;
    *points = is_valid ? pr_round_points(number * PR_POINT) : 0;
    return is_valid;
}

bool pr_points_read_yaml(struct pr_yaml_cursor cursor, void *points) {
    const char *text = pr_yaml_get_string(cursor);
    return text &&
           (pr_parse_points(text, points) ||
            pr_yaml_set_error(cursor,
                              "points must be a number from 0 to %d, such as 2 or 0.5, not '%.40s'",
                              MAX_POINTS, text));
}
