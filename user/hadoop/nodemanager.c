/* Requests run on one worker thread: Kerberos blocks on its KDC even inside curl's multi calls. */
#include "hadoop/nodemanager.h"

#include "error.h"
#include "hadoop/conf.h"
#include "hadoop/end_reason.h"
#include "libcurl.h"

#include <jansson.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { TIMEOUT_MS = 10000, MAX_BODY_BYTES = 256 << 10, MAX_WAITING = 1024 };

/* From Hadoop's ContainerExitStatus. */
enum {
    EXIT_PREEMPTED = -102,
    EXIT_EXCEEDED_VMEM = -103,
    EXIT_EXCEEDED_PMEM = -104,
    EXIT_BY_RESOURCEMANAGER = -106,
    EXIT_BY_CONTAINER_SCHEDULER = -108,
};

struct question {
    char *container_id, *application_id;
    bool ended;
    nodemanager_callback *callback;
    void *context;
    atomic_bool cancelled;
    struct nodemanager_answer answer;
    GError *error;
};

struct nodemanager_options nodemanager_options;

static char *base_url;
static GThreadPool *worker;
static CURL *connection;
static atomic_bool stopping;

gboolean nodemanager_set_url(G_GNUC_UNUSED const char *option, const char *url,
                             G_GNUC_UNUSED void *unused, GError **error)
{
    if (!g_regex_match_simple("\\A(none|https?://[^/?#@\\s]+/?)\\z", url, G_REGEX_RAW, 0))
        return fail(error, "--nodemanager takes a URL such as http://127.0.0.1:8042, or none");
    g_free(nodemanager_options.url);
    nodemanager_options.url = g_strndup(url, strlen(url) - g_str_has_suffix(url, "/"));
    return true;
}

static char *url_from_site_file(GError **error)
{
    g_autofree char *path =
        g_build_filename(g_getenv("HADOOP_CONF_DIR") ?: "/etc/hadoop/conf", "yarn-site.xml", NULL);
    g_autoptr(Conf) conf = conf_new();
    conf_set(conf, "yarn.nodemanager.hostname", "0.0.0.0", false);
    conf_set(conf, "yarn.nodemanager.webapp.address", "${yarn.nodemanager.hostname}:8042", false);
    conf_set(conf, "yarn.nodemanager.webapp.https.address", "0.0.0.0:8044", false);
    g_autofree char *policy = g_strdup("");
    if (!conf_load(conf, path, error) || !conf_text(conf, "yarn.http.policy", &policy, error))
        return NULL;

    bool tls = g_str_equal(g_strstrip(policy), "HTTPS_ONLY");
    const char *key =
        tls ? "yarn.nodemanager.webapp.https.address" : "yarn.nodemanager.webapp.address";
    g_autofree char *address = NULL;
    if (!conf_text(conf, key, &address, error))
        return NULL;
    const char *scheme = tls ? "https://" : "http://";
    if (!g_str_has_prefix(g_strstrip(address), "0.0.0.0:"))
        return g_strconcat(scheme, address, NULL);
    /* A certificate and a Kerberos principal both name the host. */
    bool by_name = tls || nodemanager_options.kerberos;
    return g_strconcat(scheme, by_name ? g_get_host_name() : "127.0.0.1", strchr(address, ':'),
                       NULL);
}

static size_t receive(char *bytes, G_GNUC_UNUSED size_t one, size_t count, void *body)
{
    g_string_append_len(body, bytes, count);
    return ((GString *)body)->len <= MAX_BODY_BYTES ? count : 0;
}

static int should_abort(G_GNUC_UNUSED void *unused, G_GNUC_UNUSED curl_off_t to_receive,
                        G_GNUC_UNUSED curl_off_t received, G_GNUC_UNUSED curl_off_t to_send,
                        G_GNUC_UNUSED curl_off_t sent)
{
    return stopping;
}

