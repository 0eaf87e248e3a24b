#include "host/linux/executable_path.h"

#include <stdlib.h>
#include <string.h>

char *pr_get_executable_directory() {
    char *path = realpath("/proc/self/exe", nullptr);
    if (path)
        *strrchr(path, '/') = '\0';
    return path;
}
