/* cpu_affinity.h: queries the CPU affinity mask of the current process. */
#pragma once

/* Returns the number of CPUs that this process may run on, or 1 if the mask is unavailable. */
int pr_get_cpu_count();