static CURL *new_connection(const struct nodemanager_options *options)
{
    CURL *curl = libcurl.init();
    static struct curl_slist accept = {.data = "Accept: application/json"};
    libcurl.setopt(curl, CURLOPT_HTTPHEADER, &accept);
    libcurl.setopt(curl, CURLOPT_PROXY, "");
    libcurl.setopt(curl, CURLOPT_NOSIGNAL, 1L);
    libcurl.setopt(curl, CURLOPT_TIMEOUT_MS, (long)TIMEOUT_MS);
    libcurl.setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    libcurl.setopt(curl, CURLOPT_XFERINFOFUNCTION, should_abort);
    libcurl.setopt(curl, CURLOPT_NOPROGRESS, 0L);
    /* Hadoop's cookie spares a Kerberos exchange on each request. */
    libcurl.setopt(curl, CURLOPT_COOKIEFILE, "");
    if (options->ca_file)
        libcurl.setopt(curl, CURLOPT_CAINFO, options->ca_file);
    libcurl.setopt(curl, CURLOPT_SSLCERT, options->certificate_file);
    libcurl.setopt(curl, CURLOPT_SSLKEY, options->key_file);
    if (options->kerberos) {
        libcurl.setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_NEGOTIATE);
        libcurl.setopt(curl, CURLOPT_USERPWD, ":");
    }
    return curl;
}

/* NULL with no error if the NodeManager does not know of it, or no longer does. */
static json_t *get(const char *path, GError **error)
{
    g_autofree char *url = g_strdup_printf("%s/%s", base_url, path);
    g_autoptr(GString) body = g_string_new(NULL);
    libcurl.setopt(connection, CURLOPT_URL, url);
    libcurl.setopt(connection, CURLOPT_WRITEDATA, body);
    CURLcode result = libcurl.perform(connection);
    long status = 0;
    libcurl.getinfo(connection, CURLINFO_RESPONSE_CODE, &status);

    json_t *document = NULL;
    if (result != CURLE_OK)
        fail(error, "%s", libcurl.strerror(result));
    else if (status != 200 && status != 404)
        fail(error, "HTTP status %ld", status);
    else if (status == 200 && !(document = json_loadb(body->str, body->len, 0, NULL)))
        fail(error, "its answer is not JSON");
    return document;
}

/* The setting changes only when the NodeManager restarts, so it is seldom asked for. */
static int64_t vmem_checked(void)
{
    static int64_t checked, next_time;
    if (g_get_monotonic_time() < next_time)
        return checked;
    json_auto_t *document = get("ws/v1/node/info", NULL);
    int flag;
    if (json_unpack(document, "{s:{s:b}}", "nodeInfo", "vmemCheckEnabled", &flag) != 0)
        return UNKNOWN;
    next_time = g_get_monotonic_time() + G_TIME_SPAN_MINUTE;
    return checked = flag;
}

static bool application_runs(const char *id)
{
    g_autofree char *path = g_strconcat("ws/v1/node/apps/", id, NULL);
    json_auto_t *document = get(path, NULL);
    const char *state = "";
    json_unpack(document, "{s:{s:s}}", "app", "state", &state);
    return g_str_equal(state, "RUNNING");
}

static const char *reason_of_status(int exit_status, const struct question *question)
{
    switch (exit_status) {
    case EXIT_EXCEEDED_PMEM:
        return END_PHYSICAL_LIMIT;
    case EXIT_EXCEEDED_VMEM:
        return END_VIRTUAL_LIMIT;
    case EXIT_PREEMPTED:
    case EXIT_BY_CONTAINER_SCHEDULER:
        return END_PREEMPTED;
    case EXIT_BY_RESOURCEMANAGER:
        /* A node is never told why. The other usual cause is the application's end. */
        return application_runs(question->application_id) ? END_PREEMPTED : NULL;
    default:
        return NULL;
    }
}

/* The REST service can forget a container within a heartbeat of its end. Its metrics stay for 10 s,
 * though Hadoop may serve them from a cache that is as old. */
