#include "guest/policy/policy_fixture.h"
#include "guest/policy/prefilter.h"

static bool accepts_source(const char *source) {
    cleanup_pyobject PyObject *bytes = PyBytes_FromString(source);
    return pr_prefilter_accepts_source(bytes);
}

static void assert_none_accepted(const char *const *sources) {
    pr_test_apply_policy();
    for (; *sources; sources++)
        ck_assert_msg(!accepts_source(*sources), "accepted: %s", *sources);
}

START_TEST(test_prefilter_accepts_simple_allowed_imports) {
    static const char *const sources[] = {
        "print(1)",
        "import math\nprint(math.pi)\n",
        "import math as m, sys\r\nprint(m.pi, sys.argv)\r\n",
        "def f():\n    from math import sqrt as root, pi\n",
        "from math import *",
    };
    pr_test_apply_policy();
    PR_FOR_EACH(source, sources) {
        ck_assert_msg(accepts_source(*source), "not accepted: %s", *source);
    }
}
END_TEST

START_TEST(test_prefilter_defers_denied_names) {
    assert_none_accepted((const char *[]){"sorted([])", "f.__globals__", "# sorted", nullptr});
}
END_TEST

START_TEST(test_prefilter_defers_non_ascii_and_declared_encodings) {
    assert_none_accepted((const char *[]){"\xef\xbd\x93orted([])", "# coding: utf-7\n", nullptr});
}
END_TEST

START_TEST(test_prefilter_defers_denied_imports) {
    assert_none_accepted((const char *[]){"import os", "import math, os", "from sys import modules",
                                          "from random import _sys", "from xml import sax",
                                          nullptr});
}
END_TEST

START_TEST(test_prefilter_defers_complex_import_statements) {
    assert_none_accepted((const char *[]){"import math; import os", "import math\rimport os",
                                          "from os \\\nimport math", "import math \\\n, os",
                                          "from math import (pi)", "import xml.dom",
                                          "if 1: import math", nullptr});
}
END_TEST

START_TEST(test_prefilter_defers_indirect_module_uses) {
    assert_none_accepted((const char *[]){"import sys\nsys.modules", "import sys as s\ns.modules",
                                          "import sys\nsys .modules", "import sys\nsys. modules",
                                          "import sys\n(sys).modules", nullptr});
}
END_TEST

START_TEST(test_prefilter_accepts_at_most_sixteen_modules) {
    pr_test_apply_policy();
    cleanup_pyobject PyObject *at_limit = pr_test_evaluate_python("b'import math\\n' * 16");
    cleanup_pyobject PyObject *over_limit = pr_test_evaluate_python("b'import math\\n' * 17");
    ck_assert(pr_prefilter_accepts_source(at_limit));
    ck_assert(!pr_prefilter_accepts_source(over_limit));
}
END_TEST

START_TEST(test_prefilter_defers_str_and_nul_bytes) {
    pr_test_apply_policy();
    cleanup_pyobject PyObject *with_nul = PyBytes_FromStringAndSize("x\0y", 3);
    ck_assert(!pr_prefilter_accepts_source(with_nul));
    ck_assert(!pr_prefilter_accepts_source(PY_NAME("x")));
}
END_TEST

START_TEST(test_prefilter_is_disabled_by_denied_keyword) {
    static char *entries[] = {"+*", "-while", nullptr};
    pr_test_get_policy_config()->rules[PR_RULE_KEYWORDS] = entries;
    assert_none_accepted((const char *[]){"print(1)", nullptr});
}
END_TEST

START_TEST(test_prefilter_is_disabled_by_attribute_allowlist) {
    static char *entries[] = {"-*", "+append", nullptr};
    pr_test_get_policy_config()->rules[PR_RULE_ATTRIBUTES] = entries;
    assert_none_accepted((const char *[]){"print(1)", nullptr});
}
END_TEST

PR_TEST_SUITE("guest/policy/prefilter") {
    tcase_add_test(test_case, test_prefilter_accepts_simple_allowed_imports);
    tcase_add_test(test_case, test_prefilter_defers_denied_names);
    tcase_add_test(test_case, test_prefilter_defers_non_ascii_and_declared_encodings);
    tcase_add_test(test_case, test_prefilter_defers_denied_imports);
    tcase_add_test(test_case, test_prefilter_defers_complex_import_statements);
    tcase_add_test(test_case, test_prefilter_defers_indirect_module_uses);
    tcase_add_test(test_case, test_prefilter_accepts_at_most_sixteen_modules);
    tcase_add_test(test_case, test_prefilter_defers_str_and_nul_bytes);
    tcase_add_test(test_case, test_prefilter_is_disabled_by_denied_keyword);
    tcase_add_test(test_case, test_prefilter_is_disabled_by_attribute_allowlist);
}
