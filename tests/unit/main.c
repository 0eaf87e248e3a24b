#include "unit.h"

int main(int, char **argv) {
    return pr_run_tests(argv[0]);
}
