#include "hadoop/container.h"

#include "error.h"
#include "hadoop/cgroup.h"
#include "hadoop/end_reason.h"
#include "hadoop/job_facts.h"
#include "hadoop/nodemanager.h"
#include "jvm/watch.h"

#include <sys/inotify.h>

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
    struct watch *set_up_watch;
    log_callback *log_opened;
    void *log_context;

    bool has_job;
    unsigned job_reads, retry_timer;
    struct rule rule;

    struct question *question;
    bool answered, root_ended, finished;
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
    container->syslog = -1;
    return container;
}

void container_free(struct container *container)
{
    if (!container)
        return;
    g_clear_pointer(&container->question, nodemanager_cancel);
    g_clear_handle_id(&container->retry_timer, g_source_remove);
    g_clear_handle_id(&container->grace_timer, g_source_remove);
    watch_free(container->set_up_watch);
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

static void hand_log_over(struct container *container, bool is_new)
{
    if (container_log_fd(container) < 0)
        return;
    g_clear_pointer(&container->set_up_watch, watch_free);
    container->log_opened(container->log_context, is_new);
}

static void on_deletion(const char *name, void *container)
{
    if (!name || g_str_equal(name, "job.xml"))
        hand_log_over(container, true);
}

/* YarnChild replaces its job.xml as the last step of setting up. Waiting for that, and not for the
 * log itself, saves a wake-up for each line before. */
void container_on_log(struct container *container, log_callback *opened, void *context)
{
    container->log_opened = opened;
    container->log_context = context;
    if (!container->set_up_watch) {
        g_auto(Descriptor) folder = place_open_work_folder(&container->place);
        if (folder >= 0)
            container->set_up_watch = watch_new(folder, IN_DELETE, on_deletion, container);
    }
    hand_log_over(container, false);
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

void container_note_root_end(struct container *container)
{
    if (container->root_ended)
        return;
    container->root_ended = true;
    /* An answer already on its way may be from before the kill. */
    g_clear_pointer(&container->question, nodemanager_cancel);
    ask_nodemanager(container);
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
    if (!known(record->granted_mb)) {
        int64_t limit = cgroup_limit_mb(launch->process.pid, record->container_id);
        if (known(limit))
            set_grant(record, limit, "cgroup");
    }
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
    if (container->answered && g_strcmp0(container->record->end_reason, END_FINISHED) == 0)
        g_clear_pointer(&container->question, nodemanager_cancel);
    else
        container_note_root_end(container);
    if (!container->question)
        return false;
    container->done = done;
    container->done_context = context;
    container->grace_timer = g_timeout_add(GRACE_MS, end_grace, container);
    return true;
}
