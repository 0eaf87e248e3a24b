/* The entry point of proctor-zygote, the embedding that is linked against libpython. */
#include "common/base/cleanup.h"
#include "config.h"
#include "guest/zygote/startup.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#ifdef PYTHON_STATIC_BINARY
/* The ELF header, segment table and build ID of the installed interpreter, at build time. */
static const unsigned char EXPECTED_PYTHON_HEADER[] = {
#embed PYTHON_STATIC_BINARY limit(4096)
};

/* A statically linked interpreter does not follow an update of Python. It would lack the update's
 * fixes, and would load a standard library that may not match its built-in modules. */
static void exit_if_python_changed() {
    unsigned char header[sizeof EXPECTED_PYTHON_HEADER];
    cleanup_fd int fd = open(PYTHON_STATIC_BINARY, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && read(fd, header, sizeof header) == sizeof header &&
        memcmp(header, EXPECTED_PYTHON_HEADER, sizeof header) == 0)
        return;
    fprintf(stderr,
            "%s %s since proctor was linked with its static library. Rebuild proctor; a build "
            "configured with --enable-python-preload follows updates of Python\n",
            PYTHON_STATIC_BINARY, fd < 0 ? "has become unreadable" : "has changed");
    _exit(EXIT_FAILURE);
}
#endif

int main() {
#ifdef PYTHON_STATIC_BINARY
    exit_if_python_changed();
#endif
    pr_run_zygote();
}
