#include "guest/embedded_python.h"
#include "guest/sandbox/shared_state.h"
#include "unit.h"

static void set_up_python() {
    ck_assert(pr_test_start_python());
}

static bool modifies_shared_state(const char *source) {
    cleanup_pyobject PyObject *code = Py_CompileString(source, "solution.py", Py_file_input);
    ck_assert_ptr_nonnull(code);
    cleanup_pyobject PyObject *setup_globals =
        pr_test_evaluate_python("{'LOG': [], 'LIMIT': 3, 'log_call': lambda: None}");
    return pr_shared_state_is_modified_by_code(code, setup_globals);
}

static const char *const modifying_sources[] = {
    "import builtins",
    "import decimal\ndecimal.getcontext().prec = 3",
    "from sys import setrecursionlimit\nsetrecursionlimit(50)",
    "def f(): LOG.append(1)",
    "def f(): log_call()",
    "__builtins__['abs'] = len",
    "import math as m\ndef f(): m.pi = 3",
    "import unittest\nunittest.TestCase.assertEqual = print",
    "from fractions import Fraction\ndel Fraction.__eq__",
    "def f():\n    import math\n    math.pi = 3",
    "import math\nsetattr(math, 'pi', 3)",
    "import sys\nsys.set_int_max_str_digits(0)",
};

START_TEST(test_modification_is_detected) {
    ck_assert(modifies_shared_state(modifying_sources[_i]));
}
END_TEST

static const char *const ordinary_sources[] = {
    "def f(): return 'builtins', LIMIT",
    "import math\nclass A:\n    def __init__(self): self.x = math.pi\nA.count = math.e",
    "def f():\n    import heapq\n    return heapq.nlargest(1, [])",
    "import sys\nsys.setrecursionlimit(10**6)",
};

START_TEST(test_ordinary_code_is_not_reported) {
    ck_assert(!modifies_shared_state(ordinary_sources[_i]));
}
END_TEST

PR_TEST_SUITE("guest/sandbox/shared_state") {
    tcase_add_checked_fixture(test_case, set_up_python, nullptr);
    PR_ADD_LOOP_TEST(test_case, test_modification_is_detected, modifying_sources);
    PR_ADD_LOOP_TEST(test_case, test_ordinary_code_is_not_reported, ordinary_sources);
}
