#include "hadoop/container.h"

#include "error.h"
#include "hadoop/cgroup.h"
#include "hadoop/end_reason.h"
#include "hadoop/job_facts.h"
#include "hadoop/nodemanager.h"
#include "jvm/watch.h"

#include <glib-unix.h>
#include <sys/inotify.h>
#include <sys/syscall.h>

enum { GRACE_MS = 3000, RETRY_MS = 1000, MAX_JOB_READS = 3 };

const GOptionEntry container_options[] = {
    {"nodemanager", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, nodemanager_set_url,
     "This node's NodeManager, or none (default: from yarn-site.xml)", "URL"},
    {"nodemanager-user", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &place_accounts,
     "The account that it runs as (default: yarn or hadoop)", "NAME"},
    {"nodemanager-ca", 0, 0, G_OPTION_ARG_FILENAME, &nodemanager_options.ca_file,
     "Trust these PEM certificates for it", "FILE"},
    {"nodemanager-cert", 0, 0, G_OPTION_ARG_FILENAME, &nodemanager_options.certificate_file,
     "Show it this PEM client certificate", "FILE"},
    {"nodemanager-key", 0, 0, G_OPTION_ARG_FILENAME, &nodemanager_options.key_file,
     "The key of that certificate", "FILE"},
    {"nodemanager-kerberos", 0, 0, G_OPTION_ARG_NONE, &nodemanager_options.kerberos,
     "Log in to it with the agent's Kerberos tickets", NULL},
    {"nodemanager-keytab", 0, 0, G_OPTION_ARG_FILENAME, &nodemanager_options.keytab,
     "Log in to it with this Kerberos keytab", "FILE"},
    {0},
};

struct container {
    struct record *record;
    struct place place;
    int syslog;
    struct watch *log_watch;
    void (*log_opened)(void *context);
    void *log_context;

    bool has_job;
    unsigned job_reads, retry_timer;
    struct rule rule;

    struct question *question;
    bool answered, root_ended, finished;
    int root; /* a pidfd */
    unsigned root_watch;
    const char *yarn_reason;
    enum log_outcome outcome;
    unsigned grace_timer;
    void (*done)(void *context);
    void *done_context;
};

struct container *container_new(struct record *record)
{
    struct container *container = g_new0(struct container, 1);
    container->record = record;
    container->syslog = container->root = -1;
    return container;
}

void container_free(struct container *container)
{
    if (!container)
        return;
    g_clear_pointer(&container->question, nodemanager_cancel);
    g_clear_handle_id(&container->retry_timer, g_source_remove);
    g_clear_handle_id(&container->grace_timer, g_source_remove);
    g_clear_handle_id(&container->root_watch, g_source_remove);
    if (container->root >= 0)
        close(container->root);
    watch_free(container->log_watch);
    if (container->syslog >= 0)
        close(container->syslog);
    place_clear(&container->place);
    g_free(container);
}

int container_log_fd(struct container *container)
{
    if (container->syslog < 0)
        container->syslog = place_open_log(&container->place, "syslog");
    return container->syslog;
}

static void look_for_log(G_GNUC_UNUSED const char *name, void *context)
{
    struct container *container = context;
    if (!container->log_opened)
        return;
    if (!container->log_watch) {
        g_auto(Descriptor) folder = place_open_log_folder(&container->place);
        if (folder >= 0)
            container->log_watch = watch_new(folder, IN_CREATE, look_for_log, container);
    }
    if (container_log_fd(container) < 0)
        return;
    void (*opened)(void *context) = container->log_opened;
    container->log_opened = NULL;
    g_clear_pointer(&container->log_watch, watch_free);
    opened(container->log_context);
}

void container_on_log(struct container *container, void (*opened)(void *context), void *context)
{
    container->log_opened = opened;
    container->log_context = context;
    look_for_log(NULL, container);
}

static gboolean end_grace(void *pointer)
{
    struct container *container = pointer;
    g_clear_pointer(&container->question, nodemanager_cancel);
    container->grace_timer = 0;
    container->done(container->done_context);
    return G_SOURCE_REMOVE;
}

static void set_end_reason(struct container *container)
{
    struct record *record = container->record;
    record_set_text(&record->end_reason,
                    end_reason_of(record, container->outcome, container->yarn_reason));
}

static void set_grant(struct record *record, int64_t megabytes, const char *source)
{
    record->granted_mb = megabytes;
    record_set_text(&record->granted_source, source);
}

static void take_answer(const struct nodemanager_answer *answer, void *context)
{
    struct container *container = context;
    struct record *record = container->record;
    container->question = NULL;
    /* Another user's container is not this one, whatever id it goes by. */
    if (g_strcmp0(answer->user, record->user) == 0) {
        container->answered = true;
        set_grant(record, answer->memory_mb, "nodemanager");
        record->vmem_checked = answer->vmem_checked;
        if (!known(record->vcores))
            record->vcores = answer->vcores;
    }
    if (container->answered)
        container->yarn_reason = answer->end_reason;
    if (container->finished)
        set_end_reason(container);
    if (container->grace_timer) {
        g_source_remove(container->grace_timer);
        end_grace(container);
    }
}

