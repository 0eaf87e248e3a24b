#include "guest/test_runner/allowlist.h"

#include "guest/input_files/module_finder.h"
#include "guest/python/bytecode.h"

/* In each list, every word is between two spaces. */

/* The exception classes are allowed too, except RecursionError. */
static const char BUILTINS[] =
    " Ellipsis NotImplemented __annotations__ __classdict__ __conditional_annotations__ __debug__ "
    "__name__ abs all any ascii bin bool bytearray bytes callable chr classmethod complex dict "
    "divmod enumerate filter float format frozenset hex int isinstance issubclass iter len list "
    "map max min next object oct ord pow print property range repr reversed round set slice "
    "sorted staticmethod str sum super tuple type zip ";

static const char MODULES[] =
    " __future__ bisect cmath collections copy dataclasses datetime fractions functools "
    "gradescope_utils.autograder_utils.decorators heapq itertools json math operator pytest re "
    "statistics string textwrap typing unittest ";

/* The members of MODULES that have no state and do not inspect an object's implementation. */
static const char MODULE_MEMBERS[] =
    /* __future__, bisect, collections, copy, dataclasses, datetime, fractions, functools */
    " annotations division print_function bisect bisect_left bisect_right insort Counter "
    "OrderedDict defaultdict deque namedtuple copy deepcopy dataclass field date datetime "
    "timedelta Fraction cache cmp_to_key lru_cache partial reduce "
    /* gradescope_utils, heapq, itertools */
    "hide_errors leaderboard number partial_credit tags visibility weight heapify heappop "
    "heappush merge nlargest nsmallest accumulate chain combinations "
    "combinations_with_replacement cycle dropwhile groupby islice pairwise permutations product "
    "repeat starmap takewhile zip_longest "
    /* json, math, cmath, operator */
    "dumps loads acos asin atan atan2 cbrt ceil comb copysign cos cosh degrees dist e erf exp "
    "fabs factorial floor fmod fsum gamma gcd hypot inf isclose isfinite isinf isnan isqrt lcm "
    "log log10 log2 modf nan perm phase pi polar pow prod radians rect sin sinh sqrt tan tanh "
    "tau trunc eq floordiv ge gt itemgetter le lt mod mul ne neg truediv "
    /* pytest, re, statistics, string, textwrap */
    "approx fixture mark param parametrize raises skip skipif xfail DOTALL I IGNORECASE M "
    "MULTILINE S compile escape findall finditer fullmatch match search sub fmean mean median "
    "mode pstdev pvariance stdev variance ascii_letters ascii_lowercase ascii_uppercase digits "
    "hexdigits printable punctuation whitespace dedent "
    /* typing, unittest */
    "Any Callable Dict FrozenSet Iterable Iterator List Optional Sequence Set Tuple Union "
    "TestCase expectedFailure fail main skipIf skipUnless addCleanup setUp setUpClass skipTest "
    "subTest tearDown tearDownClass assertAlmostEqual assertCountEqual assertDictEqual "
    "assertEqual assertFalse assertGreater assertGreaterEqual assertIn assertIsInstance "
    "assertIsNone assertIsNotNone assertLess assertLessEqual assertListEqual "
    "assertMultiLineEqual assertNotAlmostEqual assertNotEqual assertNotIn assertNotIsInstance "
    "assertNotRegex assertRaises assertRaisesRegex assertRegex assertSequenceEqual "
    "assertSetEqual assertTrue assertTupleEqual ";

/* The attributes of plain values, exceptions and the results of MODULE_MEMBERS. */
static const char VALUE_ATTRIBUTES[] =
    " __init__ __name__ add append appendleft args as_integer_ratio bit_count bit_length "
    "capitalize casefold center clear conjugate count day days decode denominator difference "
    "discard elements encode end endswith exception expandtabs extend find format from_bytes "
    "from_iterable fromhex fromkeys get group groupdict groups hex hour imag index insert "
    "intersection is_integer isalnum isalpha isascii isdecimal isdigit isdisjoint isidentifier "
    "islower isnumeric isoformat isspace issubset issuperset istitle isupper items join keys "
    "ljust lower lstrip maketrans minute month most_common numerator partition pop popitem "
    "popleft real remove removeprefix removesuffix replace reverse rfind rindex rjust rotate "
    "rpartition rsplit rstrip second seconds setdefault sort span split splitlines start "
    "startswith strip swapcase symmetric_difference title to_bytes total_seconds translate type "
    "union update upper value values weekday year zfill ";

