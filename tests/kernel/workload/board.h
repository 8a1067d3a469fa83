/* The page that a workload's processes share with each other and with the test. */
#pragma once

#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define BOARD_SLOTS 64

struct board {
    /* Set by the test. */
    bool rehearsal;        /* hold still at each `peak`, and burn no CPU */
    atomic_bool cut_short; /* every `repeat` ends */
    int64_t unit_bytes;
    char cgroup[256], memory_cgroup[256], reclaim_file[256], folder[256];

    /* Set by the workload. */
    int64_t cpu_before_cgroup_ns;
    atomic_int processes, threads, faults;
    int pids[BOARD_SLOTS]; /* as each process sees its own */

    atomic_int step;
    atomic_int asked, answered; /* the workload waits for the test while these differ */
};

static inline void counter_raise(atomic_int *counter)
{
    ++*counter;
    syscall(SYS_futex, counter, FUTEX_WAKE, INT32_MAX);
}

/* Sleeps while the counter stays at `seen`, but no longer than `timeout` if there is one. */
static inline void counter_sleep(atomic_int *counter, int seen, const struct timespec *timeout)
{
    syscall(SYS_futex, counter, FUTEX_WAIT, seen, timeout);
}

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    return clock_gettime(clock, &now) ? -1 : now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline void read_start(char *text, size_t size, const char *path_format, int number)
{
    char path[64];
    snprintf(path, sizeof path, path_format, number);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = read(file, text, size - 1);
    if (length <= 0)
        err(99, "%s", path);
    text[length] = 0;
    close(file);
}

/* The caller may be in a pid namespace below that of its /proc. */
static inline pid_t pid_in_procfs(pid_t pid)
{
    char about[256];
    int process = syscall(SYS_pidfd_open, pid, 0);
    read_start(about, sizeof about, "/proc/self/fdinfo/%d", process);
    close(process);
    return atoi(strstr(about, "\nPid:") + strlen("\nPid:"));
}

/* A zombie may not yet have left its CPU, and then wait4 would lack its last slice. */
static inline bool is_on_cpu(pid_t pid)
{
    char call[16];
    read_start(call, sizeof call, "/proc/%d/syscall", pid_in_procfs(pid));
    return !strcmp(call, "running\n");
}
