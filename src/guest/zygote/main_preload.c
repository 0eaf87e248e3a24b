/* The entry point of proctor-zygote.so, the embedding that needs no libpython. The host executes
 * Python's own program with this library in LD_PRELOAD, and the library replaces its main(). */
#include "common/ipc/zygote_protocol.h"
#include "guest/zygote/startup.h"

#include <dlfcn.h>

typedef int main_function(int argc, char **argv, char **environment);
typedef int start_function(main_function *main, int argc, char **argv, void *init, void *fini,
                           void *loader_fini, void *stack_end);

static int run_replacement_main(int, char **, char **) {
    unsetenv("LD_PRELOAD");
    close(PR_FD_LIBRARY);
    pr_run_zygote();
}

[[gnu::visibility("default")]] start_function __libc_start_main;

int __libc_start_main(main_function *, int argc, char **argv, void *init, void *fini,
                      void *loader_fini, void *stack_end) {
    start_function *libc_start_main = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");
    return libc_start_main(run_replacement_main, argc, argv, init, fini, loader_fini, stack_end);
}
