/* Every loss is counted and shown, and the job never notices. */
#include "batch.h"
#include "job.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>

static double losses(const struct agent *agent, const char *cause)
{
    return agent_metric(agent, text("taskmeter_losses_total{cause=\"%s\"", cause));
}

TEST(no_room_for_processes)
{
    struct job *job = job_new("repeat 40 { fork { spin 2 step until 40 } } wait exit 5");
    job_start_under_run(job, "--max-processes 4", (struct launch){0});
    json_t *record = job_record(job);
    assert_int_equal(job->board->step, 40);
    assert_int_equal(WEXITSTATUS(job->ending.status), 5);
    job->truth.lossy = true;
    expect_agreement(record, job->truth);
}

TEST(no_room_for_trees)
{
    enum { ROOM = 4, TREES = 7 };
    struct agent *agent = agent_start_apart(agent_new(text("--max-trees %d", ROOM)));
    struct job *jobs[TREES];
    for (int i = 0; i < TREES; i++) {
        jobs[i] = job_new("meet fork { exec { spin 5 } } wait");
        job_start_under_agent(jobs[i], agent, (struct launch){0});
        assert_true(job_meet(jobs[i]));
    }
    for (int i = 0; i < TREES; i++) {
        job_finish(jobs[i]);
        assert_int_equal(jobs[i]->ending.status, 0);
    }
    for (int i = 0; i < ROOM; i++) {
        json_t *record = job_record(jobs[i]);
        expect_agreement(record, jobs[i]->truth);
    }
    assert_int_equal(losses(agent, "untracked_tree"), TREES - ROOM);

    WAIT_FOR(!agent_metric(agent, "taskmeter_store_waiting_records"), "room");
    struct batch *batch = batch_new(agent, "later-");
    batch_run(batch, ROOM);
    assert_int_equal(batch_expect_records(batch), 0);
}

TEST(no_room_in_the_ring)
{
    struct agent *agent = agent_start(agent_new(text("--ring-bytes %d", getpagesize())));
    struct batch *batch = batch_new(agent, "task-");
    kill(agent->pid, SIGSTOP);
    batch_run(batch, getpagesize() / 24);
    kill(agent->pid, SIGCONT);
    assert_true(batch_expect_records(batch) > 0);
    assert_true(losses(agent, "lost_wakeup") > 0);
}

static int64_t recursion_misses(GArray *programs)
{
    int64_t misses = 0;
    for (guint i = 0; i < programs->len; i++) {
        struct bpf_prog_info info = {0};
        int program = bpf_prog_get_fd_by_id(g_array_index(programs, uint32_t, i));
        assert_int_equal(bpf_obj_get_info_by_fd(program, &info, &(uint32_t){sizeof info}), 0);
        misses += info.recursion_misses;
        close(program);
    }
    return misses;
}

static void interrupt_often(pid_t pid)
{
    struct bpf_object *object = bpf_object__open("build/tests/kernel/interrupter.bpf.o");
    assert_non_null(object);
    at_end(object, (GDestroyNotify)bpf_object__close);
    assert_int_equal(bpf_object__load(object), 0);
    struct perf_event_attr timer = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof timer,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = MILLISECOND / 2};
    int event = syscall(SYS_perf_event_open, &timer, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    struct bpf_link *link =
        bpf_program__attach_perf_event(bpf_object__next_program(object, NULL), event);
    assert_non_null(link);
    at_end(link, (GDestroyNotify)(void *)bpf_link__destroy);
}

static bool hooks_the_mmap_lock(pid_t agent)
{
    for (char **name = list_folder(text("/proc/%d/fdinfo", agent)); *name; name++)
        if (strstr(read_file(text("/proc/%d/fdinfo/%s", agent, *name)), "mmap_lock"))
            return true;
    return false;
}

