#include "guest/embedded_python.h"
#include "guest/rpc/decoder.h"
#include "guest/rpc/encoder.h"
#include "guest/rpc/rpc.h"
#include "guest/rpc/status.h"
#include "guest/rpc/value_types.h"
#include "guest/rpc/wire_format.h"
#include "unit.h"

static struct pr_buffer program;

static void start_test_runner() {
    ck_assert(pr_test_start_python() && pr_rpc_init());
    pr_rpc_set_test_runner_role();
}

static void append_tag(uint8_t tag) {
    pr_buffer_append(&program, &tag, 1);
}

static void append_instruction(enum pr_rpc_tag tag, int64_t operand) {
    append_tag(tag);
    pr_put_int(&program, operand);
}

static void append_string(const char *string) {
    append_tag(PR_TAG_STR);
    pr_put_bytes(&program, pr_span_from_string(string));
}

static void append_empty_list(int64_t shared_id) {
    append_instruction(PR_TAG_CONTAINER, pr_value_type_get_index(pr_value_type_find_for_class(
                                             (PyObject *)&PyList_Type)));
    pr_put_int(&program, shared_id);
}

static PyObject *decode_prefix(size_t size) {
    cleanup_pyobject PyObject *memo = PyList_New(0);
    return pr_rpc_decode_value(&(struct pr_reader){.remaining = {program.data, size}}, memo);
}

/* Terminates, decodes and clears `program`. Returns a new reference to its value, or null. */
static PyObject *decode_program() {
    append_tag(PR_TAG_END);
    PyObject *value = decode_prefix(program.size);
    program.size = 0;
    return value;
}

static void assert_malformed(const char *expected_detail) {
    ck_assert_ptr_null(decode_program());
    ck_assert(PyErr_ExceptionMatches(PyExc_ValueError));
    cleanup_pyobject PyObject *exception = pr_take_exception(), *message = PyObject_Str(exception);
    ck_assert_msg(strstr(PyUnicode_AsUTF8(message), expected_detail), "unexpected message: %s",
                  PyUnicode_AsUTF8(message));
}

START_TEST(test_decoder_requires_exactly_one_value) {
    assert_malformed("exactly one value");
    append_instruction(PR_TAG_INT, 1);
    append_instruction(PR_TAG_INT, 2);
    assert_malformed("exactly one value");
    append_instruction(PR_TAG_INT, 3);
    ck_assert_int_eq(PyLong_AsLong(decode_program()), 3);
}
END_TEST

START_TEST(test_decoder_rejects_every_truncated_message) {
    cleanup_pyobject PyObject *memo = PyList_New(0);
    cleanup_pyobject PyObject *value = pr_test_evaluate_python("[1, 2.5, 'a', 2**70, (b'b', 1j)]");
    ck_assert(pr_rpc_encode_value(&program, value, memo, 0));
    ck_assert_ptr_nonnull(decode_prefix(program.size));
    for (size_t size = 0; size < program.size; size++) {
        ck_assert_msg(!decode_prefix(size) && PyErr_Occurred(), "accepted %zu bytes", size);
        PyErr_Clear();
    }
}
END_TEST

static const struct {
    uint8_t tag;
    int64_t operand;
    const char *expected_detail;
} invalid_instructions[] = {
    {.tag = UINT8_MAX, .expected_detail = "unknown tag"},
    {.tag = PR_TAG_CONSTANT, .operand = 5, .expected_detail = "unknown constant"},
    {.tag = PR_TAG_TUPLE, .operand = 1, .expected_detail = "operands"},
    {.tag = PR_TAG_TUPLE, .operand = -1, .expected_detail = "operands"},
    {.tag = PR_TAG_MEMOIZED, .operand = 0, .expected_detail = "memo index"},
    {.tag = PR_TAG_SHARED, .operand = 2, .expected_detail = "unknown shared ID"},
    {.tag = PR_TAG_RECEIVER_HANDLE, .operand = 4096, .expected_detail = "unknown handle ID"},
    {.tag = PR_TAG_KNOWN_CLASS, .operand = 4096, .expected_detail = "unknown class ID"},
    {.tag = PR_TAG_VALUE_CLASS, .operand = 9999, .expected_detail = "value class"},
    {.tag = PR_TAG_ASSIGNMENT_OBJECT, .operand = 0, .expected_detail = "unknown index"},
    {.tag = PR_TAG_INSTANCE, .operand = -1, .expected_detail = "unknown index"},
};

START_TEST(test_decoder_rejects_invalid_operands) {
    PR_FOR_EACH(row, invalid_instructions) {
        append_instruction(row->tag, row->operand);
        assert_malformed(row->expected_detail);
    }
}
END_TEST

START_TEST(test_test_runner_rejects_library_names) {
    append_string("math");
    append_string("sqrt");
    append_tag(PR_TAG_LIBRARY);
    assert_malformed("library name");
    append_string("typing");
    append_string("ForwardRef");
    append_tag(PR_TAG_LIBRARY);
    assert_malformed("library name");
    append_string("abc");
    append_string("ABC");
    append_tag(PR_TAG_LIBRARY);
    ck_assert_ptr_nonnull(decode_program());
}
END_TEST

START_TEST(test_builtin_class_tag_does_not_resolve_functions) {
    append_string("eval");
    append_tag(PR_TAG_BUILTIN_CLASS);
    assert_malformed("unknown builtin class");
    append_string("code");
    append_tag(PR_TAG_BUILTIN_CLASS);
    assert_malformed("unknown builtin class");
    append_string("KeyError");
    append_tag(PR_TAG_BUILTIN_CLASS);
    ck_assert_ptr_eq(decode_program(), PyExc_KeyError);
}
END_TEST

START_TEST(test_decoder_rejects_parts_that_mismatch_signature) {
    /* bytes(n) would allocate n bytes. */
    append_instruction(PR_TAG_INT, 1'000);
    append_instruction(PR_TAG_TUPLE, 1);
    append_instruction(PR_TAG_BUILD, pr_value_type_get_index(
                                         pr_value_type_find_for_class((PyObject *)&PyBytes_Type)));
    assert_malformed("signature");
}
END_TEST

START_TEST(test_sandbox_may_use_only_new_even_shared_ids) {
    append_empty_list(2);
    ck_assert_ptr_nonnull(decode_program());
    append_empty_list(2);
    assert_malformed("shared value ID");
    append_empty_list(3);
    assert_malformed("shared value ID");
}
END_TEST

START_TEST(test_decoder_rejects_update_of_unshared_container) {
    append_instruction(PR_TAG_MOVED, 0);
    pr_put_int(&program, PR_MOVED_LIST);
    append_instruction(PR_TAG_FILL, 0);
    pr_put_int(&program, 0);
    assert_malformed("not a shared container");
}
END_TEST

PR_TEST_SUITE("guest/rpc/decoder") {
    tcase_add_checked_fixture(test_case, start_test_runner, nullptr);
    tcase_add_test(test_case, test_decoder_requires_exactly_one_value);
    tcase_add_test(test_case, test_decoder_rejects_every_truncated_message);
    tcase_add_test(test_case, test_decoder_rejects_invalid_operands);
    tcase_add_test(test_case, test_test_runner_rejects_library_names);
    tcase_add_test(test_case, test_builtin_class_tag_does_not_resolve_functions);
    tcase_add_test(test_case, test_decoder_rejects_parts_that_mismatch_signature);
    tcase_add_test(test_case, test_sandbox_may_use_only_new_even_shared_ids);
    tcase_add_test(test_case, test_decoder_rejects_update_of_unshared_container);
}
