#include "guest/embedded_python.h"
#include "guest/test_runner/allowlist.h"
#include "unit.h"

static void set_up_python() {
    ck_assert(pr_test_start_python());
}

static bool is_exact_source(const char *source) {
    cleanup_pyobject PyObject *codes =
        Py_BuildValue("(N)", Py_CompileString(source, "test", Py_file_input));
    cleanup_pyobject PyObject *module_name = PyUnicode_FromString("solution");
    cleanup_pyobject PyObject *helper_names = pr_test_evaluate_python("{'helpers'}");
    ck_assert(codes && module_name && helper_names);
    bool is_exact = pr_allowlist_accepts_code(codes, module_name, helper_names);
    ck_assert_ptr_null(PyErr_Occurred());
    return is_exact;
}

static const char *const exact_sources[] = {
    "assert sorted(f([1]).items()) == [] and all(x for x in f())",
    "import math\nassert math.isclose(f(), math.pi)",
    "import solution as s\nassert s.anything(1) is None and solution.other() is not True",
    "from solution import anything\nassert type(anything(1)) is int",
    "from helpers import anything",
    "result = f()\nassert type(result) is list",
    "import unittest\nclass T(unittest.TestCase):\n"
    "    size: int = 1\n"
    "    def setUp(self): super().setUp(); self.rows = [1]\n"
    "    def test(self): self.assertEqual(f(self.rows), self.size)\n"
    "if __name__ == '__main__': unittest.main()",
    // NOLINTNEXTLINE(bugprone-suspicious-missing-comma): one source spans two literals.
    "import pytest\n@pytest.mark.parametrize('input', [1])\n"
    "def test(input):\n    with pytest.raises(ValueError) as info: f(input)\n"
    "    info.value.args",
    "try: f()\nexcept KeyError as error: print(error)",
    "queue = []\nqueue.append(f())",
};

START_TEST(test_process_independent_code_is_accepted) {
    ck_assert(is_exact_source(exact_sources[_i]));
}
END_TEST

static const char *const inexact_sources[] = {
    "import sys",
    "def test():\n    import random",
    "import unittest.mock",
    "from unittest import mock",
    "import fractions\nfractions.sys",
    "os.remove('a')",
    "np.isclose(f(), 1)",
    "assert f(a) is a",
    "id(f())",
    "lambda: [open(name) for name in 'a']",
    "getattr(f, name)",
    "f.__code__",
    "solution.__file__",
    "__file__",
    "f().unknown_attribute",
    "import math\nmath.pi = 3",
    "del f",
    "assert type(f) == other",
    "assert isinstance(f, type(lambda: 0))",
    "def test(capsys): capsys.readouterr()",
};

START_TEST(test_unknown_or_process_dependent_code_is_rejected) {
    ck_assert(!is_exact_source(inexact_sources[_i]));
}
END_TEST

START_TEST(test_name_with_extended_argument_is_checked) {
    cleanup_pyobject PyObject *source =
        pr_test_evaluate_python("''.join(f'name_{n}\\n' for n in range(300))");
    cleanup_pyobject PyObject *inexact_source = PyUnicode_FromFormat("%Uid", source);
    ck_assert(is_exact_source(PyUnicode_AsUTF8(source)));
    ck_assert(!is_exact_source(PyUnicode_AsUTF8(inexact_source)));
}
END_TEST

PR_TEST_SUITE("guest/test_runner/allowlist") {
    tcase_add_checked_fixture(test_case, set_up_python, nullptr);
    PR_ADD_LOOP_TEST(test_case, test_process_independent_code_is_accepted, exact_sources);
    PR_ADD_LOOP_TEST(test_case, test_unknown_or_process_dependent_code_is_rejected,
                     inexact_sources);
    tcase_add_test(test_case, test_name_with_extended_argument_is_checked);
}
