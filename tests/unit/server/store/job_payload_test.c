#include "server/store/job_payload.h"
#include "unit.h"

#include <glib.h>

/* proctor 0.4.0 wrote this payload. */
static const char STORED_PAYLOAD[] =
    "{\"limits\":{\"memory\":\"64M\",\"time\":\"2s\"},\"policy\":\"standard\","
    "\"request\":{\"source\":\"print(1)\",\"stdin\":\"a\\u0000\"}}";

START_TEST(test_version_1_payload_round_trips_unchanged) {
    struct pr_job_payload payload;
    ck_assert(pr_job_payload_decode(STORED_PAYLOAD, &payload));
    ck_assert_str_eq(payload.default_policy_name, "standard");
    ck_assert_int_eq(payload.server_limits.time_ms, 2000);
    ck_assert_int_eq(payload.server_limits.memory, 64 << 20);
    ck_assert_int_eq(payload.server_limits.wall_ms, 0);
    g_autofree char *encoded = pr_job_payload_encode(&payload);
    ck_assert_str_eq(encoded, STORED_PAYLOAD);
    json_decref(payload.body);
    g_free(payload.default_policy_name);
}
END_TEST

static const char *const invalid_payloads[] = {
    nullptr,
    "{",
    "{\"request\": {}, \"limits\": {}}",
    "{\"request\": {}, \"policy\": \"open\", \"limits\": {\"unknown\": 1}}",
};

START_TEST(test_decode_rejects_invalid_payload) {
    ck_assert(!pr_job_payload_decode(invalid_payloads[_i], &(struct pr_job_payload){}));
}
END_TEST

START_TEST(test_decode_body_returns_request_or_null) {
    json_auto_t *body = pr_job_payload_decode_body(STORED_PAYLOAD);
    ck_assert_uint_eq(json_string_length(json_object_get(body, "stdin")), 2);
    ck_assert_ptr_null(pr_job_payload_decode_body(nullptr));
}
END_TEST

PR_TEST_SUITE("server/store/job_payload") {
    tcase_add_test(test_case, test_version_1_payload_round_trips_unchanged);
    PR_ADD_LOOP_TEST(test_case, test_decode_rejects_invalid_payload, invalid_payloads);
    tcase_add_test(test_case, test_decode_body_returns_request_or_null);
}
