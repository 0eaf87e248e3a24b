#include "server/core/callback_sender.h"

#include "server/core/thread_pool.h"

#include <curl/curl.h>

constexpr int THREAD_COUNT = 16;
constexpr size_t MAX_PENDING_COUNT = 10'000;
constexpr size_t MAX_PENDING_SIZE = 256 << 20;
constexpr size_t MAX_URL_LENGTH = 4096;
constexpr gulong RETRY_DELAY_US = 200'000;

struct pr_callback_sender {
    struct event_base *loop;
    struct pr_metrics *metrics;
    char *const *allowed_hosts;
    struct pr_thread_pool *threads; /* created for the first callback */
    size_t pending_size;            /* the total size of the unsent bodies */
};

struct callback {
    struct pr_callback_sender *sender;
    char *job_id, *url;
    const char *method;
    GString *body;
    CURLcode curl_result; /* CURLE_AGAIN if the callback was dropped without an attempt */
    long http_status;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

struct pr_callback_sender *pr_callback_sender_new(struct event_base *loop,
                                                  struct pr_metrics *metrics,
                                                  char *const *allowed_hosts) {
    struct pr_callback_sender *sender = g_new(struct pr_callback_sender, 1);
    *sender = (struct pr_callback_sender){
        .loop = loop, .metrics = metrics, .allowed_hosts = allowed_hosts};
    return sender;
}

void pr_callback_sender_free(struct pr_callback_sender *sender) {
    pr_thread_pool_free(sender->threads);
    g_free(sender);
}

bool pr_callback_sender_has_allowed_hosts(const struct pr_callback_sender *sender) {
    return sender->allowed_hosts != nullptr;
}

bool pr_callback_sender_is_idle(const struct pr_callback_sender *sender) {
    return pr_thread_pool_count_pending(sender->threads) == 0;
}

/* Returns a lowercase copy of `part` of `url`, which is empty if `url` has no such part. */
static char *get_url_part(CURLU *url, CURLUPart part) {
    char *value = nullptr;
    curl_url_get(url, part, &value, CURLU_DEFAULT_PORT);
    char *lowercase = g_ascii_strdown(value ? value : "", -1);
    curl_free(value);
    return lowercase;
}

/* Uses curl's URL parser, so that the checked host is the host that curl connects to. */
bool pr_callback_sender_check_url(const struct pr_callback_sender *sender, const char *url,
                                  struct pr_error *err) {
    g_autoptr(CURLU) parsed_url = curl_url();
    bool is_valid = strlen(url) <= MAX_URL_LENGTH &&
                    curl_url_set(parsed_url, CURLUPART_URL, url, 0) == CURLUE_OK;
    g_autofree char *scheme = get_url_part(parsed_url, CURLUPART_SCHEME);
    g_autofree char *host = get_url_part(parsed_url, CURLUPART_HOST);
    g_autofree char *port = get_url_part(parsed_url, CURLUPART_PORT);
    g_autofree char *host_and_port = g_strconcat(host, ":", port, nullptr);
    if (!is_valid || (strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0))
        return pr_error_set(err, PR_BAD_INPUT,
                            "callback_url: expected an http or https URL of up to %zu bytes",
                            MAX_URL_LENGTH);
    for (char *const *allowed = sender->allowed_hosts; allowed && *allowed; allowed++)
        if (g_ascii_strcasecmp(*allowed, host) == 0 ||
            g_ascii_strcasecmp(*allowed, host_and_port) == 0)
            return true;
    return pr_error_set(err, PR_BAD_INPUT,
                        "callback_url: host %.80s is not in this server's --allow-callback list",
                        host_and_port);
}

// NOLINTNEXTLINE(readability-non-const-parameter): curl defines the signature.
static size_t discard_response_body(char *, size_t item_size, size_t item_count, void *) {
    return item_size * item_count;
}

static void send_callback(void *context) {
    struct callback *callback = context;
    CURL *curl = curl_easy_init();
    struct curl_slist *headers =
        curl_slist_append(curl_slist_append(nullptr, "Content-Type: application/json"), "Expect:");
    curl_easy_setopt(curl, CURLOPT_URL, callback->url);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, callback->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, callback->body->str);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)PR_CALLBACK_TIMEOUT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard_response_body);
    for (int attempt = 1; (callback->curl_result = curl_easy_perform(curl)) != CURLE_OK &&
                          attempt < PR_CALLBACK_MAX_ATTEMPTS;
         attempt++)
        g_usleep((gulong)attempt * RETRY_DELAY_US);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &callback->http_status);
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
}

static const char *describe_failure(CURLcode curl_result) {
    if (curl_result == CURLE_AGAIN)
        return "the callback queue is full";
    return curl_result == CURLE_OK ? "the response status is not 2xx"
                                   : curl_easy_strerror(curl_result);
}

static void finish_callback(void *context) {
    g_autofree struct callback *callback = context;
    struct pr_callback_sender *sender = callback->sender;
    bool is_delivered = callback->curl_result == CURLE_OK && callback->http_status / 100 == 2;
    pr_metrics_increment_counter(sender->metrics, "proctor_callbacks_total{outcome=\"%s\"}",
                                 is_delivered ? "delivered" : "failed");
    if (!is_delivered)
        pr_log_message(sender->metrics, "callback=%s status=%ld error=\"%s\"", callback->job_id,
                       callback->http_status, describe_failure(callback->curl_result));
    sender->pending_size -= callback->body->len;
    g_string_free(callback->body, true);
    g_free(callback->job_id);
    g_free(callback->url);
}

void pr_callback_sender_send_json(struct pr_callback_sender *sender, const char *job_id,
                                  const char *method, const char *url, GString *body) {
    struct callback *callback = g_new(struct callback, 1);
    *callback = (struct callback){.sender = sender,
                                  .job_id = g_strdup(job_id),
                                  .url = g_strdup(url),
                                  .method = method,
                                  .body = body,
                                  .curl_result = CURLE_AGAIN};
    if (!sender->threads && curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK)
        sender->threads = pr_thread_pool_new(sender->loop, THREAD_COUNT, &(struct pr_error){});
    bool has_capacity = sender->threads && sender->pending_size < MAX_PENDING_SIZE &&
                        pr_thread_pool_count_pending(sender->threads) < MAX_PENDING_COUNT;
    sender->pending_size += body->len;
    if (has_capacity)
        pr_thread_pool_submit_task(sender->threads, send_callback, finish_callback, callback);
    else
        finish_callback(callback);
}
