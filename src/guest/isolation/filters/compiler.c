/* A build tool that prints the definitions for common/model/syscall_table.h. Compiling the
 * allowlist at each zygote startup would take a sixth of a cold run. */
#include "guest/isolation/filters/allowlist.h"
#include "guest/isolation/filters/syscall_rules.h"

#include <stdio.h>

constexpr int SYSCALL_NUMBER_LIMIT = 1'024;
constexpr unsigned SECCOMP_API_LEVEL_WITH_LISTENERS = 5;

/* Prints the table row for `name` if its number is the int at `context`. */
static void print_matching_row(void *context, const struct pr_syscall_rule *rule,
                               const char *name) {
    int number = *(int *)context;
    if (rule->syscall_class != PR_SYSCALL_ALLOWED && seccomp_syscall_resolve_name(name) == number)
        printf(rule->denial_reason ? "{%d, %d, \"%s\", \"%s\"},\n" : "{%d, %d, \"%s\", nullptr},\n",
               number, rule->syscall_class, name, rule->denial_reason);
}

static bool print_allowlist(bool has_listener, bool has_network, struct pr_error *err) {
    scmp_filter_ctx filter =
        pr_build_seccomp_allowlist(seccomp_arch_native(), has_listener, has_network, err);
    if (!filter)
        return false;
    FILE *file = tmpfile();
    if (!file)
        return pr_error_set_system(err, "cannot create a temporary file for the allowlist");
    bool is_exported =
        seccomp_export_bpf(filter, fileno(file)) == 0 && fseek(file, 0, SEEK_SET) == 0;
    seccomp_release(filter);
    int length = 0;
    printf("[%d][%d] = {.filter = (struct sock_filter[]){\n", has_listener, has_network);
    for (struct sock_filter instruction;
         is_exported && fread(&instruction, sizeof instruction, 1, file) == 1; length++)
        printf("{%u, %u, %u, %u},\n", instruction.code, instruction.jt, instruction.jf,
               instruction.k);
    printf("}, .len = %d},\n", length);
    return (fclose(file) == 0 && is_exported) ||
           pr_error_set_system(err, "cannot export the allowlist as BPF");
}

int main() {
    /* The build machine's kernel may lack features that the target machine has. */
    seccomp_api_set(SECCOMP_API_LEVEL_WITH_LISTENERS);
    puts("#include \"common/model/syscall_table.h\"\n"
         "const struct pr_syscall pr_syscall_table[] = {");
    for (int number = 0; number < SYSCALL_NUMBER_LIMIT; number++)
        pr_visit_syscall_rules(print_matching_row, &number);
    puts("{}};\nconst struct sock_fprog pr_seccomp_allowlists[2][2] = {");
    struct pr_error err;
    for (int variant = 0; variant < 4; variant++)
        if (!print_allowlist(variant / 2, variant % 2, &err)) {
            fprintf(stderr, "%s\n", err.message);
            return EXIT_FAILURE;
        }
    return puts("};") < 0 || fflush(stdout) != 0;
}
