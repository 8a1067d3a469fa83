/* The reference node: containers launched as YARN launches them, among idle processes.
 * Prints the containers' root pids on one line when all is up, and ends with its standard input. */
#include <err.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { READY_FD = 9, READY_TIMEOUT_MS = 120000, STACK_BYTES = 64 << 10 };
static const int64_t SECOND_NS = 1000000000;

static int containers = 40, threads = 31, idle = 800, switches = 7500;
static char *variable;

static void wait_for_end_of_input(void)
{
    char byte;
    while (read(STDIN_FILENO, &byte, 1) > 0)
        ;
}

static int64_t period_ns;

static void *wake_regularly(void *unused G_GNUC_UNUSED)
{
    /* A random phase spreads the node's wake-ups evenly over time. */
    int64_t due = g_get_monotonic_time() * 1000 + (int64_t)(g_random_double() * period_ns);
    for (;; due += period_ns) {
        struct timespec time = {due / SECOND_NS, due % SECOND_NS};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
    }
    return NULL;
}

/* This program under the name `java`: a container's many-threaded process. */
static int be_worker(char **argv)
{
    period_ns = g_ascii_strtoll(argv[2], NULL, 10);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    for (int64_t left = g_ascii_strtoll(argv[1], NULL, 10) - 1; left > 0; left--) {
        pthread_t thread;
        if (pthread_create(&thread, &attributes, wake_regularly, NULL) != 0)
            errx(1, "cannot start a thread");
    }
    if (write(READY_FD, "", 1) != 1)
        err(1, "cannot report to the node");
    wait_for_end_of_input();
    return 0;
}

static void write_file(const char *folder, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GError) error = NULL;
    g_mkdir_with_parents(folder, 0755);
    if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0755, &error))
        errx(1, "%s", error->message);
}

/* `worker` is the start of the command line. */
static void become_container(const char *folder, const char *job, int number, const char *worker)
{
    g_autofree char *id = g_strdup_printf("container_%s_01_%06d", job, number + 2);
    g_autofree char *work =
        g_strdup_printf("%s/usercache/bench/appcache/application_%s/%s", folder, job, id);
    g_autofree char *logs = g_strdup_printf("%s/logs/application_%s/%s", folder, job, id);
    g_autofree char *script =
        g_strdup_printf("#!/bin/bash\n"
                        "exec /bin/bash -c \"%s -Xmx820m -Dyarn.app.container.log.dir=%s "
                        "org.apache.hadoop.mapred.YarnChild 127.0.0.1 0 attempt_%s_m_%06d_0 %d "
                        "1>%s/stdout 2>%s/stderr \"\n",
                        worker, logs, job, number, number + 2, logs, logs);
    write_file(work, "launch_container.sh", script);
    write_file(work, "job.xml", "<configuration></configuration>\n");
    write_file(logs, "syslog",
               "2025-01-01 00:00:00,000 INFO [main] org.apache.hadoop.mapred.MapTask: "
               "Processing split: file:/input:0+134217728\n");
    if (chdir(work) != 0)
        err(1, "%s", work);
    g_setenv("CONTAINER_ID", id, TRUE);
    g_setenv("LOG_DIRS", logs, TRUE);
    execl("/bin/bash", "/bin/bash", g_build_filename(work, "launch_container.sh", NULL), NULL);
}

static void become_bare_worker(int number, const char *worker)
{
    char **argv = g_strsplit(worker, " ", -1);
    g_setenv(variable, g_strdup_printf("tree-%d", number), TRUE);
    execv(argv[0], argv);
}

/* Each child reads the lifeline, which only the node can write: none outlives the node. */
static pid_t fork_on(const int lifeline[2])
{
    pid_t pid = fork();
    if (pid < 0)
        err(1, "fork");
    if (pid == 0) {
        dup2(lifeline[0], STDIN_FILENO);
        dup2(STDERR_FILENO, STDOUT_FILENO);
        close(lifeline[1]);
    }
    return pid;
}

static void start_containers(const char *folder, const int lifeline[2])
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *java = g_build_filename(folder, "java", NULL);
    int ready[2];
    if (symlink(self, java) != 0 || pipe(ready) != 0)
        err(1, "%s", java);
    /* A wake-up on an idle CPU is two switches: in, and out again. */
    int64_t period = 2 * SECOND_NS * containers * (threads - 1) / switches;
    g_autofree char *worker = g_strdup_printf("%s %d %" G_GINT64_FORMAT, java, threads, period);
    g_autofree char *job = g_strdup_printf("%" G_GINT64_FORMAT "_0001", g_get_real_time() / 1000);

    for (int number = 0; number < containers; number++) {
        pid_t root = fork_on(lifeline);
        if (root == 0) {
            setsid();
            dup2(ready[1], READY_FD);
            if (variable)
                become_bare_worker(number, worker);
            else
                become_container(folder, job, number, worker);
            err(1, "exec");
        }
        char byte;
        struct pollfd report = {.fd = ready[0], .events = POLLIN};
        if (poll(&report, 1, READY_TIMEOUT_MS) != 1 || read(ready[0], &byte, 1) != 1)
            errx(1, "container %d did not start", number);
        printf("%d ", root);
    }
}

int main(int argc, char **argv)
{
    if (g_str_has_suffix(argv[0], "/java"))
        return be_worker(argv);

    const GOptionEntry entries[] = {
        {"containers", 0, 0, G_OPTION_ARG_INT, &containers, "default 40", "N"},
        {"threads", 0, 0, G_OPTION_ARG_INT, &threads, "in each worker; default 31", "N"},
        {"idle", 0, 0, G_OPTION_ARG_INT, &idle, "other processes; default 800", "N"},
        {"switches", 0, 0, G_OPTION_ARG_INT, &switches, "a second; default 7500", "N"},
        {"variable", 0, 0, G_OPTION_ARG_FILENAME, &variable,
         "start workers with no shell, each named by this variable", "NAME"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("EMPTY-FOLDER");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, NULL) || argc != 2 || switches < 1)
        errx(2, "bad arguments: see --help");

    int lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC) != 0)
        err(1, "pipe");
    for (int i = 0; i < idle; i++) {
        if (fork_on(lifeline) == 0) {
            wait_for_end_of_input();
            _exit(0);
        }
    }
    start_containers(argv[1], lifeline);
    puts("ready");
    fflush(stdout);

    wait_for_end_of_input();
    close(lifeline[1]);
    while (wait(NULL) > 0)
        ;
    return 0;
}
