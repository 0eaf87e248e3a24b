#include "host/linux/cpu_affinity.h"

#include <sched.h>

int pr_get_cpu_count() {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}
