/* startup.h: the life cycle of a zygote, a preinitialized interpreter that forks confined children
 * for the host. A zygote inherits none of the host's memory and never reads a job, because a fork
 * copies even freed memory. */
#pragma once

/* Receives the configuration, isolates the process, starts Python, and serves spawn requests until
 * the host disconnects. Each embedding's entry point calls this. */
[[noreturn]] void pr_run_zygote();
