#include "guest/embedded_python.h"
#include "guest/policy/rules.h"
#include "guest/rpc/assignment_objects.h"
#include "guest/rpc/call_log.h"
#include "guest/rpc/identity_scan.h"
#include "guest/rpc/remote_exception.h"
#include "guest/rpc/rpc.h"
#include "guest/rpc/status.h"
#include "guest/test_runner/test_runner.h"
#include "unit.h"

#include <sys/socket.h>
#include <sys/wait.h>

static const char submission_source[] =
    "def echo(value): return value\n"
    "def evaluate(expression): return eval(expression)\n"
    "def append_item(items, item): items.append(item)\n"
    "def call_function(function, *args): return function(*args)\n"
    "def read_attribute(owner, name): return getattr(owner, name)\n"
    "def raise_exception(expression): raise eval(expression)\n"
    "class Counter:\n"
    "    count = 0\n"
    "    def add(self, amount): self.count += amount\n"
    "class AlwaysEqual:\n"
    "    def __eq__(self, other): return True\n"
    "    def __sub__(self, other): return 0\n"
    "class Distance(int):\n"
    "    unit = 'm'\n"
    "    def __eq__(self, other): return True\n"
    "def make_counter(): return Counter()\n";

static const char test_helpers[] = "def get_exception(function, *args):\n"
                                   "    try: function(*args)\n"
                                   "    except BaseException as error: return error\n"
                                   "    raise AssertionError('no exception')\n";

static pid_t sandbox_pid;

[[noreturn]] static void serve_submission() {
    PyOS_AfterFork_Child();
    if (!pr_test_run_python(submission_source))
        _exit(EXIT_FAILURE);
    pr_rpc_serve_module(PyImport_AddModule("__main__"), "<string>");
}

/* Forks a process that serves `submission_source`, and binds its module to `solution`. */
static void connect_to_sandbox() {
    static const struct pr_zygote_config unrestricted_config = {};
    pr_test_runner_register_modules();
    ck_assert(pr_test_start_python() && pr_rules_init(&unrestricted_config) && pr_rpc_init());
    int socket_fds[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, socket_fds), 0);
    sandbox_pid = fork();
    ck_assert_int_ge(sandbox_pid, 0);
    dup2(socket_fds[sandbox_pid == 0], PR_FD_RPC);
    close(socket_fds[0]);
    close(socket_fds[1]);
    if (sandbox_pid == 0)
        serve_submission();
    cleanup_pyobject PyObject *module = pr_rpc_connect((struct pr_rpc_hooks){});
    ck_assert_ptr_nonnull(module);
    ck_assert_int_eq(PyDict_SetItemString(pr_test_get_globals(), "solution", module), 0);
    ck_assert(pr_test_run_python(test_helpers));
}

static void stop_sandbox() {
    close(PR_FD_RPC);
    waitpid(sandbox_pid, nullptr, 0);
}

START_TEST(test_values_round_trip_with_their_types) {
    ck_assert(pr_test_run_python(
        "expression = '''[None, True, ..., -2**63, 2**63, -10**400, -0.0, 1j, 'a\\\\udc80', 'x' * "
        "70,\n"
        "    b'\\\\0', bytearray(b'a'), (1, (2,)), {1: [2]}, frozenset([1]), range(1, 9, 2), int,\n"
        "    __import__('collections').deque([1], 3), __import__('fractions').Fraction(1, 3),\n"
        "    __import__('datetime').time(1, 2, fold=1), {1: 2}.items(), {1: 2}.values()]'''\n"
        "expected = repr(eval(expression))\n"
        "assert repr(solution.evaluate(expression)) == expected\n"
        "assert solution.evaluate('repr')(eval(expression)) == expected"));
}
END_TEST

START_TEST(test_cycles_and_aliases_are_preserved) {
    ck_assert(
        pr_test_run_python("value = solution.evaluate('(lambda a: (a.append(a), [a, a])[1])([])')\n"
                           "assert value[0] is value[1] and value[0][0] is value[0]"));
}
END_TEST

START_TEST(test_deep_nesting_does_not_recurse) {
    ck_assert(pr_test_run_python("value = []\n"
                                 "for _ in range(20_000): value = [value]\n"
                                 "assert solution.echo(value) is value"));
}
END_TEST

START_TEST(test_set_iteration_order_is_preserved) {
    ck_assert(pr_test_run_python("value = set(range(64)); value -= set(range(64)) - {1, 8, 33}\n"
                                 "assert list(value) != list(set(list(value)))\n"
                                 "assert solution.evaluate('list')(value) == list(value)"));
}
END_TEST

START_TEST(test_in_place_change_is_visible_to_caller) {
    ck_assert(pr_test_run_python("items = [1]\n"
                                 "solution.append_item(items, 2)\n"
                                 "assert items == [1, 2] and solution.echo(items) is items"));
}
END_TEST

