/* job_payload.h: the serialized form of a queued request: a JSON object with the keys `request`,
 * `policy` and `limits`. This is a stored format. */
#pragma once

#include "common/model/limits.h"

#include <jansson.h>

struct pr_job_payload {
    json_t *body; /* the client's request */
    /* The default policy and the limits of the server that accepted the request. */
    char *default_policy_name;
    struct pr_limits server_limits;
};

/* Returns `payload` as a newly allocated string. */
char *pr_job_payload_encode(const struct pr_job_payload *payload);
/* Fills `payload` from `serialized`; the caller then owns `body` and `default_policy_name`. Returns
 * false and allocates nothing if `serialized` is null or invalid. */
[[nodiscard]] bool pr_job_payload_decode(const char *serialized, struct pr_job_payload *payload);
/* Returns a new reference to only the body in `serialized`, or null if there is none. */
json_t *pr_job_payload_decode_body(const char *serialized);
