#include "server/store/job_payload.h"

#include "host/policy/limit_table.h"
#include "host/report/json_output.h"
#include "host/util/yaml_reader.h"
#include "server/core/encoding.h"

char *pr_job_payload_encode(const struct pr_job_payload *payload) {
    json_auto_t *object =
        json_pack("{sO ss so}", "request", payload->body, "policy", payload->default_policy_name,
                  "limits", pr_limits_to_json(&payload->server_limits));
    return g_string_free(pr_json_dump_canonical(object), false);
}

static json_t *parse_payload(const char *serialized) {
    return serialized ? json_loads(serialized, JSON_ALLOW_NUL, nullptr) : nullptr;
}

bool pr_job_payload_decode(const char *serialized, struct pr_job_payload *payload) {
    json_auto_t *object = parse_payload(serialized);
    json_t *body, *limits;
    const char *policy_name;
    *payload = (struct pr_job_payload){};
    if (json_unpack(object, "{so ss so}", "request", &body, "policy", &policy_name, "limits",
                    &limits) != 0 ||
        !pr_yaml_read_json(limits, "limits", pr_limits_read_yaml, &payload->server_limits,
                           &(struct pr_error){}))
        return false;
    payload->body = json_incref(body);
    payload->default_policy_name = g_strdup(policy_name);
    return true;
}

json_t *pr_job_payload_decode_body(const char *serialized) {
    json_auto_t *object = parse_payload(serialized);
    return json_incref(json_object_get(object, "request"));
}