/* After `import *`, these names resolve to a library, as those of standard modules do. */
static const char LIBRARY_ALIASES[] = " np pd plt ";

struct check {
    PyObject *module_name, *helper_names;
    PyObject *assigned_names;     /* a set of the variables and attributes that the code assigns */
    PyObject *submission_aliases; /* a set of the names that refer to the submission's module */
    PyObject *result_names;  /* a set of the variables that are assigned the result of a call */
    bool imports_own_module; /* the last imported module is the submission or a helper */
    bool follows_type;       /* the previous instruction is the first argument of `type` */
};

static bool contains_word(const char *list, PyObject *name) {
    char word[64];
    const char *text = PyUnicode_AsUTF8(name);
    return text && (size_t)snprintf(word, sizeof word, " %s ", text) < sizeof word &&
           strstr(list, word);
}

static bool contains_name(PyObject *set, PyObject *name) {
    return set && PySet_Contains(set, name) == 1;
}

static bool record_assignment(struct pr_instruction instruction, struct pr_instruction previous,
                              void *context) {
    struct check *check = context;
    if (instruction.kind != PR_INSTRUCTION_STORE_NAME &&
        instruction.kind != PR_INSTRUCTION_STORE_ATTRIBUTE)
        return true;
    if (previous.kind == PR_INSTRUCTION_CALL &&
        PySet_Add(check->result_names, instruction.operand) != 0)
        return false;
    bool is_alias = previous.kind == PR_INSTRUCTION_IMPORT_MODULE &&
                    PyUnicode_Compare(previous.operand, check->module_name) == 0;
    return PySet_Add(is_alias ? check->submission_aliases : check->assigned_names,
                     instruction.operand) == 0;
}

/* Any other name than a builtin is defined by the checked code or by the submission. */
static bool is_allowed_name(PyObject *name) {
    PyObject *builtin = PyDict_GetItem(pr_get_real_builtins(), name);
    /* The depth at which RecursionError occurs depends on the frames of the tests. */
    if (builtin == PyExc_RecursionError)
        return false;
    return (!builtin && !pr_is_dunder(name)) || (builtin && PyExceptionClass_Check(builtin)) ||
           contains_word(BUILTINS, name);
}

/* Returns whether the unassigned global `name` may resolve to a library outside MODULES. */
static bool is_implicit_import(const struct check *check, PyObject *name) {
    return !contains_name(check->assigned_names, name) && !contains_word(MODULES, name) &&
           (contains_name(PySys_GetObject("stdlib_module_names"), name) ||
            contains_word(LIBRARY_ALIASES, name));
}

static bool is_allowed_attribute(const struct check *check, PyObject *name,
                                 struct pr_instruction owner) {
    bool has_named_owner = owner.kind == PR_INSTRUCTION_LOAD_NAME;
    if (has_named_owner && contains_name(check->submission_aliases, owner.operand))
        return !pr_is_dunder(name);
    if (has_named_owner && is_implicit_import(check, owner.operand))
        return false;
    return contains_word(VALUE_ATTRIBUTES, name) || contains_word(MODULE_MEMBERS, name) ||
           (!pr_is_dunder(name) && contains_name(check->assigned_names, name));
}

static bool check_import(struct check *check, PyObject *name) {
    bool is_submission = PyUnicode_Compare(name, check->module_name) == 0;
    check->imports_own_module = is_submission || contains_name(check->helper_names, name);
    /* Each process has its own copy of a provided module, and so of that module's variables. */
    return is_submission || (!pr_module_finder_is_assignment_module(name) &&
                             (check->imports_own_module || contains_word(MODULES, name)));
}