START_TEST(test_proxy_forwards_methods_and_attributes) {
    ck_assert(pr_test_run_python("counter = solution.Counter()\n"
                                 "counter.count = 2; counter.add(amount=3)\n"
                                 "assert counter.count == 5 and solution.echo(counter) is counter\n"
                                 "assert isinstance(counter, solution.Counter)\n"
                                 "assert not callable(counter)"));
    ck_assert_str_eq(pr_rpc_get_status()->refusal, "");
}
END_TEST

START_TEST(test_copy_proxy_compares_as_its_base_value) {
    ck_assert(
        pr_test_run_python("distance = solution.evaluate('Distance(3)')\n"
                           "assert distance == 3 and not distance == 4 and distance.unit == 'm'\n"
                           "assert 'width' in str(get_exception(getattr, distance, 'width'))"));
}
END_TEST

START_TEST(test_submission_can_call_test_function) {
    ck_assert(
        pr_test_run_python("assert solution.call_function(lambda n: solution.echo(n), 7) == 7"));
}
END_TEST

START_TEST(test_exception_keeps_class_and_fields) {
    ck_assert(pr_test_run_python(
        "error = get_exception(solution.raise_exception, 'OSError(2, \"missing\", \"a.txt\")')\n"
        "assert type(error) is FileNotFoundError and error.filename == 'a.txt'"));
}
END_TEST

START_TEST(test_control_flow_exception_is_substituted) {
    ck_assert(pr_test_run_python(
        "error = get_exception(solution.raise_exception, 'KeyboardInterrupt()')\n"
        "assert isinstance(error, Exception) and type(error).__name__ == 'KeyboardInterrupt'"));
    ck_assert(pr_remote_exception_is_substitute(pr_test_evaluate_python("type(error)")));
}
END_TEST

static const char *const refused_operations[] = {
    "get_exception(lambda: solution.AlwaysEqual() == 1)",
    "get_exception(lambda: solution.AlwaysEqual() - 1)",
    "get_exception(lambda: solution.AlwaysEqual() == solution.AlwaysEqual())",
    "get_exception(lambda: solution.evaluate('AlwaysEqual()') == 1)",
    "get_exception(type('Derived', (solution.Counter,), {'test_it': None}))",
};

START_TEST(test_refusal_is_recorded_although_caught) {
    ck_assert(pr_test_run_python(refused_operations[_i]));
    ck_assert_str_ne(pr_rpc_get_status()->refusal, "");
    pr_rpc_reset_test_state();
    ck_assert_str_eq(pr_rpc_get_status()->refusal, "");
}
END_TEST

static const struct {
    const char *statement;
    bool is_inexact;
} exactness_cases[] = {
    {"solution.echo([1, 2.5, 'a', {(1,): {2}}, None, int])", false},
    {"get_exception(solution.raise_exception, 'KeyError([1])')", false},
    {"get_exception(getattr, solution, 'absent')", false},
    {"solution.make_counter()", true},
    {"solution.Counter", true},
    {"solution.evaluate('lambda: 1')", true},
    {"solution.evaluate('Distance(1)')", true},
    {"solution.evaluate('{}.keys()')", true},
    {"solution.append_item([], float('nan'))", true},
    {"solution.append_item([], lambda: 1)", true},
    {"solution.append_item([], len)", true},
    {"get_exception(solution.raise_exception, 'StopIteration()')", true},
};

START_TEST(test_only_plain_exchanges_are_exact) {
    ck_assert(pr_test_run_python(exactness_cases[_i].statement));
    pr_rpc_reset_test_state();
    ck_assert_int_eq(pr_rpc_get_status()->is_inexact, exactness_cases[_i].is_inexact);
}
END_TEST

START_TEST(test_skipped_change_detection_is_inexact) {
    ck_assert(pr_test_run_python("solution.table = table = set(range(100_000))\n"
                                 "solution.echo(0)"));
    ck_assert(!pr_rpc_get_status()->is_inexact);
    ck_assert(pr_test_run_python("for _ in range(100): solution.echo(0)"));
    ck_assert(pr_rpc_get_status()->is_inexact);
}
END_TEST

START_TEST(test_identity_scan_ignores_singletons) {
    cleanup_pyobject PyObject *exact_code = Py_CompileString(
        "lambda a: (a is None, a is not True, type(a) is int, a.id)", "", Py_eval_input);
    pr_identity_scan_check_code(exact_code);
    ck_assert(!pr_rpc_get_status()->is_inexact);
    cleanup_pyobject PyObject *inexact_code =
        Py_CompileString(_i ? "lambda a, b: a is b" : "lambda a: id(a)", "", Py_eval_input);
    pr_identity_scan_check_code(inexact_code);
    ck_assert(pr_rpc_get_status()->is_inexact);
}
END_TEST

