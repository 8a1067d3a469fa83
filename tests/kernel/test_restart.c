/* Nothing is lost when the agent dies, stops, or cannot store. */
#include "batch.h"
#include "job.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <sys/mount.h>
#include <sys/stat.h>

#define PINS "/sys/fs/bpf/taskmeter"

TEST(random_kills_lose_nothing)
{
    int kills = sized(50, 3), tasks = sized(10000, 90), each = tasks / kills;
    g_autoptr(GRand) random = g_rand_new_with_seed(settings.first_seed);
    struct agent *agent = agent_new("");
    struct batch *batch = batch_new(agent, "task-");
    gint64 began = g_get_monotonic_time();
    agent_start(agent);
    gint32 start_us = g_get_monotonic_time() - began;

    for (int round = 0; round < kills; round++) {
        /* Some kills come as it starts, some as it stores its backlog, and the rest as it runs. */
        int moment = g_rand_int_range(random, 0, 4), before = 0;
        if (moment == 0)
            g_usleep(g_rand_int_range(random, 0, start_us));
        else
            agent_await_ready(agent);
        if (moment > 1)
            batch_run(batch, before = g_rand_int_range(random, 0, each));
        g_usleep(g_rand_int_range(random, 0, 5000));
        assert_int_equal(agent_stop(agent, SIGKILL), SIGKILL);
        batch_run(batch, each - before);
        agent_launch(agent);
    }
    agent_await_ready(agent);
    assert_int_equal(batch->endings->len, tasks);
    assert_int_equal(batch_expect_records(batch), 0);
    assert_int_equal(agent_stop(agent, SIGTERM), 0);
    assert_int_equal(json_array_size(agent_records(agent, "task-", 0)), tasks);
}

/* Its peak comes between its two meetings. */
static struct job *job_at_first_meeting(struct agent *agent)
{
    struct job *job = job_new("spin 30 meet fork { alloc 60 peak spin 30 } reap meet spin 30");
    job_rehearse(job);
    job_start_under_agent(job, agent, (struct launch){0});
    assert_true(job_meet(job));
    return job;
}

static void go_to_next_meeting(struct job *job)
{
    job_resume(job);
    assert_true(job_meet(job));
}

TEST(crash_leaves_running_tasks_whole)
{
    struct agent *agent = agent_start(agent_new(""));
    struct job *across = job_at_first_meeting(agent), *ending = job_at_first_meeting(agent);
    agent_stop(agent, SIGKILL);
    struct job *starting = job_at_first_meeting(agent);
    go_to_next_meeting(across);
    go_to_next_meeting(starting);
    job_finish(ending);
    agent_start(agent);
    for (struct job **job = (struct job *[]){across, ending, starting, NULL}; *job; job++) {
        json_t *record = job_record(*job);
        expect_agreement(record, (*job)->truth);
    }
}

TEST(clean_restart_gives_one_partial_record)
{
    struct agent *agent = agent_start(agent_new(""));
    struct job *job = job_at_first_meeting(agent);
    go_to_next_meeting(job);
    assert_int_equal(agent_stop(agent, SIGTERM), 0);
    json_t *at_stop = agent_record(agent, job->id);
    assert_int_equal(record_number(at_stop, "partial"), true);
    assert_int_equal(record_number(at_stop, "exit_code"), -1);

    agent_start(agent);
    job_finish(job);
    WAIT_FOR(record_number(agent_record(agent, job->id), "exit_code") == 0, "the final record");
    json_t *record = job_record(job);
    /* The peak that the first agent saw must not give way to the second's lower one. */
    expect_agreement(record, (struct truth){.cpu_ns = job->truth.cpu_ns,
                                            .rss_bytes = job->truth.rss_bytes,
                                            .partial = true});
}

static bool any_exists(GArray *ids, int (*open_by_id)(uint32_t))
{
    bool found = false;
    for (guint i = 0; i < ids->len; i++) {
        int object = open_by_id(g_array_index(ids, uint32_t, i));
        found |= object >= 0;
        close(object);
    }
    return found;
}

struct holdings {
    GArray *programs, *maps;
};

/* A link holds its program, so no program means no link. */
static struct holdings holdings_of(pid_t pid)
{
    return (struct holdings){held_objects(pid, "prog"), held_objects(pid, "map")};
}

static bool remain(struct holdings held)
{
    return any_exists(held.programs, bpf_prog_get_fd_by_id) ||
           any_exists(held.maps, bpf_map_get_fd_by_id);
}

static void expect_gone(struct holdings held)
{
    assert_null(*list_folder(PINS));
    WAIT_FOR(!remain(held), "the programs and maps to go");
}

