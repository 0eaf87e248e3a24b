/* pipe.h: changes the capacity of a pipe. */
#pragma once

constexpr int PR_LARGE_PIPE_SIZE = 1 << 20;

/* Sets the capacity of the pipe `fd` to PR_LARGE_PIPE_SIZE. Returns false if the kernel refuses. */
bool pr_pipe_enlarge_buffer(int fd);
