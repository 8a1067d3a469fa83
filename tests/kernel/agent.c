#include "agent.h"

#include "truth.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>

static struct agent *common;

static struct agent *agent_allocate(const char *options)
{
    struct agent *agent = g_new0(struct agent, 1);
    agent->store = g_strdup(scratch_path("records.db"));
    agent->options = g_strdup(options);
    agent->variable = g_strdup_printf("KERNEL_TEST_%08X", g_random_int());
    return agent;
}

static void agent_free(void *thing)
{
    struct agent *agent = thing;
    if (agent->pid)
        kill(agent->pid, SIGCONT);
    if (agent->log && (!agent->pid || agent_stop(agent, SIGTERM)))
        agent_detach(agent);
    g_free(agent->store);
    g_free(agent->options);
    g_free(agent->variable);
    g_free(agent->log);
    g_free(agent);
}

struct agent *agent_new(const char *options)
{
    common_agent_stop();
    return at_end(agent_allocate(options), agent_free);
}

void agent_launch(struct agent *agent)
{
    g_free(agent->log);
    agent->log = g_strdup(scratch_path("agent.log"));
    agent->pid = launch_for_all_tests((struct launch){
        .arguments = words(
            TASKMETER " agent --store %s --listen 127.0.0.1:0 --nodemanager none --track-env %s %s",
            agent->store, agent->variable, agent->options),
        .output = agent->log,
        .namespaces = agent->namespaces,
    });
}

static bool is_ready(struct agent *agent)
{
    bool ended = has_ended(agent->pid);
    const char *log = read_file(agent->log), *ready = strstr(log, "ready");
    expect(!ended, "the agent ended: %s", log);
    return ready && strstr(ready, "/metrics") &&
           sscanf(strstr(ready, "http://"), "http://%63[^/]", agent->address) == 1;
}

struct agent *agent_await_ready(struct agent *agent)
{
    WAIT_FOR(is_ready(agent), "the agent's ready line");
    return agent;
}

struct agent *agent_start(struct agent *agent)
{
    agent_launch(agent);
    return agent_await_ready(agent);
}

static void launch_beside(void *pid)
{
    int namespace = open(text("/proc/%d/ns/pid", GPOINTER_TO_INT(pid)), O_RDONLY | O_CLOEXEC);
    assert_int_equal(setns(namespace, CLONE_NEWPID), 0);
    close(namespace);
}

struct agent *agent_start_apart(struct agent *agent)
{
    agent->namespaces = CLONE_NEWPID;
    launch_beside(GINT_TO_POINTER(agent_start(agent)->pid));
    at_end(GINT_TO_POINTER(getpid()), launch_beside);
    return agent;
}

int agent_stop(struct agent *agent, int signal)
{
    pid_t pid = agent->pid;
    agent->pid = 0;
    kill(pid, signal);
    return reap(pid).status;
}

int agent_detach(struct agent *agent)
{
    char *output, **command = words(TASKMETER " agent --store %s --detach", agent->store);
    return run_to_end((struct launch){.arguments = command}, &output);
}

struct agent *common_agent(void)
{
    if (!common)
        agent_launch(common = agent_allocate(""));
    return agent_await_ready(common);
}

void common_agent_stop(void)
{
    g_clear_pointer(&common, agent_free);
}

char *agent_marker(const struct agent *agent, const char *id)
{
    return text("%s=%s", agent->variable, id);
}

static json_t *stored_records(const struct agent *agent, const char *prefix)
{
    char *output, **command = words(TASKMETER " report --format json --store %s", agent->store);
    expect(!run_to_end((struct launch){.arguments = command}, &output), "report: %s", output);
    json_t *records = at_end(json_array(), (GDestroyNotify)json_decref);
    for (char *line; (line = strsep(&output, "\n"));) {
        json_t *record = *line == '{' && strstr(line, prefix) ? record_parse(line) : NULL;
        if (record && g_str_has_prefix(record_text(record, "id"), prefix))
            json_array_append(records, record);
    }
    return records;
}

json_t *agent_records(const struct agent *agent, const char *prefix, size_t count)
{
    json_t *records;
    WAIT_FOR(json_array_size(records = stored_records(agent, prefix)) >= count,
             "%zu records of %s: there are %zu. The agent said: %s", count, prefix,
             json_array_size(records), read_file(agent->log));
    return records;
}

json_t *agent_record(const struct agent *agent, const char *id)
{
    json_t *records = agent_records(agent, id, 1);
    expect(json_array_size(records) == 1, "%s has %zu records", id, json_array_size(records));
    return json_array_get(records, 0);
}

double agent_metric(const struct agent *agent, const char *series)
{
    char *path = scratch_path("metrics");
    FILE *file = fopen(path, "we");
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, text("http://%s/metrics", agent->address));
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, 60L);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, file);
    CURLcode result = curl_easy_perform(curl);
    curl_easy_cleanup(curl);
    fclose(file);
    expect(result == CURLE_OK, "/metrics: %s", curl_easy_strerror(result));

    double sum = 0;
    bool found = false;
    for (char *page = read_file(path), *line; (line = strsep(&page, "\n"));)
        if (g_str_has_prefix(line, series)) {
            sum += g_ascii_strtod(strrchr(line, ' '), NULL);
            found = true;
        }
    expect(found, "/metrics has no %s", series);
    return sum;
}

GArray *held_objects(pid_t pid, const char *kind)
{
    GArray *ids =
        at_end(g_array_new(false, false, sizeof(uint32_t)), (GDestroyNotify)g_array_unref);
    for (char **name = list_folder(text("/proc/%d/fdinfo", pid)); *name; name++) {
        const char *about = read_file(text("/proc/%d/fdinfo/%s", pid, *name));
        uint32_t id = number_after(about, text("\n%s_id:", kind));
        bool known = !id;
        for (guint i = 0; i < ids->len; i++)
            known |= g_array_index(ids, uint32_t, i) == id;
        if (!known)
            g_array_append_val(ids, id);
    }
    expect(ids->len, "process %d holds no BPF %s", pid, kind);
    return ids;
}
