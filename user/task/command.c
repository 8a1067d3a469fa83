#include "task/command.h"

#include "error.h"
#include "probe/trees.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <grp.h>
#include <pwd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

struct measurement {
    const struct command_run *run;
    struct tracker *tracker;
    struct task *task;
    pid_t pid;
    bool exited;      /* the command itself; it is not reaped before the end */
    bool interrupted; /* after that, while its descendants were awaited */
};

/* What the command must inherit unchanged. */
struct inherited {
    sigset_t mask;
    struct sigaction child_action;
    struct sigaction setxid_action; /* in the kernel's own, smaller layout */
};

/* glibc takes this signal over when it starts a thread, and its sigaction() refuses the number. */
static void swap_setxid_action(const struct sigaction *next, struct sigaction *last)
{
    syscall(SYS_rt_sigaction, __SIGRTMIN + 1, next, last, _NSIG / 8);
}

/* Sent by the child if it cannot become the command. */
struct start_failure {
    int status, cause;
};

static const struct passwd *find_user(const char *name, GError **error)
{
    guint64 uid;
    const struct passwd *user = getpwnam(name);
    if (!user && g_ascii_string_to_unsigned(name, 10, 0, G_MAXUINT32, &uid, NULL))
        user = getpwuid(uid);
    if (!user)
        fail(error, "there is no user '%s'. Give a name or a uid that `getent passwd` knows.",
             name);
    return user;
}

static bool become(const struct passwd *user)
{
    return initgroups(user->pw_name, user->pw_gid) == 0 && setgid(user->pw_gid) == 0 &&
           setuid(user->pw_uid) == 0 && g_setenv("HOME", user->pw_dir, TRUE) &&
           g_setenv("USER", user->pw_name, TRUE) && g_setenv("LOGNAME", user->pw_name, TRUE);
}

static G_NORETURN void run_child(char **argv, const struct passwd *user,
                                 const struct inherited *inherited, int channel)
{
    char go;
    if (read(channel, &go, 1) != 1)
        _exit(COMMAND_NOT_STARTED);
    sigaction(SIGCHLD, &inherited->child_action, NULL);
    swap_setxid_action(&inherited->setxid_action, NULL);
    sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
    struct start_failure failure = {COMMAND_NOT_STARTED, 0};
    if (!user || become(user)) {
        execvp(argv[0], argv);
        failure.status = errno == ENOENT ? COMMAND_NOT_FOUND : COMMAND_NOT_EXECUTABLE;
    }
    failure.cause = errno;
    send(channel, &failure, sizeof failure, MSG_NOSIGNAL);
    _exit(failure.status);
}

/* Lets the waiting child go once the kernel knows it. Returns 0 if it became the command. */
static int release_child(struct measurement *measurement, int channel, GError **error)
{
    int pidfd = (int)syscall(SYS_pidfd_open, measurement->pid, 0);
    bool marked = probe_open_at_exec(tracker_probe(measurement->tracker), pidfd, error);
    close(pidfd);
    if (!marked)
        return COMMAND_NOT_STARTED;
    struct start_failure failure;
    send(channel, "", 1, MSG_NOSIGNAL);
    if (TEMP_FAILURE_RETRY(read(channel, &failure, sizeof failure)) != sizeof failure)
        return 0;
    if (failure.status == COMMAND_NOT_STARTED)
        fail(error, "cannot become user '%s': %s. Run it as root.", measurement->run->user,
             g_strerror(failure.cause));
    else
        fail(error, "cannot run '%s': %s. Check its name, its permissions and PATH.",
             measurement->run->argv[0], g_strerror(failure.cause));
    return failure.status;
}

static int start(struct measurement *measurement, const struct passwd *user,
                 const struct inherited *inherited, GError **error)
{
    int channel[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0 ||
        (measurement->pid = fork()) < 0) {
        fail(error, "cannot start a process: %s. Check the limits on processes and open files.",
             g_strerror(errno));
        return COMMAND_NOT_STARTED;
    }
    if (measurement->pid == 0) {
        close(channel[0]);
        run_child(measurement->run->argv, user, inherited, channel[1]);
    }
    close(channel[1]);
    int status = release_child(measurement, channel[0], error);
    close(channel[0]);
    if (status != 0)
        waitpid(measurement->pid, NULL, 0);
    return status;
}

