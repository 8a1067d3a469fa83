#include "job.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define MEMORY_V1 "/sys/fs/cgroup/memory"

int64_t unit_bytes(void)
{
    return sized(MIB, MIB / 4);
}

static bool is_populated(const struct job *job)
{
    return number_after(read_file(text("%s/cgroup.events", job->board->cgroup)), "populated");
}

static void job_free(void *thing)
{
    struct job *job = thing;
    write_file(text("%s/cgroup.kill", job->board->cgroup), "1");
    WAIT_FOR(!rmdir(job->board->cgroup), "the removal of %s", job->board->cgroup);
    rmdir(job->board->memory_cgroup);
    munmap(job->board, sizeof *job->board);
    close(job->board_file);
    g_free(job);
}

static void make_cgroup(char path[256], const char *parent, const struct job *job)
{
    snprintf(path, 256, "%s/taskmeter-test-%d-%s", parent, getpid(), job->id);
    expect(!mkdir(path, 0755) || errno == EEXIST, "%s: %s", path, g_strerror(errno));
}

struct job *job_new(const char *script)
{
    static int made;
    struct job *job = g_new0(struct job, 1);
    job->id = text("job-%05d", ++made);
    job->board_file = memfd_create("board", 0);
    assert_int_equal(ftruncate(job->board_file, sizeof *job->board), 0);
    job->board =
        mmap(NULL, sizeof *job->board, PROT_READ | PROT_WRITE, MAP_SHARED, job->board_file, 0);
    job->board->unit_bytes = unit_bytes();
    g_strlcpy(job->board->folder, scratch_folder(), sizeof job->board->folder);
    job->command = text(WORKLOAD " attach %d enter %s", job->board_file, script);

    bool hybrid = g_file_test("/sys/fs/cgroup/unified/cgroup.procs", G_FILE_TEST_EXISTS);
    make_cgroup(job->board->cgroup, hybrid ? "/sys/fs/cgroup/unified" : "/sys/fs/cgroup", job);
    return at_end(job, job_free);
}

void job_limit_memory(struct job *job, int64_t bytes)
{
    struct board *board = job->board;
    char *own = strstr(read_file("/proc/self/cgroup"), ":memory:");
    const char *limit = own ? "memory.limit_in_bytes" : "memory.max";
    const char *swap = own ? "memory.swappiness" : "memory.swap.max";
    strcpy(board->reclaim_file, own ? "memory.force_empty" : "memory.high"); // NOLINT: it fits
    if (own) /* Below the tests' own, so that its limits still hold. */
        make_cgroup(board->memory_cgroup,
                    text(MEMORY_V1 "%s", g_strdelimit(own + strlen(":memory:"), "\n", 0)), job);
    else
        make_cgroup(board->memory_cgroup, "/sys/fs/cgroup", job);
    write_file(text("%s/%s", board->memory_cgroup, swap), "0");
    if (own)
        write_file(text("%s/memory.oom_control", board->memory_cgroup), "0");
    if (bytes)
        write_file(text("%s/%s", board->memory_cgroup, limit), text("%" PRId64, bytes));
}

bool job_meet(struct job *job)
{
    struct board *board = job->board;
    const struct timespec pause = {.tv_nsec = 2 * MILLISECOND};
    for (gint64 end = g_get_monotonic_time() + 10 * G_TIME_SPAN_MINUTE;;) {
        if (board->asked != board->answered)
            return true;
        if ((!job->pid || has_ended(job->pid)) && !is_populated(job))
            return false;
        expect(!board->faults && g_get_monotonic_time() < end, "stuck: %s", job->command);
        counter_sleep(&board->asked, board->answered, &pause);
    }
}

void job_resume(struct job *job)
{
    counter_raise(&job->board->answered);
}