static void ask_nodemanager(struct container *container)
{
    if (!container->question && container->place.user_believed)
        container->question =
            nodemanager_ask(container->record, container->root_ended, take_answer, container);
}

static void ask_why_it_ended(struct container *container)
{
    if (container->root_ended)
        return;
    container->root_ended = true;
    /* An answer already on its way may be from before the kill. */
    g_clear_pointer(&container->question, nodemanager_cancel);
    ask_nodemanager(container);
}

static gboolean on_root_end(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition,
                            void *context)
{
    struct container *container = context;
    container->root_watch = 0;
    ask_why_it_ended(container);
    return G_SOURCE_REMOVE;
}

/* To the NodeManager a container is over when its root is, and a killed JVM can outlast the
 * NodeManager's memory of why it was killed. */
static void watch_root(struct container *container)
{
    if (container->root >= 0 || !container->question)
        return;
    container->root = syscall(SYS_pidfd_open, (pid_t)container->record->root_pid, 0);
    if (container->root >= 0)
        container->root_watch = g_unix_fd_add(container->root, G_IO_IN, on_root_end, container);
}

static gboolean retry_job(void *pointer);

/* A task deletes its job.xml and writes it anew as it starts, so one failure means little. */
static void read_job(struct container *container)
{
    struct record *record = container->record;
    g_clear_handle_id(&container->retry_timer, g_source_remove);
    if (!job_facts_exist(record) || container->has_job || container->job_reads >= MAX_JOB_READS)
        return;
    g_autoptr(GError) error = NULL;
    container->has_job = job_facts_fill(&container->place, record, &container->rule, &error);
    if (container->has_job)
        return;
    if (++container->job_reads < MAX_JOB_READS && !container->finished)
        container->retry_timer = g_timeout_add(RETRY_MS, retry_job, container);
    else if (container->place.user_believed)
        say("%s has no job settings: %s", record->id, error->message);
}

static gboolean retry_job(void *pointer)
{
    struct container *container = pointer;
    container->retry_timer = 0;
    read_job(container);
    return G_SOURCE_REMOVE;
}

void container_observe(struct container *container, const struct launch *launch)
{
    struct record *record = container->record;
    if (!record->container_id)
        return;
    place_locate(&container->place, launch, record);
    if (container->place.user_believed)
        record_set_text(&record->user, container->place.claimed_user);
    if (!container->answered)
        ask_nodemanager(container);
    watch_root(container);
    if (!known(record->granted_mb)) {
        int64_t limit = cgroup_limit_mb(launch->process.pid, record->container_id);
        if (known(limit))
            set_grant(record, limit, "cgroup");
    }
    look_for_log(NULL, container);
    read_job(container);
}

static bool output_shows_full_heap(const struct container *container, const char *name)
{
    g_auto(Descriptor) output = place_open_log(&container->place, name);
    return task_log_shows_full_heap(output);
}

static enum log_outcome read_outcome(struct container *container)
{
    const struct record *record = container->record;
    /* A master's log quotes its tasks' errors, so it counts only if the master failed too. */
    if (!record->attempt_id && record->exit_code == 0)
        return LOG_SILENT;
    enum log_outcome outcome = task_log_outcome(container_log_fd(container));
    if (outcome == LOG_DONE)
        return record->attempt_id ? LOG_DONE : LOG_SILENT;
    if (output_shows_full_heap(container, "stdout") || output_shows_full_heap(container, "stderr"))
        return LOG_HEAP_EXHAUSTED;
    return outcome;
}

void container_finish(struct container *container)
{
    struct record *record = container->record;
    container->finished = true;
    read_job(container);
    if (g_strcmp0(record->kind, "map") == 0) {
        record->input_bytes = task_log_input_bytes(container_log_fd(container));
        if (container->rule.unit_mb > 0)
            record->rule_mb = rule_mb(&container->rule, record->input_bytes);
    }
    if (container->place.log_folder)
        container->outcome = read_outcome(container);
    set_end_reason(container);
}

bool container_await(struct container *container, void (*done)(void *context), void *context)
{
    g_clear_handle_id(&container->root_watch, g_source_remove);
    if (container->answered && g_strcmp0(container->record->end_reason, END_FINISHED) == 0)
        g_clear_pointer(&container->question, nodemanager_cancel);
    else
        ask_why_it_ended(container);
    if (!container->question)
        return false;
    container->done = done;
    container->done_context = context;
    container->grace_timer = g_timeout_add(GRACE_MS, end_grace, container);
    return true;
}
