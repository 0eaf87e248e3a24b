#include "guest/zygote/memory_mapping.h"

#include <stdio.h>
#include <sys/mman.h>

bool pr_memory_mapping_parse_line(const char *line, struct pr_memory_mapping *mapping) {
    void *start, *end;
    char permissions[5] = {};
    int name_offset = 0;
    /* The three skipped fields are the offset, the device and the inode. */
    if (sscanf(line, "%p-%p %4s %*s %*s %*s %n", &start, &end, permissions, &name_offset) != 3 ||
        name_offset == 0 || (char *)end < (char *)start)
        return false;
    *mapping = (struct pr_memory_mapping){
        .range = {.start = start,
                  .size = (size_t)((char *)end - (char *)start),
                  .protection = (permissions[0] == 'r' ? PROT_READ : 0) |
                                (permissions[1] == 'w' ? PROT_WRITE : 0) |
                                (permissions[2] == 'x' ? PROT_EXEC : 0)},
        .is_private = permissions[3] == 'p',
        .name = line + name_offset,
    };
    return true;
}