static void fetch_late_reason(struct question *question)
{
    g_autofree char *path =
        g_strconcat("jmx?qry=Hadoop:*,name=ContainerResource_", question->container_id, NULL);
    json_auto_t *document = get(path, NULL);
    int exit_status;
    if (json_unpack(document, "{s:[{s:i}]}", "beans", "ExitCode", &exit_status) == 0)
        question->answer.end_reason = reason_of_status(exit_status, question);
}

static void fetch_answer(struct question *question)
{
    g_autofree char *path = g_strconcat("ws/v1/node/containers/", question->container_id, NULL);
    json_auto_t *document = get(path, &question->error);
    if (!document) {
        if (question->ended && !question->error)
            fetch_late_reason(question);
        return;
    }
    const char *user;
    int memory_mb, vcores, exit_status;
    if (json_unpack(document, "{s:{s:s,s:i,s:i,s:i}}", "container", "user", &user,
                    "totalMemoryNeededMB", &memory_mb, "totalVCoresNeeded", &vcores, "exitCode",
                    &exit_status) != 0 ||
        memory_mb <= 0) {
        fail(&question->error, "its answer does not describe a container");
        return;
    }
    question->answer = (struct nodemanager_answer){
        g_strdup(user), memory_mb, vcores, vmem_checked(), reason_of_status(exit_status, question)};
}

static gboolean deliver(void *pointer)
{
    struct question *question = pointer;
    static bool failing;
    if (question->error && !failing)
        say("cannot ask the NodeManager at %s: %s. Grants and limit kills are unknown until it "
            "answers; see the --nodemanager options.",
            base_url, question->error->message);
    if (question->error || question->answer.user)
        failing = question->error;

    if (!question->cancelled)
        question->callback(&question->answer, question->context);
    g_clear_error(&question->error);
    g_free(question->answer.user);
    g_free(question->container_id);
    g_free(question->application_id);
    g_free(question);
    return G_SOURCE_REMOVE;
}

static void work(void *pointer, G_GNUC_UNUSED void *unused)
{
    struct question *question = pointer;
    if (!question->cancelled && !stopping)
        fetch_answer(question);
    g_idle_add_full(G_PRIORITY_DEFAULT, deliver, question, NULL);
}

/* The TLS library must not be torn down under a request. */
static void stop_worker(void)
{
    stopping = true;
    g_thread_pool_free(worker, FALSE, TRUE);
    libcurl.cleanup(connection);
}

static bool is_wanted(void)
{
    return g_strcmp0(nodemanager_options.url, "none") != 0;
}

bool nodemanager_prepare(GError **error)
{
    return !is_wanted() || libcurl_load(error);
}

static void start_worker(struct nodemanager_options *options)
{
    if (options->keytab) {
        options->kerberos = true;
        g_setenv("KRB5_CLIENT_KTNAME", options->keytab, TRUE);
        g_setenv("KRB5CCNAME", "MEMORY:taskmeter", TRUE);
    }
    g_autoptr(GError) error = NULL;
    base_url = options->url ? g_strdup(options->url) : url_from_site_file(&error);
    if (base_url && libcurl_load(&error)) {
        connection = new_connection(options);
        worker = g_thread_pool_new(work, NULL, 1, TRUE, &error);
    }
    if (error)
        say("no NodeManager to ask for grants and limit kills (%s). Give its URL with "
            "--nodemanager.",
            error->message);
    else
        atexit(stop_worker);
}

struct question *nodemanager_ask(const struct record *record, bool ended,
                                 nodemanager_callback *callback, void *context)
{
    static bool started;
    if (!started && is_wanted())
        start_worker(&nodemanager_options);
    started = true;
    if (!worker || g_thread_pool_unprocessed(worker) >= MAX_WAITING)
        return NULL;

    struct question *question = g_new0(struct question, 1);
    question->container_id = g_strdup(record->container_id);
    question->application_id = g_strdup(record->application_id);
    question->ended = ended;
    question->callback = callback;
    question->context = context;
    g_thread_pool_push(worker, question, NULL);
    return question;
}

void nodemanager_cancel(struct question *question)
{
    question->cancelled = true;
}