static gboolean on_signal(int fd, G_GNUC_UNUSED GIOCondition condition, gpointer context)
{
    struct measurement *measurement = context;
    struct signalfd_siginfo received;
    if (read(fd, &received, sizeof received) != sizeof received)
        return G_SOURCE_CONTINUE;
    siginfo_t child = {0};
    if (received.ssi_signo == SIGCHLD) {
        waitid(P_PID, measurement->pid, &child, WEXITED | WNOHANG | WNOWAIT);
        measurement->exited = child.si_pid != 0;
    } else if (measurement->exited) {
        measurement->interrupted = true;
    } else if (received.ssi_code != SI_KERNEL || received.ssi_signo == SIGHUP) {
        /* A terminal sends Ctrl-C to the command as well. */
        kill(measurement->pid, (int)received.ssi_signo);
    }
    return G_SOURCE_CONTINUE;
}

static void note_task(struct task *task, void *context)
{
    ((struct measurement *)context)->task = task;
}

static gboolean sample(gpointer context)
{
    const struct measurement *measurement = context;
    if (measurement->task && measurement->run->on_sample)
        measurement->run->on_sample(measurement->task, measurement->exited,
                                    measurement->run->context);
    return G_SOURCE_CONTINUE;
}

static void await_command(struct measurement *measurement)
{
    while (!measurement->task && !measurement->exited) {
        g_main_context_iteration(NULL, TRUE);
        tracker_each(measurement->tracker, note_task, measurement);
    }
    if (!measurement->exited)
        sample(measurement);
    unsigned interval = measurement->run->interval_ms;
    guint timer = interval ? g_timeout_add(interval, sample, measurement) : 0;
    while (!measurement->exited)
        g_main_context_iteration(NULL, TRUE);
    g_clear_handle_id(&timer, g_source_remove);
    tracker_catch_up(measurement->tracker);
    tracker_each(measurement->tracker, note_task, measurement);
    sample(measurement);
}

static bool await_tree(struct measurement *measurement, GError **error)
{
    struct task *task = measurement->task;
    if (!task)
        return fail(error, "the command ran, but the kernel had no memory to track it. Free some, "
                           "and run it again.");
    /* Members that have exited may still be freeing memory, and that CPU is the tree's. */
    struct tree tree;
    bool awaited =
        measurement->run->wait_tree ||
        (probe_get_tree(tracker_probe(measurement->tracker), task->tree, &tree) && !tree.running);
    while (awaited && !task->ended && !measurement->interrupted)
        g_main_context_iteration(NULL, TRUE);
    return task->ended || tracker_cut_short(measurement->tracker, error);
}

static struct record *final_record(const struct measurement *measurement)
{
    struct record *record = record_copy(measurement->task->record);
    if (!record->container_id) {
        g_autofree char *name = g_path_get_basename(measurement->run->argv[0]);
        record_set_text(&record->id, name);
    }
    const struct passwd *user = getpwuid(record->uid);
    record_set_text(&record->user, user ? user->pw_name : NULL);
    return record;
}

static int follow(struct measurement *measurement, const sigset_t *signals, struct record **record,
                  GError **error)
{
    int signal_fd = signalfd(-1, signals, SFD_CLOEXEC | SFD_NONBLOCK);
    guint watch = g_unix_fd_add(signal_fd, G_IO_IN, on_signal, measurement);
    await_command(measurement);
    if (await_tree(measurement, error))
        *record = final_record(measurement);
    g_source_remove(watch);
    close(signal_fd);
    int status;
    waitpid(measurement->pid, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int command_measure(const struct command_run *run, bool verbose, struct record **record,
                    GError **error)
{
    const struct passwd *user = run->user ? find_user(run->user, error) : NULL;
    if (run->user && !user)
        return COMMAND_NOT_STARTED;
    struct inherited inherited;
    swap_setxid_action(NULL, &inherited.setxid_action);
    struct measurement measurement = {.run = run};
    struct probe_options options = {.verbose = verbose,
                                    .one_command = true,
                                    .rarely_queried = !run->on_sample,
                                    .max_processes = run->max_processes,
                                    .ring_bytes = 1 << 16};
    g_autoptr(Tracker) tracker = tracker_new(&options, note_task, &measurement, error);
    if (!tracker)
        return COMMAND_NOT_STARTED;
    measurement.tracker = tracker;

    static const int handled[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(handled); i++)
        sigaddset(&signals, handled[i]);
    sigprocmask(SIG_BLOCK, &signals, &inherited.mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.child_action);
    int failure = start(&measurement, user, &inherited, error);
    /* The signals stay blocked, so that a late one cannot cost the record. */
    return failure ?: follow(&measurement, &signals, record, error);
}