TEST(nothing_is_left_after_a_stop)
{
    for (int *signal = (int[]){SIGTERM, SIGINT, 0}; *signal; signal++) {
        struct agent *agent = agent_start(agent_new(""));
        struct holdings held = holdings_of(agent->pid);
        job_at_first_meeting(agent);
        assert_non_null(*list_folder(PINS));
        assert_int_equal(agent_stop(agent, *signal), 0);
        expect_gone(held);
    }
}

TEST(nothing_is_left_after_a_crash_and_detach)
{
    struct agent *agent = agent_start(agent_new(""));
    struct holdings held = holdings_of(agent->pid);
    agent_stop(agent, SIGKILL);
    assert_true(remain(held));
    struct batch *batch = batch_new(agent, "task-");
    batch_run(batch, 5);
    assert_int_equal(agent_detach(agent), 0);
    expect_gone(held);
    assert_int_equal(batch_expect_records(batch), 0);
    assert_int_equal(agent_detach(agent), 0);
}

TEST(nothing_is_left_after_run_is_killed)
{
    common_agent_stop();
    struct job *job = job_new("meet spin 10");
    job_start_under_run(job, "", (struct launch){0});
    assert_true(job_meet(job));
    struct holdings held = holdings_of(job->pid);
    kill(job->pid, SIGKILL);
    expect_gone(held);
}

TEST(second_agent_is_refused)
{
    struct agent *agent = agent_start(agent_new(""));
    char *link = scratch_path("link.db"), *output;
    assert_int_equal(symlink(agent->store, link), 0);
    const char *attempts[] = {text("%s --listen 127.0.0.1:0", agent->store),
                              text("%s --listen 127.0.0.1:0", link),
                              text("%s --detach", agent->store)};
    for (size_t i = 0; i < G_N_ELEMENTS(attempts); i++) {
        struct launch second = {.arguments = words(TASKMETER " agent --store %s", attempts[i])};
        assert_int_not_equal(run_to_end(second, &output), 0);
        expect(strstr(output, "agent") && strstr(output, ".db"), "unclear: %s", output);
    }
    struct batch *batch = batch_new(agent, "task-");
    batch_run(batch, 5);
    assert_int_equal(batch_expect_records(batch), 0);
}

/* Tasks run and end, the agent answers, and it shows that it cannot store. */
static struct batch *batch_that_cannot_be_stored(struct agent *agent)
{
    struct batch *batch = batch_new(agent, "task-");
    batch_run(batch, 100);
    WAIT_FOR(agent_metric(agent, "taskmeter_store_failures_total") > 0 &&
                 agent_metric(agent, "taskmeter_store_waiting_records") > 0,
             "a failure on /metrics");
    return batch;
}

static sqlite3 *lock_store(struct agent *agent)
{
    sqlite3 *database;
    assert_int_equal(sqlite3_open(agent->store, &database), SQLITE_OK);
    at_end(database, (GDestroyNotify)(void *)sqlite3_close);
    WAIT_FOR(!sqlite3_exec(database, "BEGIN EXCLUSIVE", NULL, NULL, NULL), "the store's lock");
    return database;
}

TEST(locked_store_is_retried)
{
    struct agent *agent = agent_start(agent_new(""));
    sqlite3 *database = lock_store(agent);
    struct batch *batch = batch_that_cannot_be_stored(agent);
    expect(strstr(read_file(agent->log), "locked"), "no cause in: %s", read_file(agent->log));
    sqlite3_exec(database, "COMMIT", NULL, NULL, NULL);
    assert_int_equal(batch_expect_records(batch), 0);
}

TEST(locked_store_at_a_stop_loses_nothing)
{
    struct agent *agent = agent_start(agent_new(""));
    sqlite3 *database = lock_store(agent);
    struct batch *batch = batch_that_cannot_be_stored(agent);
    assert_int_not_equal(agent_stop(agent, SIGTERM), 0);
    sqlite3_exec(database, "COMMIT", NULL, NULL, NULL);
    agent_start(agent);
    assert_int_equal(batch_expect_records(batch), 0);
}

static void unmount(void *folder)
{
    umount2(folder, MNT_DETACH);
}

TEST(full_disk_is_retried)
{
    char *disk = scratch_path("disk"), *filler = text("%s/filler", disk);
    assert_false(mkdir(disk, 0755) || mount("tmpfs", disk, "tmpfs", 0, "size=8m"));
    at_end(disk, unmount);
    struct agent *agent = agent_new("");
    g_free(agent->store);
    agent->store = g_build_filename(disk, "records.db", NULL);
    agent_start(agent);

    int file = open(filler, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    for (char page[4096] = ""; write(file, page, sizeof page) > 0;)
        ;
    close(file);
    struct batch *batch = batch_that_cannot_be_stored(agent);
    expect(strstr(read_file(agent->log), "full"), "no cause in: %s", read_file(agent->log));
    assert_int_equal(unlink(filler), 0);
    assert_int_equal(batch_expect_records(batch), 0);
}
