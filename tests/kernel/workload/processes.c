/* Words that start, change and end processes and threads. */
#include "script.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* Called first, since the child may kill its parent at once. */
static void count_process(void)
{
    board->processes++;
    board->threads++;
}

static void fork_block(struct operands with)
{
    count_process();
    pid_t child = fork();
    if (!child) {
        interpret(with.block);
        _exit(0);
    }
    require(child > 0, "start a process");
}

/* The child execs an empty script if the number is not 0, and else just exits. */
static void vfork_child(struct operands with)
{
    char *arguments[] = {program_path, NULL};
    count_process();
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork): it is under test
    if (!child) {
        if (with.number)
            execv(program_path, arguments);
        _exit(0);
    }
    require(child > 0, "start a process");
}

static void spawn_child(UNUSED struct operands with)
{
    char *arguments[] = {program_path, NULL};
    count_process();
    require(!posix_spawn(NULL, program_path, NULL, NULL, arguments, environ), "posix_spawn");
}

static void *thread_main(void *block)
{
    interpret(block);
    return NULL;
}

static void start_thread(struct operands with)
{
    pthread_t thread;
    board->threads++;
    require(!pthread_create(&thread, NULL, thread_main, with.block), "start a thread");
    pthread_detach(thread);
}

static void exec_words(char **prefix, size_t prefix_length, char **block)
{
    size_t length = block_end(block) - block;
    char *arguments[prefix_length + length + 1];
    for (size_t i = 0; i < prefix_length + length; i++)
        arguments[i] = i < prefix_length ? prefix[i] : block[i - prefix_length];
    arguments[prefix_length + length] = NULL;
    require(arguments[0] && !execvp(arguments[0], arguments), "exec");
}

static void exec_block(struct operands with)
{
    exec_words((char *[]){program_path, "attach", board_descriptor}, 3, with.block);
}

/* The programs take a process of this name for a JVM. */
static void exec_block_as_java(struct operands with)
{
    char target[PATH_MAX], link[PATH_MAX];
    snprintf(link, sizeof link, "%s/java", board->folder);
    require(realpath(program_path, target) && (!symlink(target, link) || errno == EEXIST), link);
    exec_words((char *[]){link, "attach", board_descriptor}, 3, with.block);
}

static void exec_program(struct operands with)
{
    exec_words(NULL, 0, with.block);
}

static void wait_for_children(UNUSED struct operands with)
{
    while (wait(NULL) > 0)
        ;
}

/* Slower, but leaves wait4 with all of each child's time. */
static void reap_children(UNUSED struct operands with)
{
    for (siginfo_t child; !waitid(P_ALL, 0, &child, WEXITED | WNOWAIT);) {
        while (is_on_cpu(child.si_pid))
            sched_yield();
        waitpid(child.si_pid, NULL, 0);
    }
}

static void exit_process(struct operands with)
{
    _exit(with.number);
}

static void exit_thread(struct operands with)
{
    syscall(SYS_exit, with.number);
}

static void raise_signal(struct operands with)
{
    kill(getpid(), with.number);
}

static void take_slot(struct operands with)
{
    board->pids[with.number] = getpid();
}

/* Waits until a slot's process has ended and given its memory back. */
static void await_end(struct operands with)
{
    struct pollfd end = {syscall(SYS_pidfd_open, board->pids[with.number], 0), POLLIN, 0};
    if (end.fd < 0)
        return;
    poll(&end, 1, -1);
    close(end.fd);
}

static void kill_slot(struct operands with)
{
    require(!kill(board->pids[with.number], SIGKILL), "kill");
    await_end(with);
}

static void new_session(UNUSED struct operands with)
{
    require(setsid() > 0, "setsid");
}

static void become_subreaper(UNUSED struct operands with)
{
    require(!prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper");
}

static void clear_environment(UNUSED struct operands with)
{
    clearenv();
}

const struct word process_words[] = {
    {"fork", BLOCK, fork_block},
    {"vfork", NUMBER, vfork_child},
    {"spawn", BARE, spawn_child},
    {"thread", BLOCK, start_thread},
    {"exec", BLOCK, exec_block},
    {"program", BLOCK, exec_program},
    {"wait", BARE, wait_for_children},
    {"reap", BARE, reap_children},
    {"exit", NUMBER, exit_process},
    {"exit-thread", NUMBER, exit_thread},
    {"raise", NUMBER, raise_signal},
    {"slot", NUMBER, take_slot},
    {"gone", NUMBER, await_end},
    {"kill", NUMBER, kill_slot},
    {"setsid", BARE, new_session},
    {"subreaper", BARE, become_subreaper},
    {"clearenv", BARE, clear_environment},
    {"as-java", BLOCK, exec_block_as_java},
    {0},
};