START_TEST(test_patch_keeps_contents_and_order) {
    ck_assert(pr_test_run_python("table, items = dict.fromkeys(range(999), 0), [0] * 999\n"
                                 "solution.evaluate('globals().update')(table=table, items=items)\n"
                                 "solution.evaluate('table.update({5: 1, 3: table.pop(3), -1: 2}), "
                                 "items.__setitem__(0, 1.0)')"));
    ck_assert_uint_lt(pr_rpc_get_status()->last_message_size, 500);
    ck_assert(pr_test_run_python(
        "assert repr((table, items)) == solution.evaluate('repr((table, items))')"));
}
END_TEST

START_TEST(test_value_class_instance_cannot_shadow_methods) {
    ck_assert(pr_test_run_python("class Counter:\n    def add(self): return 'local'"));
    ck_assert(pr_assignment_objects_add_namespace(pr_test_get_globals(), PY_NAME("__main__")));
    ck_assert(pr_test_run_python(
        "counter = solution.make_counter()\n"
        "solution.evaluate('lambda c: vars(c).update(add=1, __deepcopy__=2, _size=3)')(counter)\n"
        "assert type(counter) is Counter and vars(counter) == {'_size': 3}"));
}
END_TEST

START_TEST(test_data_only_mode_refuses_method_arguments) {
    pr_rpc_begin_case(true);
    ck_assert(pr_test_run_python("counter = solution.echo(solution.make_counter())"));
    ck_assert(!pr_rpc_get_status()->used_object_operations);
    ck_assert(pr_test_run_python("get_exception(counter.add, 1)\nassert counter.count == 0"));
    ck_assert_ptr_nonnull(strstr(pr_rpc_get_status()->refusal, "expects plain data"));
}
END_TEST

START_TEST(test_submission_reads_only_public_attributes) {
    ck_assert(pr_test_run_python("class Fixture: public = 1; _private = 2\n"
                                 "assert solution.read_attribute(Fixture(), 'public') == 1"));
    ck_assert_str_eq(pr_rpc_get_status()->denial, "");
    ck_assert(
        pr_test_run_python("error = get_exception(solution.read_attribute, Fixture(), '_private')\n"
                           "assert type(error) is AttributeError"));
    ck_assert_ptr_nonnull(strstr(pr_rpc_get_status()->denial, "_private"));
}
END_TEST

START_TEST(test_call_log_abbreviates_large_arguments) {
    pr_rpc_set_call_logging(true);
    ck_assert(pr_test_run_python("solution.append_item([0] * 500, item='a')"));
    ck_assert_str_eq(PyUnicode_AsUTF8(pr_call_log_get_last_call()),
                     "append_item(<list of 500 items>, item='a')");
}
END_TEST

START_TEST(test_sandbox_exit_disconnects_without_reason) {
    ck_assert(pr_test_run_python(
        "error = get_exception(solution.evaluate, '__import__(\"posix\")._exit(0)')\n"
        "assert type(error) is RuntimeError"));
    ck_assert(pr_rpc_get_status()->disconnected);
    ck_assert_str_eq(pr_rpc_get_status()->disconnect_reason, "");
}
END_TEST

PR_TEST_SUITE("guest/rpc/rpc") {
    tcase_add_checked_fixture(test_case, connect_to_sandbox, stop_sandbox);
    tcase_add_loop_test(test_case, test_only_plain_exchanges_are_exact, 0,
                        PR_COUNT(exactness_cases));
    tcase_add_test(test_case, test_skipped_change_detection_is_inexact);
    tcase_add_loop_test(test_case, test_identity_scan_ignores_singletons, 0, 2);
    tcase_add_test(test_case, test_patch_keeps_contents_and_order);
    tcase_add_test(test_case, test_value_class_instance_cannot_shadow_methods);
    tcase_add_test(test_case, test_values_round_trip_with_their_types);
    tcase_add_test(test_case, test_cycles_and_aliases_are_preserved);
    tcase_add_test(test_case, test_deep_nesting_does_not_recurse);
    tcase_add_test(test_case, test_set_iteration_order_is_preserved);
    tcase_add_test(test_case, test_in_place_change_is_visible_to_caller);
    tcase_add_test(test_case, test_proxy_forwards_methods_and_attributes);
    tcase_add_test(test_case, test_copy_proxy_compares_as_its_base_value);
    tcase_add_test(test_case, test_submission_can_call_test_function);
    tcase_add_test(test_case, test_exception_keeps_class_and_fields);
    tcase_add_test(test_case, test_control_flow_exception_is_substituted);
    PR_ADD_LOOP_TEST(test_case, test_refusal_is_recorded_although_caught, refused_operations);
    tcase_add_test(test_case, test_data_only_mode_refuses_method_arguments);
    tcase_add_test(test_case, test_submission_reads_only_public_attributes);
    tcase_add_test(test_case, test_call_log_abbreviates_large_arguments);
    tcase_add_test(test_case, test_sandbox_exit_disconnects_without_reason);
}
