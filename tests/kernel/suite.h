/* What every kernel test uses: its registration, its cleanup, and child processes. */
#pragma once

#include <glib.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

#include <cmocka.h>

#define TASKMETER "build/taskmeter"
#define WORKLOAD "build/tests/kernel/workload/workload"
#define MIB (INT64_C(1) << 20)
#define MILLISECOND INT64_C(1000000)

extern struct settings {
    gboolean small;         /* smaller workloads, for emulation; the bounds stay */
    gboolean through_agent; /* one agent measures, in place of a `run` for each workload */
    gboolean alone;         /* no other taskmeter runs on this kernel */
    int first_seed, trees;
} settings;

static inline int sized(int full, int small)
{
    return settings.small ? small : full;
}

void add_test(const char *name, CMUnitTestFunction function, const void *state);

#define TEST(name)                                            \
    static void name(void **state);                           \
    __attribute__((constructor)) static void add_##name(void) \
    {                                                         \
        add_test(#name, name, NULL);                          \
    }                                                         \
    static void name(G_GNUC_UNUSED void **state)

#define expect(condition, ...)                 \
    do {                                       \
        if (!(condition)) {                    \
            fail_msg(__VA_ARGS__);             \
            abort(); /* fail_msg() has left */ \
        }                                      \
    } while (0)

/* Polls. The limit only ends a hang: it is far above any wait on a loaded machine. */
#define WAIT_FOR(condition, ...)                                                      \
    for (gint64 began = g_get_monotonic_time(), waited = 0; !(condition);             \
         g_usleep(CLAMP(waited / 4, 200, 200000))) {                                  \
        waited = g_get_monotonic_time() - began;                                      \
        expect(waited < 120 * G_TIME_SPAN_SECOND, "waited in vain for " __VA_ARGS__); \
    }

/* Calls `undo(thing)` when the test ends, however it ends, latest first. Returns `thing`. */
void *at_end(void *thing, GDestroyNotify undo);

/* These live until the test ends. */
char *text(const char *format, ...) G_GNUC_PRINTF(1, 2);
char **words(const char *format, ...) G_GNUC_PRINTF(1, 2);
char *read_file(const char *path);    /* empty if there is none */
char *scratch_path(const char *name); /* new each time, on a disk */
const char *scratch_folder(void);

void write_file(const char *path, const char *content);

/* The number after `key` in a text such as /proc/PID/status, or 0 if the key is not there. */
int64_t number_after(const char *content, const char *key);

/* The names in a folder, NULL-ended; none if it is missing. */
char **list_folder(const char *path);

struct launch {
    char **arguments;
    const char *variable; /* NAME=VALUE, added to the environment */
    const char *output;   /* a file for standard output and error */
    uint64_t namespaces;  /* CLONE_NEW...; a new pid namespace gets its own /proc */
    pid_t pid;            /* the pid to take; if it is in use, the launch returns -1 */
    void (*prepare)(void);
};

/* The child is killed when the test ends, unless it was reaped. */
pid_t launch(struct launch how);
pid_t launch_for_all_tests(struct launch how);

struct ending {
    int status;
    int64_t cpu_ns;     /* from wait4: its own and its reaped descendants' */
    int64_t own_cpu_ns; /* the process's own part */
};

bool has_ended(pid_t child);
struct ending reap(pid_t child);

/* Runs to the end, and returns the exit status. `output` may be NULL. */
int run_to_end(struct launch how, char **output);
