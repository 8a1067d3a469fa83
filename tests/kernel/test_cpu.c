/* CPU time against both wait4 and a cgroup. */
#include "job.h"

static json_t *expect_cpu_as_wait4(const char *script)
{
    struct job *job = job_new(script);
    job_start(job);
    json_t *record = job_record(job);
    expect_agreement(record, job->truth);
    job->truth.cpu_ns = job->ending.cpu_ns - (job->agent ? 0 : job->ending.own_cpu_ns);
    expect_agreement(record, job->truth);
    assert_in_range(record_number(record, "cpu_user_ns") + record_number(record, "cpu_system_ns"),
                    record_number(record, "cpu_ns") - 1, record_number(record, "cpu_ns") + 1);
    return record;
}

TEST(cpu_of_a_spinner)
{
    json_t *record = expect_cpu_as_wait4("spin 500");
    assert_true(record_number(record, "cpu_user_ns") > record_number(record, "cpu_system_ns"));
}

/* wait4 takes a thread's time as it stood just before its end, so it is the truth only for threads
 * that outweigh the rest. Under emulation none does: a stall of the virtual CPU there is charged to
 * the thread. The cgroup misses nothing. */
TEST(cpu_of_many_threads)
{
    int threads = sized(48, 6);
    char *script =
        text("repeat %d { thread { spin %d step } } until %d", threads, sized(30, 200), threads);
    if (settings.small)
        expect_scenario(&(struct scenario){.script = script});
    else
        expect_cpu_as_wait4(script);
}

TEST(cpu_of_thousands_of_short_children)
{
    expect_cpu_as_wait4(text("repeat %d { repeat 50 { fork { } } reap }", sized(80, 6)));
}

TEST(cpu_of_an_exit_that_frees_gigabytes)
{
    json_t *record = expect_cpu_as_wait4(text("alloc %d", sized(2048, 512)));
    assert_true(record_number(record, "cpu_system_ns") > record_number(record, "cpu_user_ns"));
}

SCENARIOS({"cpu_of_brief_threads", "repeat 200 { thread { step } } until 200", .sharing = UNSHARED},
          {"cpu_of_children_that_exec", "repeat 60 { spawn wait }", .sharing = UNSHARED},
          {"cpu_of_children_that_nobody_reaps", "repeat 50 { fork { spin 2 } }",
           .sharing = UNSHARED})