/* Returns whether `operand` loads an object that keeps its identity when it is serialized. */
static bool is_singleton(struct pr_instruction operand) {
    if (operand.kind == PR_INSTRUCTION_LOAD_CONSTANT)
        return operand.operand == Py_None || PyBool_Check(operand.operand);
    PyObject *builtin = operand.kind == PR_INSTRUCTION_LOAD_NAME
                            ? PyDict_GetItem(pr_get_real_builtins(), operand.operand)
                            : nullptr;
    return builtin && PyType_Check(builtin);
}

/* Returns whether `instruction` may complete `type(function)`. The type of a proxy for a function
 * is not that of a local function. */
static bool takes_function_type(struct check *check, struct pr_instruction instruction,
                                struct pr_instruction previous) {
    bool is_argument =
        previous.kind == PR_INSTRUCTION_LOAD_NAME && previous.operand == PY_NAME("type");
    bool has_named_argument = check->follows_type && instruction.kind == PR_INSTRUCTION_CALL;
    check->follows_type = is_argument && instruction.kind == PR_INSTRUCTION_LOAD_NAME &&
                          !contains_name(check->result_names, instruction.operand);
    return has_named_argument || (is_argument && PyCode_Check(instruction.operand));
}

static bool check_instruction(struct pr_instruction instruction, struct pr_instruction previous,
                              void *context) {
    struct check *check = context;
    PyObject *name = instruction.operand;
    if (takes_function_type(check, instruction, previous))
        return false;
    switch (instruction.kind) {
    case PR_INSTRUCTION_LOAD_NAME:
        return is_allowed_name(name);
    case PR_INSTRUCTION_DELETE_NAME:
        /* `except ... as name` assigns the name first. Any other may belong to the submission. */
        return previous.kind == PR_INSTRUCTION_STORE_NAME && previous.operand == name;
    case PR_INSTRUCTION_LOAD_ATTRIBUTE:
        return is_allowed_attribute(check, name, previous);
    case PR_INSTRUCTION_STORE_ATTRIBUTE:
        return !pr_is_dunder(name) && !contains_word(MODULE_MEMBERS, name);
    case PR_INSTRUCTION_IMPORT_MODULE:
        return check_import(check, name);
    case PR_INSTRUCTION_IMPORT_MEMBER:
        return check->imports_own_module
                   ? !pr_is_dunder(name)
                   : contains_word(MODULE_MEMBERS, name) || contains_word(VALUE_ATTRIBUTES, name);
    case PR_INSTRUCTION_IDENTITY_TEST:
        return is_singleton(previous);
    default:
        return true;
    }
}

static bool visit_codes(PyObject *codes, pr_instruction_visitor *visit, struct check *check) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(codes); i++) {
        PyObject *code = PyTuple_GET_ITEM(codes, i);
        if (!PyCode_Check(code) || !pr_bytecode_visit_instructions(code, visit, check))
            return false;
    }
    return true;
}

bool pr_allowlist_accepts_code(PyObject *codes, PyObject *module_name, PyObject *helper_names) {
    cleanup_pyobject PyObject *assigned_names = PySet_New(nullptr);
    cleanup_pyobject PyObject *submission_aliases = PySet_New(nullptr);
    cleanup_pyobject PyObject *result_names = PySet_New(nullptr);
    struct check check = {.module_name = module_name,
                          .helper_names = helper_names,
                          .assigned_names = assigned_names,
                          .submission_aliases = submission_aliases,
                          .result_names = result_names};
    bool is_exact = assigned_names && submission_aliases && result_names &&
                    PySet_Add(submission_aliases, module_name) == 0 &&
                    visit_codes(codes, record_assignment, &check) &&
                    visit_codes(codes, check_instruction, &check) && !PyErr_Occurred();
    PyErr_Clear();
    return is_exact;
}