TEST(kernel_skips_a_program)
{
    struct agent *agent = agent_start(agent_new(""));
    if (!settings.alone || !hooks_the_mmap_lock(agent->pid)) {
        print_message("    needs --alone, and a kernel on which the mmap lock is hooked\n");
        expect(!getenv("CI"), "in CI a skipped test is a failure");
        skip();
    }
    struct job *job = job_new("repeat 1000 { meet repeat 500 { pages 1 free } } exit 5");
    job_start_under_agent(job, agent, (struct launch){0});
    assert_true(job_meet(job));
    GArray *programs = held_objects(agent->pid, "prog");
    interrupt_often(job->pid);
    for (; job_meet(job) && !recursion_misses(programs); job_resume(job))
        ;
    expect(recursion_misses(programs), "the kernel skipped nothing");
    job->board->cut_short = true;

    json_t *record = job_record(job);
    job->truth.lossy = true;
    expect_agreement(record, job->truth);
    assert_int_equal(record_number(record, "exit_code"), 5);
    assert_int_equal(losses(agent, "skipped_program"), recursion_misses(programs));

    struct batch *batch = batch_new(agent, "later-");
    batch_run(batch, 5);
    assert_int_equal(batch_expect_records(batch), 0);
}

static int64_t map_entries(GArray *maps)
{
    int64_t entries = 0;
    for (guint i = 0; i < maps->len; i++) {
        struct bpf_map_info info = {0};
        int map = bpf_map_get_fd_by_id(g_array_index(maps, uint32_t, i));
        assert_int_equal(bpf_obj_get_info_by_fd(map, &info, &(uint32_t){sizeof info}), 0);
        /* Task storage has no keys to list. The kernel frees an entry with its task. */
        char key[512];
        for (void *last = NULL; !bpf_map_get_next_key(map, last, key); last = key)
            entries++;
        close(map);
    }
    return entries;
}

static int64_t private_bytes(pid_t pid)
{
    return number_after(read_file(text("/proc/%d/smaps_rollup", pid)), "\nAnonymous:") * 1024;
}

/* Two tasks at a time each start 1,000 processes: by vfork, by fork, and with an exec. */
static void churn(struct agent *agent, const char *prefix, int tasks)
{
    pid_t running[2] = {0};
    for (int task = 0; task < tasks + 2; task++) {
        if (running[task % 2])
            assert_int_equal(reap(running[task % 2]).status, 0);
        if (task < tasks)
            running[task % 2] = launch((struct launch){
                .arguments = words(WORKLOAD " cpu %d repeat 9 { repeat 100 { vfork 0 } repeat 10 "
                                            "{ fork { } } spawn wait }",
                                   task % 2),
                .variable = agent_marker(agent, text("%s%d", prefix, task)),
            });
    }
    json_t *records = agent_records(agent, prefix, tasks);
    assert_int_equal(json_array_size(records), tasks);
    for (int task = 0; task < tasks; task++) {
        char *faults =
            disagreement(json_array_get(records, task), (struct truth){.processes = 1000});
        expect(!faults, "%s", faults);
    }
}

TEST(million_processes_leave_nothing_behind)
{
    struct agent *agent = agent_start_apart(agent_new(""));
    GArray *maps = held_objects(agent->pid, "map");
    int64_t entries = map_entries(maps);
    /* The first tasks fill the allocator's and SQLite's caches. */
    struct batch *warm_up = batch_new(agent, "first-");
    batch_run(warm_up, sized(1000, 30));
    batch_expect_records(warm_up);
    losses(agent, "lost_wakeup");
    int64_t before = private_bytes(agent->pid);

    churn(agent, "churn-", sized(1000, 2));
    WAIT_FOR(map_entries(maps) <= entries, "the maps to empty");
    assert_int_equal(agent_metric(agent, "taskmeter_losses_total"), 0);
    int64_t after = private_bytes(agent->pid);
    print_message("    the agent's private memory went from %" PRId64 " to %" PRId64 " KiB\n",
                  before / 1024, after / 1024);
    assert_in_range(after, 1, before + 64 * 1024);
}
