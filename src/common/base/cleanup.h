/* cleanup.h: attributes that release a variable's resource when its scope ends.
 * Initialize such a variable in its declaration. _exit() skips the cleanup. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#define PR_PRINTF(format_index, first_argument_index)                                              \
    [[gnu::format(printf, format_index, first_argument_index)]]
#define PR_COUNT(array) (sizeof(array) / sizeof((array)[0]))
/* Iterates with `element` pointing to each element of `array`. */
#define PR_FOR_EACH(element, array)                                                                \
    for (auto element = &(array)[0]; element < (array) + PR_COUNT(array); element++)

/* Closes `*fd` if it is open and sets it to -1. Preserves errno, so that the caller can still
 * report an earlier failure. */
static inline void pr_close_fd(int *fd) {
    int saved_errno = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved_errno;
}

/* Returns `*fd` and sets it to -1, which transfers ownership to the caller. */
static inline int pr_take_fd(int *fd) {
    int taken_fd = *fd;
    *fd = -1;
    return taken_fd;
}

static inline void pr_freep(void *pointer_address) {
    free(*(void **)pointer_address);
}

static inline void pr_closedirp(DIR **directory) {
    if (*directory)
        closedir(*directory);
}

#define cleanup_fd [[gnu::cleanup(pr_close_fd)]]
#define cleanup_free [[gnu::cleanup(pr_freep)]]
#define cleanup_dir [[gnu::cleanup(pr_closedirp)]]

/* Evaluates to `pointer` and sets it to null, which transfers ownership to the caller. */
#define TAKE_PTR(pointer)                                                                          \
    ({                                                                                             \
        auto taken_pointer_ = (pointer);                                                           \
        (pointer) = nullptr;                                                                       \
        taken_pointer_;                                                                            \
    })
