#include "agent/agent.h"

#include "agent/keeper.h"
#include "agent/server.h"
#include "error.h"
#include "hadoop/nodemanager.h"
#include "probe/pins.h"

#include <glib-unix.h>
#include <malloc.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>

struct agent {
    struct keeper *keeper;
    struct tracker *tracker;
    struct server *server;
};

static void on_end(struct task *task, void *context)
{
    struct agent *agent = context;
    if (agent->server)
        server_count_ended(agent->server, task);
    keeper_add(agent->keeper, task);
}

static bool start(struct agent *agent, const struct agent_options *options, const struct pins *pins,
                  GError **error)
{
    /* Each live task holds a few files open. */
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    signal(SIGPIPE, SIG_IGN);
    /* The storing threads come and go, and should leave no heaps of their own. */
    mallopt(M_ARENA_MAX, 1);

    agent->keeper = keeper_new(options->store_path, &options->bounds, error);
    if (!agent->keeper)
        return false;
    struct probe_options probe = options->probe;
    probe.pin_folder = pins->folder;
    agent->tracker = tracker_new(&probe, on_end, agent, error);
    return agent->tracker != NULL;
}

static bool store_all(struct agent *agent, GError **error)
{
    return tracker_cut_short(agent->tracker, error) && keeper_flush(agent->keeper, error);
}

static void clear_agent(struct agent *agent)
{
    g_clear_pointer(&agent->server, server_stop);
    g_clear_pointer(&agent->keeper, keeper_free);
    g_clear_pointer(&agent->tracker, tracker_free);
}

typedef struct agent Agent;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Agent, clear_agent)

static gboolean on_stop_signal(gpointer stopping)
{
    *(bool *)stopping = true;
    return G_SOURCE_CONTINUE;
}

bool agent_run(const struct agent_options *options, GError **error)
{
    static bool stopping;
    static const int stop_signals[] = {SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++)
        g_unix_signal_add_full(G_PRIORITY_HIGH, stop_signals[i], on_stop_signal, &stopping, NULL);

    g_auto(Pins) pins = {0};
    if (!probe_check_privileges(error) || !nodemanager_prepare(error) ||
        !pins_claim(&pins, options->store_path, error))
        return false;
    bool resumes = pins_exist(&pins);
    g_auto(Agent) agent = {0};
    if (!start(&agent, options, &pins, error) ||
        !(agent.server =
              server_start(options->address, agent.tracker, keeper_health(agent.keeper), error)) ||
        !tracker_adopt(agent.tracker, 0, error)) {
        /* A failed start leaves the node as it was. */
        if (!resumes)
            pins_remove(&pins, NULL);
        return false;
    }
    malloc_trim(0);
    say("ready%s: storing in %s, serving http://%s/metrics", resumes ? " (resumed)" : "",
        options->store_path, server_address(agent.server));
    sd_notify(0, "READY=1");
    while (!stopping)
        g_main_context_iteration(NULL, TRUE);

    sd_notify(0, "STOPPING=1");
    g_clear_pointer(&agent.server, server_stop);
    g_autoptr(GError) cause = NULL;
    if (!store_all(&agent, &cause))
        return fail(error,
                    "%s The programs stay attached and keep them: mend the store and start "
                    "the agent again, or drop them with `taskmeter agent --detach`.",
                    cause->message);
    return pins_remove(&pins, error);
}

bool agent_detach(const struct agent_options *options, GError **error)
{
    g_auto(Pins) pins = {0};
    if (!probe_check_privileges(error) || !pins_claim(&pins, options->store_path, error))
        return false;
    g_auto(Agent) agent = {0};
    g_autoptr(GError) cause = NULL;
    if (!pins_exist(&pins))
        say("nothing is attached for %s.", options->store_path);
    else if (!start(&agent, options, &pins, &cause) || !tracker_adopt(agent.tracker, 0, &cause) ||
             !store_all(&agent, &cause))
        say("dropping what the programs hold, since: %s", cause->message);
    return pins_remove(&pins, error);
}
