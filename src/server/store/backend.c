#include "server/store/backend.h"

#include <inttypes.h>

bool pr_backend_check_version(const char *store_name, int64_t version, struct pr_error *err) {
    return version == PR_STORE_FORMAT_VERSION ||
           pr_error_set(err, PR_BAD_INPUT,
                        "%s: this proctor reads version %d of the job store, not %" PRId64,
                        store_name, PR_STORE_FORMAT_VERSION, version);
}
