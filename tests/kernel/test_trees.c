/* Who belongs to a tree, and when it ends. */
#include "job.h"

#include <sched.h>

/* Each stray does its work only when those above it are gone. */
#define WORK "alloc 60 peak spin 50"

SCENARIOS({"tree_keeps_a_daemon", "fork { slot 1 setsid fork { gone 1 gone 0 " WORK " } } wait",
           .rss = 60},
          {"tree_keeps_a_child_under_a_subreaper",
           "subreaper fork { slot 1 fork { gone 1 " WORK " } } wait", .rss = 60},
          {"tree_keeps_a_child_that_clears_its_environment",
           "fork { clearenv exec { gone 0 " WORK " } }", .rss = 60},
          {"tree_keeps_a_root_that_clears_its_environment", "spin 20 clearenv exec { " WORK " }",
           .rss = 60},
          {"threads_outlive_their_leader",
           "alloc 40 thread { until 1 spin 30 " WORK " } spin 20 step exit-thread 0", .rss = 100},
          {"thread_calls_exec",
           "alloc 40 thread { until 9 } thread { until 1 spin 20 exec { " WORK " } } spin 20 step "
           "until 9",
           .rss = 60},
          {"thread_calls_exec_after_the_leader_left",
           "alloc 40 thread { until 1 spin 30 exec { " WORK " } } step exit-thread 0", .rss = 60},
          {"threads_exit_at_once",
           "repeat 20 { fork { alloc 20 peak cpu 0 thread { cpu 1 step exit-thread 0 } "
           "thread { exit-thread 0 } exit-thread 0 } wait } " WORK,
           .rss = 60},
          {"threads_are_killed_at_once",
           "alloc 40 repeat 8 { thread { step busy 99 } } until 8 peak exit 0", .rss = 40})

TEST(threads_that_exit_at_once_close_a_tree_once)
{
    struct agent *agent = common_agent();
    int trees = sized(100, 10);
    for (int i = 0; i < trees; i++) {
        struct job *job = job_new("thread { cpu 1 step busy 2 exit-thread 0 } "
                                  "cpu 0 step busy 2 exit-thread 0");
        job->id = text("at-once-%d", i);
        job_start_under_agent(job, agent, (struct launch){0});
        job_finish(job);
    }
    json_t *records = agent_records(agent, "at-once-", trees);
    assert_int_equal(json_array_size(records), trees);
    for (int i = 0; i < trees; i++) {
        char *faults =
            disagreement(json_array_get(records, i), (struct truth){.processes = 1, .threads = 2});
        expect(!faults, "%s", faults);
    }
}

TEST(tree_is_open_until_its_last_member_ends)
{
    struct agent *agent = common_agent();
    struct job *job = job_new("fork { setsid gone 0 meet spin 30 } exit 7"), *later = job_new("");
    job_start_under_agent(job, agent, (struct launch){0});
    assert_true(job_meet(job));
    job_start_under_agent(later, agent, (struct launch){0});
    job_record(later);
    assert_int_equal(json_array_size(agent_records(agent, job->id, 0)), 0);

    json_t *record = job_record(job);
    expect_agreement(record, job->truth);
    assert_int_equal(record_number(record, "exit_code"), 7);
}

/* On one CPU, the slab allocator hands a freed mm_struct and task_struct to the next process. */
TEST(reused_pids_and_address_spaces_are_not_confused)
{
    struct agent *agent = common_agent();
    struct job *job = job_new("cpu 0 repeat 8 { fork { slot 1 alloc 10 peak } wait meet }");
    job_rehearse(job);
    job_start_under_agent(job, agent, (struct launch){0});
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (int round = 0; job_meet(job); job_resume(job), round++) {
        struct launch reuse = {.pid = job->board->pids[1]};
        if (round % 2) {
            reuse.arguments = words(WORKLOAD " cpu 0 fork { alloc 40 spin 10 } wait");
            assert_int_equal(run_to_end(reuse, NULL), 0);
            continue;
        }
        /* Two trees in a row, whose roots have the same pid. */
        for (int size = 50; size >= 30; size -= 20) {
            struct job *other = job_new(text("cpu 0 fork { alloc %d peak spin 10 } wait", size));
            job_rehearse(other);
            job_start_under_agent(other, agent, reuse);
            assert_int_equal(other->pid, reuse.pid);
            job_finish(other);
            g_ptr_array_add(others, other);
        }
    }
    json_t *record = job_record(job);
    expect_agreement(record, job->truth);
    for (guint i = 0; i < others->len; i++) {
        struct job *other = others->pdata[i];
        record = job_record(other);
        expect_agreement(record, other->truth);
    }
}

static struct job *rehearsed_family(void)
{
    struct job *job = job_new("fork { alloc 40 step until 2 } until 1 " WORK " step wait");
    job_rehearse(job);
    return job;
}

TEST(namespace_of_a_container)
{
    struct job *job = rehearsed_family();
    job->id = text("container_1700000000000_%d_01_000002", 10000 + getpid());
    job_start_under_agent(
        job, common_agent(),
        (struct launch){.variable = text("CONTAINER_ID=%s", job->id), .namespaces = CLONE_NEWPID});
    pid_t outer_pid = job->pid;
    json_t *record = job_record(job);
    expect_agreement(record, job->truth);
    assert_int_equal(job->board->pids[0], 1);
    assert_int_equal(record_number(record, "root_pid"), outer_pid);
    assert_string_equal(record_text(record, "container_id"), job->id);
}

