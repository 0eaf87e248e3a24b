/* memory_mapping.h: parses the lines of /proc/PID/maps. */
#pragma once

#include <stddef.h>

struct pr_memory_range {
    char *start;
    size_t size;
    int protection; /* PROT_* flags */
};

struct pr_memory_mapping {
    struct pr_memory_range range;
    bool is_private;
    const char *name; /* a path, a tag such as "[heap]", or ""; points into the parsed line */
};

/* Parses `line`, which has no trailing newline. Returns false if it is malformed. */
[[nodiscard]] bool pr_memory_mapping_parse_line(const char *line,
                                                struct pr_memory_mapping *mapping);
