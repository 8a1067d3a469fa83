#include "suite.h"
#include "workload/board.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static void become(struct launch how)
{
    /* Opened first, since a `prepare` may give up the right to find it. */
    int program = open(how.arguments[0], O_PATH | O_CLOEXEC);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* A shell ignores these in a background job, and children would inherit that. */
    signal(SIGINT, SIG_DFL);
    signal(SIGQUIT, SIG_DFL);
    if ((how.namespaces & CLONE_NEWPID) && mount("proc", "/proc", "proc", 0, NULL))
        err(98, "mount /proc");
    if (how.output) {
        int file = open(how.output, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
        dup2(file, STDOUT_FILENO);
        dup2(file, STDERR_FILENO);
    }
    if (how.variable)
        putenv((char *)how.variable);
    if (how.prepare)
        how.prepare();
    fexecve(program, how.arguments, environ);
    err(98, "%s", how.arguments[0]);
}

pid_t launch_for_all_tests(struct launch how)
{
    struct clone_args request = {
        .flags = how.namespaces | (how.namespaces & CLONE_NEWPID ? CLONE_NEWNS : 0),
        .exit_signal = SIGCHLD,
        .set_tid = how.pid ? (uintptr_t)&how.pid : 0,
        .set_tid_size = how.pid != 0,
    };
    pid_t child = syscall(SYS_clone3, &request, sizeof request);
    if (!child)
        become(how);
    expect(child > 0 || errno == EEXIST, "clone3: %s", g_strerror(errno));
    return child;
}

static void kill_if_unreaped(void *pid)
{
    pid_t child = GPOINTER_TO_INT(pid);
    if (waitpid(child, NULL, WNOHANG) == 0) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
}

pid_t launch(struct launch how)
{
    pid_t child = launch_for_all_tests(how);
    if (child > 0)
        at_end(GINT_TO_POINTER(child), kill_if_unreaped);
    return child;
}

bool has_ended(pid_t child)
{
    siginfo_t info = {0};
    expect(!waitid(P_PID, child, &info, WEXITED | WNOWAIT | WNOHANG), "%d is no child", child);
    return info.si_pid == child;
}

static int64_t timeval_ns(struct timeval time)
{
    return time.tv_sec * 1000 * MILLISECOND + time.tv_usec * 1000;
}

struct ending reap(pid_t child)
{
    struct ending ending;
    struct rusage usage;
    clockid_t clock;
    WAIT_FOR(has_ended(child), "the end of process %d", child);
    WAIT_FOR(!is_on_cpu(child), "the last switch of process %d", child);
    assert_int_equal(clock_getcpuclockid(child, &clock), 0);
    ending.own_cpu_ns = clock_ns(clock);
    assert_int_equal(wait4(child, &ending.status, 0, &usage), child);
    ending.cpu_ns = timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime);
    return ending;
}

int run_to_end(struct launch how, char **output)
{
    if (output)
        how.output = scratch_path("output");
    int status = reap(launch(how)).status;
    if (output)
        *output = read_file(how.output);
    expect(WIFEXITED(status), "%s died of signal %d", how.arguments[0], WTERMSIG(status));
    return WEXITSTATUS(status);
}