TEST(namespace_around_run)
{
    struct job *job = rehearsed_family();
    job_start_under_run(job, "", (struct launch){.namespaces = CLONE_NEWPID});
    json_t *record = job_record(job);
    expect_agreement(record, job->truth);
    assert_int_equal(record_number(record, "root_pid"), job->board->pids[0]);
}

TEST(namespace_around_the_agent)
{
    struct job *job = rehearsed_family();
    job_start_under_agent(job, agent_start_apart(agent_new("")), (struct launch){0});
    json_t *record = job_record(job);
    expect_agreement(record, job->truth);
    assert_int_equal(record_number(record, "root_pid"), job->board->pids[0]);
}

TEST(running_tasks_are_adopted)
{
    struct agent *agent = agent_new("");
    /* So far: a reaped child, a live child, a live thread and the root have each used CPU. */
    struct job *job = job_new("fork { spin 40 } reap "
                              "fork { alloc 30 spin 30 step until 3 alloc 20 peak spin 10 } "
                              "thread { spin 20 step until 9 } alloc 50 spin 50 until 2 "
                              "meet step spin 10 wait");
    job_rehearse(job);
    job_start_under_agent(job, agent, (struct launch){0});
    pid_t root = job->pid;
    assert_true(job_meet(job));
    agent_start(agent);
    json_t *record = job_record(job);
    job->truth.partial = true;
    job->truth.processes = job->truth.threads = 0; /* the reaped child left no count */
    expect_agreement(record, job->truth);
    assert_int_equal(record_number(record, "root_pid"), root);
}

TEST(running_task_whose_leader_left_is_adopted)
{
    struct agent *agent = agent_new("");
    struct job *job =
        job_new("thread { until 1 spin 50 meet " WORK " } spin 20 step exit-thread 0");
    job_rehearse(job);
    job_start_under_agent(job, agent, (struct launch){0});
    assert_true(job_meet(job));
    WAIT_FOR(strstr(read_file(text("/proc/%d/status", job->pid)), "zombie"), "the leader's end");
    agent_start(agent);
    json_t *record = job_record(job);
    job->truth.partial = true;
    expect_agreement(record, job->truth);
}

static json_t *record_under_memory_limit(const char *script)
{
    struct job *job = job_new(script);
    job_limit_memory(job, 64 * unit_bytes());
    job_start(job);
    json_t *record = job_record(job);
    expect_agreement(record, job->truth);
    return record;
}

TEST(oom_kill_of_the_root)
{
    json_t *record = record_under_memory_limit("alloc 200");
    assert_int_equal(record_number(record, "oom_killed"), true);
    assert_int_equal(record_number(record, "signal"), SIGKILL);
    assert_in_range(record_number(record, "peak_rss_bytes"), 64 * unit_bytes() - 4 * MIB,
                    64 * unit_bytes() + 4 * MIB);
}

TEST(oom_kill_of_a_member)
{
    json_t *record = record_under_memory_limit("fork { thread { alloc 200 } until 1 } wait");
    assert_int_equal(record_number(record, "oom_killed"), true);
    assert_int_equal(record_number(record, "exit_code"), 0);
}

TEST(oom_is_not_a_plain_sigkill)
{
    json_t *record = record_under_memory_limit("alloc 40 raise 9");
    assert_int_equal(record_number(record, "oom_killed"), false);
    assert_int_equal(record_number(record, "signal"), SIGKILL);
}

TEST(run_inside_run)
{
    struct job *inner = rehearsed_family();
    inner->record_file = scratch_path("inner.json");
    struct job *outer = job_new(text("fork { alloc 200 step meet } until 1 program { " TASKMETER
                                     " run --format json -o %s -- %s }",
                                     inner->record_file, inner->command));
    job_start_under_run(outer, "--wait-tree", (struct launch){0});
    assert_true(job_meet(outer));
    WAIT_FOR(strchr(read_file(inner->record_file), '\n'), "the inner record");
    json_t *outer_record = job_record(outer), *inner_record = job_record(inner);
    expect_agreement(inner_record, inner->truth);

    /* The inner job left the outer's cgroup for its own. */
    int64_t inner_cpu_ns = inner->truth.cpu_ns - inner->board->cpu_before_cgroup_ns;
    expect_agreement(outer_record, (struct truth){.cpu_ns = outer->truth.cpu_ns + inner_cpu_ns});
    /* The inner `run` is a member too, and holds some memory of its own. */
    int64_t least = 200 * unit_bytes() + inner->truth.rss_bytes;
    assert_in_range(record_number(outer_record, "peak_rss_bytes"), least, least + 40 * MIB);
}

TEST(run_beside_the_agent)
{
    struct agent *agent = common_agent();
    struct job *job = rehearsed_family();
    job->command = text("env %s %s", agent_marker(agent, job->id), job->command);
    job_start_under_run(job, "", (struct launch){0});
    json_t *record = job_record(job);
    expect_agreement(record, job->truth);
    expect_agreement(agent_record(agent, job->id), job->truth);
}
