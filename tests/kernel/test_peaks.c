/* Peaks of memory that is not inherited. */
#include "job.h"

/* The root takes 60, less than its own earlier 100, while a sibling holds 120: 180 in all.
 * It gives the 60 back and stays on its CPU while the sibling takes 30 more. Missing the peak
 * gives 150, and missing the fall gives 210. */
#define BELOW_THE_MARK(take, give_back)                                 \
    "fork { cpu 1 until 1 alloc 120 step until 3 alloc 30 peak step } " \
    "cpu 0 alloc 100 free step until 2 " take " peak " give_back " step busy 4 wait"

/* The same, when the peak is a new high for the root. */
#define AT_A_NEW_HIGH(take, give_back)                          \
    "fork { cpu 1 alloc 120 step until 2 alloc 30 peak step } " \
    "cpu 0 until 1 " take " peak " give_back " step busy 3 wait"

/* Much is written quickly just after a tick, so only the call that gives it back shows the peak. */
#define BETWEEN_TICKS(reserve, give_back) \
    BELOW_THE_MARK(reserve " 60 prefer-huge write 75 tick write -25", give_back)

/* A fall that takes no mmap lock, below the process's own mark, may miss the growth since the
 * last tick. Those scripts stop growing a tick before the fall, so nothing may be missed. */
SCENARIOS(
    {"peak_of_a_brief_spike", "alloc 20 alloc 24 peak free spin 20", .rss = 44},
    {"peak_of_a_brief_spike_of_huge_pages", "huge 200 peak free spin 20", .rss = 200},
    {"peak_at_exit", "alloc 100 peak", .rss = 100},
    {"peak_at_a_kill", "alloc 100 peak raise 9", .rss = 100},
    {"peak_of_children_that_overlap",
     "repeat 3 { fork { alloc 50 step until 4 } } until 3 peak step wait", .rss = 150},
    {"peak_of_children_that_take_turns", "repeat 3 { fork { alloc 50 peak } wait }", .rss = 50},
    {"peak_of_threads",
     "repeat 4 { thread { until 9 } } thread { alloc 80 peak free step } until 1", .rss = 80},
    {"peak_below_own_mark", BELOW_THE_MARK("alloc 60", "free"), .rss = 180},
    {"fall_by_munmap", AT_A_NEW_HIGH("alloc 60", "free"), .rss = 180},
    {"fall_by_brk", BELOW_THE_MARK("brk 60", "brk -60"), .rss = 180},
    {"fall_by_mremap", BELOW_THE_MARK("alloc 60", "mremap"), .rss = 180},
    {"fall_by_munmap_between_ticks", BETWEEN_TICKS("reserve", "free"), .rss = 180},
    {"fall_by_mremap_between_ticks", BETWEEN_TICKS("reserve", "mremap"), .rss = 180},
    {"fall_in_small_pieces", BETWEEN_TICKS("reserve", "free-in-pieces"), .rss = 180},
    {"fall_by_mapping_over", BETWEEN_TICKS("reserve", "map-over"), .rss = 180},
    {"fall_by_shmdt",
     "fork { cpu 1 until 1 alloc 120 step until 3 } cpu 0 alloc 100 free "
     "segment 30 write 100 madvise step until 2 tick read peak shmdt step wait",
     .rss = 150},
    {"fall_by_exec", BELOW_THE_MARK("alloc 60", "exec {") " }", .rss = 180},
    {"fall_by_madvise", AT_A_NEW_HIGH("alloc 60", "madvise"), .rss = 180},
    {"fall_by_madvise_below_own_mark", BELOW_THE_MARK("alloc 60 tick", "madvise"), .rss = 180},
    {"fall_by_madvise_of_huge_pages", BELOW_THE_MARK("huge 60 tick", "madvise"), .rss = 180},
    {"fall_by_madvise_of_a_threads_huge_pages",
     "fork { cpu 1 until 1 alloc 120 step until 3 } cpu 0 alloc 100 free step until 2 "
     "thread { huge 16 tick peak madvise step } wait",
     .rss = 136},
    {"fall_by_madvise_in_a_jvm_below_own_mark",
     "fork { cpu 1 until 1 alloc 120 step until 3 } as-java { cpu 0 "
     "thread { alloc 100 free step until 2 alloc 60 tick peak madvise step } wait }",
     .rss = 180},
    {"fall_by_madvise_in_a_jvm",
     "fork { cpu 1 alloc 60 step until 2 } as-java { cpu 0 "
     "thread { until 1 alloc 120 peak madvise step } wait }",
     .rss = 180},
    {"fall_by_truncation", AT_A_NEW_HIGH("file 60", "truncate"), .rss = 180},
    {"fall_by_truncation_below_own_mark", BELOW_THE_MARK("file 60 tick", "truncate"), .rss = 180},
    {"fall_by_truncation_of_shared_memory", AT_A_NEW_HIGH("shmem 60", "truncate"), .rss = 180},
    {"fall_by_truncation_from_another_process",
     "shmem 100 peak fork { truncate alloc 60 peak } wait", .rss = 100},
    {"fall_by_reclaim", AT_A_NEW_HIGH("file 60", "reclaim"), .rss = 180},
    {"fall_by_reclaim_below_own_mark", BELOW_THE_MARK("file 60 tick", "reclaim"), .rss = 180},
    {"fall_by_reclaim_while_asleep",
     "fork { file 100 peak step until 2 } until 1 reclaim alloc 60 peak step wait", .rss = 100})

