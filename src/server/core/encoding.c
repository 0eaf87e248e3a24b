#include "server/core/encoding.h"

#include "common/base/cleanup.h"

GString *pr_base64_decode(struct pr_span encoded) {
    GString *bytes = g_string_sized_new(encoded.size + 4);
    int state = 0;
    unsigned saved_bits = 0;
    size_t size =
        g_base64_decode_step(encoded.data, encoded.size, (guchar *)bytes->str, &state, &saved_bits);
    /* Complete the last group if `encoded` omits the padding. */
    if (abs(state) >= 2)
        size += g_base64_decode_step("==", 4 - (size_t)abs(state), (guchar *)bytes->str + size,
                                     &state, &saved_bits);
    return g_string_set_size(bytes, size);
}

json_t *pr_base64_encode(struct pr_span bytes) {
    g_autofree char *encoded = g_base64_encode((const guchar *)bytes.data, bytes.size);
    return json_string_nocheck(encoded);
}

char *pr_compute_sha256(struct pr_span bytes) {
    return g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)bytes.data, bytes.size);
}

GString *pr_json_dump_canonical(const json_t *value) {
    cleanup_free char *serialized =
        json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    return g_string_new(serialized);
}
