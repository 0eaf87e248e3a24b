/* checkpoint_fork.h: forks the checkpoint process that replaces the sandbox on a rollback.
 * host/supervisor/checkpoint.h is the host's side. */
#pragma once

/* Waits for FORK_CHECKPOINT and forks. In the checkpoint process, the call returns only after a
 * rollback, and after that process has forked a new checkpoint. Requires the channel lock. */
void pr_fork_checkpoint();