/* No high mark holds this peak, and a JVM at its own high may grow by 8 MiB unseen. */
TEST(fall_by_truncation_beside_a_growing_jvm)
{
    struct job *job = job_new("fork { cpu 1 alloc 100 free file 60 step until 2 truncate step } "
                              "as-java { cpu 0 thread { until 1 alloc 120 tick peak step until 3 } "
                              "wait }");
    job_rehearse(job);
    job_start(job);
    int64_t peak = record_number(job_record(job), "peak_rss_bytes");
    assert_in_range(peak, job->truth.rss_bytes - 9 * MIB, job->truth.rss_bytes + 4 * MIB);
}

#ifdef __x86_64__
TEST(fall_by_a_32_bit_call)
{
    expect_scenario(
        &(struct scenario){.script = BETWEEN_TICKS("reserve-low", "free-as-i386"), .rss = 180});
}
#endif

/* Each of many processes has held more before, in turn. Then all hold a spike at once that is far
 * too small to matter alone. */
TEST(peak_of_many_small_spikes)
{
    enum { PROCESSES = 64, SPIKE_PAGES = 50 };
    const char *script = "";
    for (int turn = 0; turn < PROCESSES; turn++)
        script = text("%s fork { pages %d free step until %d pages %d step until %d free step "
                      "until %d } until %d",
                      script, 2 * SPIKE_PAGES, PROCESSES, SPIKE_PAGES, 2 * PROCESSES + 1,
                      3 * PROCESSES + 1, turn + 1);
    expect_scenario(
        &(struct scenario){.script = text("%s until %d peak step wait", script, 2 * PROCESSES),
                           .rss = (int64_t)PROCESSES * SPIKE_PAGES * getpagesize() / unit_bytes()});
}

static int cpu_count(void)
{
    return MIN(g_get_num_processors(), 64);
}

/* A process on each CPU has held more than its spike, in turn, so no high mark shows the peak. */
TEST(peak_of_spikes_on_several_cpus_at_once)
{
    int cpus = MIN(cpu_count(), 16), spike = 160 / cpus;
    const char *script = "";
    for (int cpu = 0; cpu < cpus; cpu++)
        script = text("%s fork { cpu %d until %d alloc %d free step until %d "
                      "alloc %d step busy %d %s free }",
                      script, cpu, cpu, spike * 5 / 4, cpus, spike, 2 * cpus + (cpu > 0),
                      cpu ? "" : "peak step");
    expect_scenario(&(struct scenario){.script = text("%s wait", script), .rss = spike * cpus});
}

/* From Linux 6.2 each CPU keeps a change of up to 31 pages from a counter's shared total. */
enum { SCATTERERS = 16, SCATTERED_PAGES = 28 };

static const char *on_each_cpu(const char *work)
{
    const char *script = "";
    for (int cpu = 0; cpu < cpu_count(); cpu++)
        script = text("%s cpu %d %s", script, cpu, work);
    return script;
}

TEST(peak_of_pages_taken_on_many_cpus)
{
    int64_t pages = SCATTERERS * SCATTERED_PAGES * cpu_count();
    expect_scenario(&(struct scenario){
        .script =
            text("repeat %d { fork { %s step until %d } } until %d peak step wait", SCATTERERS,
                 on_each_cpu(text("pages %d", SCATTERED_PAGES)), SCATTERERS + 1, SCATTERERS),
        .rss = pages * getpagesize() / unit_bytes(),
    });
}

/* The shared totals, and the kernel's high marks that follow them, are then too high. */
TEST(peak_after_pages_were_freed_on_many_cpus)
{
    const char *script = "";
    for (int turn = 0; turn < SCATTERERS; turn++)
        script = text("%s fork { cpu 0 repeat %d { pages %d } %s step until %d } until %d", script,
                      cpu_count(), SCATTERED_PAGES, on_each_cpu("free"), SCATTERERS + 1, turn + 1);
    expect_scenario(&(struct scenario){.script = text("%s alloc 60 peak madvise step wait", script),
                                       .rss = 60});
}

TEST(peak_is_split_by_kind)
{
    json_t *record =
        expect_scenario(&(struct scenario){.script = "alloc 60 file 40 shmem 20 peak", .rss = 120});
    const char *fields[] = {"peak_anon_bytes", "peak_file_bytes", "peak_shmem_bytes"};
    for (int kind = 0; kind < 3; kind++) {
        int64_t bytes = (60 - 20 * kind) * unit_bytes();
        assert_in_range(record_number(record, fields[kind]), bytes - 4 * MIB, bytes + 4 * MIB);
    }
}

TEST(page_cache_is_not_memory)
{
    char *file = at_end(scratch_path("large"), (GDestroyNotify)(void *)unlink);
    json_t *record = expect_scenario(&(struct scenario){
        .script =
            text("fork { program { dd if=/dev/zero of=%s bs=64k count=%d status=none } } wait "
                 "program { dd if=%s of=/dev/null bs=64k status=none }",
                 file, sized(8192, 1024), file),
    });
    assert_int_equal(record_number(record, "exit_code"), 0);
    assert_in_range(record_number(record, "peak_rss_bytes"), 1, 8 * MIB);
    assert_in_range(record_number(record, "peak_memory_bytes"), 1, 8 * MIB);
}