/* Goes by threads, since a process whose leader has exited shows no memory under its own pid. */
static void read_memory(struct job *job)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    int64_t rss = 0, pss = 0;
    char *threads = read_file(text("%s/cgroup.threads", job->board->cgroup));
    for (char *thread; (thread = strsep(&threads, "\n")) && *thread;) {
        void *process =
            GINT_TO_POINTER(number_after(read_file(text("/proc/%s/status", thread)), "\nTgid:"));
        if (!process || g_hash_table_contains(seen, process))
            continue;
        const char *rollup = read_file(text("/proc/%s/smaps_rollup", thread));
        if (*rollup)
            g_hash_table_add(seen, process);
        rss += number_after(rollup, "\nRss:") * 1024;
        pss += number_after(rollup, "\nPss:") * 1024;
    }
    job->truth.rss_bytes = MAX(job->truth.rss_bytes, rss);
    job->truth.pss_bytes = MAX(job->truth.pss_bytes, pss);
}

static int64_t cgroup_cpu_ns(const struct job *job)
{
    return number_after(read_file(text("%s/cpu.stat", job->board->cgroup)), "usage_usec") * 1000;
}

void job_rehearse(struct job *job)
{
    struct board *board = job->board;
    board->rehearsal = true;
    job->pid = launch((struct launch){.arguments = words("%s", job->command)});
    for (; job_meet(job); job_resume(job))
        read_memory(job);
    job_finish(job);
    board->rehearsal = false;
    board->step = 0;
    board->cpu_before_cgroup_ns = 0;
    /* A new cgroup, so that the rehearsal's last slices are not counted. */
    WAIT_FOR(!rmdir(board->cgroup), "the removal of %s", board->cgroup);
    assert_int_equal(mkdir(board->cgroup, 0755), 0);
    if (!strcmp(board->cgroup, board->memory_cgroup))
        write_file(text("%s/memory.swap.max", board->cgroup), "0");
}

void job_start_under_run(struct job *job, const char *options, struct launch how)
{
    job->record_file = scratch_path("record.json");
    how.arguments = words(TASKMETER " run --format json -o %s %s -- %s", job->record_file, options,
                          job->command);
    job->pid = launch(how);
}

void job_start_under_agent(struct job *job, struct agent *agent, struct launch how)
{
    job->agent = agent;
    how.arguments = words("%s", job->command);
    if (!how.variable)
        how.variable = agent_marker(agent, job->id);
    job->pid = launch(how);
}

void job_start(struct job *job)
{
    if (settings.through_agent)
        job_start_under_agent(job, common_agent(), (struct launch){0});
    else
        job_start_under_run(job, "--wait-tree", (struct launch){0});
}

void job_finish(struct job *job)
{
    while (job_meet(job))
        job_resume(job);
    if (job->pid)
        job->ending = reap(job->pid);
    job->pid = 0;
    expect(job->board->processes && !job->board->faults, "the workload failed: %s", job->command);
    job->truth.processes = job->board->processes;
    job->truth.threads = job->board->threads;
    job->truth.cpu_ns = job->board->cpu_before_cgroup_ns + cgroup_cpu_ns(job);
}

json_t *job_record(struct job *job)
{
    job_finish(job);
    json_t *record =
        job->agent ? agent_record(job->agent, job->id) : record_parse(read_file(job->record_file));
    /* A process leaves its cgroup just before its last slice ends, but is charged for it. */
    job_finish(job);
    return record;
}

static void expect_as_designed(const char *what, int64_t bytes, int units, int64_t processes)
{
    int64_t extra = bytes - units * unit_bytes();
    expect(extra > -MIB && extra < (2 + processes) * MIB,
           "the workload's %s is %.1f units, not about %d", what, (double)bytes / unit_bytes(),
           units);
}

json_t *expect_scenario(const struct scenario *scenario)
{
    struct job *job = job_new(scenario->script);
    job->truth.sharing = scenario->sharing;
    if (strstr(scenario->script, "reclaim"))
        job_limit_memory(job, 0);
    if (strstr(scenario->script, "peak")) {
        job_rehearse(job);
        expect_as_designed("RSS", job->truth.rss_bytes, scenario->rss, job->truth.processes);
        expect_as_designed("PSS", job->truth.pss_bytes, scenario->pss ?: scenario->rss,
                           job->truth.processes);
    }
    job_start(job);
    json_t *record = job_record(job);
    expect_agreement(record, job->truth);
    return record;
}

static void test_scenario(void **state)
{
    expect_scenario(*state);
}

void add_scenarios(const struct scenario *scenarios, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_test(scenarios[i].name, test_scenario, &scenarios[i]);
}
