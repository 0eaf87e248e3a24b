/* warm_up.h: makes a zygote cheaper to fork, without changing its behavior. A short run spends most
 * of its time in page faults, one for each of the zygote's pages that it touches first. */
#pragma once

/* Runs a sample program, so that children inherit the interpreter's caches already filled. Returns
 * false with a Python exception set on failure. */
[[nodiscard]] bool pr_warm_up_interpreter();
/* Allocates the free blocks in Python's and malloc's heaps, and leaks them, so that a child's new
 * objects are contiguous on a few fresh pages. */
void pr_fill_heap_gaps();
