#include "verify/judge.h"
#include "verify/poller.h"

#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "unit.h"

enum { MS = 1000000, KIB = 1024 };

/* Fields 3 to 52 of proc(5). */
static const char after_name[] =
    ") S 7 41 40 0 -1 4194304 88 0 0 0 120 30 500 7 20 0 31 0 9876 5623808 228 "
    "18446744073709551615 1 2 3 0 0 0 0 65536 0 0 0 0 17 1 0 0 0 0 0 4 5 6 7 8 9 10 0\n";

TEST(reads_each_field_from_its_place)
{
    g_autofree char *text = g_strconcat("42 (java", after_name, NULL);
    struct proc_stat stat;
    assert_true(procfs_parse(text, &stat));
    assert_int_equal(stat.pid, 42);
    assert_int_equal(stat.parent, 7);
    assert_int_equal(stat.session, 40);
    assert_int_equal(stat.cpu_ns, 1500LL * MS);
    assert_int_equal(stat.reaped_cpu_ns, 5070LL * MS);
    assert_int_equal(stat.threads, 31);
    assert_int_equal(stat.start_ticks, 9876);
    assert_int_equal(stat.vmem_bytes, 5623808);
    assert_int_equal(stat.rss_bytes, 228 * getpagesize());
    assert_true(stat.discards_children);
    assert_false(stat.zombie || stat.kernel_thread);
}

TEST(refuses_a_line_cut_before_the_last_field_used)
{
    g_autofree char *text = g_strconcat("42 (java", after_name, NULL);
    struct proc_stat stat;
    for (char *end = strstr(text, "65536"); end >= text; end--) {
        *end = '\0';
        assert_false(procfs_parse(text, &stat));
    }
}

TEST(cuts_a_kernel_threads_long_name)
{
    g_autofree char *text = g_strconcat("9 (kworker/u8:0-events_unbound", after_name, NULL);
    struct proc_stat stat;
    assert_true(procfs_parse(text, &stat));
    assert_string_equal(stat.comm, "kworker/u8:0-ev");
}

TEST(reads_any_name_from_the_real_procfs)
{
    static const char awkward[] = "() \n\t\\Z1-\xff";
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 500; round++) {
        char name[16] = "";
        for (int i = g_rand_int_range(random, 0, sizeof name); i-- > 0;)
            name[i] = awkward[g_rand_int_range(random, 0, sizeof awkward - 1)];
        prctl(PR_SET_NAME, name);
        struct proc_stat stat;
        assert_true(procfs_read(getpid(), &stat));
        assert_string_equal(stat.comm, name);
        assert_int_equal(stat.parent, getppid());
        assert_int_equal(stat.session, getsid(0));
    }
}

TEST(does_not_take_a_reused_pid_for_the_same_process)
{
    struct proc_stat earlier, stat;
    assert_true(procfs_read(getpid(), &earlier));
    assert_true(procfs_reread(&earlier, &stat));
    earlier.start_ticks--;
    assert_false(procfs_reread(&earlier, &stat));
}

TEST(tolerances_follow_the_host)
{
    struct precision small = {
        .tick_ns = 10 * MS, .jiffy_ns = 4 * MS, .cpus = 2, .page_bytes = 4096};
    struct precision large = small;
    large.cpus = 64;
    assert_int_equal(cpu_tolerance(&small, 2, 1), 24 * MS);
    assert_int_equal(cpu_tolerance(&small, 2, 31), 28 * MS);
    assert_int_equal(cpu_tolerance(&large, 2, 31), 144 * MS);
    assert_int_equal(rss_tolerance(&small), 768 * KIB);
    assert_int_equal(rss_tolerance(&large), 96 * KIB * KIB);
}

static bool agrees(int64_t kernel, const char *unseen)
{
    return comparison_agrees(&(struct comparison){
        .kernel = kernel, .low = 100, .high = 200, .tolerance = 10, .unseen = unseen});
}

TEST(differs_just_outside_the_tolerance)
{
    assert_false(agrees(89, NULL));
    assert_true(agrees(90, NULL));
    assert_true(agrees(210, NULL));
    assert_false(agrees(211, NULL));
    assert_false(agrees(UNKNOWN, NULL));
}

TEST(what_procfs_left_out_widens_only_the_upper_side)
{
    struct comparison comparison = {.kernel = 150, .low = 100, .high = 100, .unread = 50};
    assert_true(comparison_agrees(&comparison));
    comparison.kernel = 151;
    assert_false(comparison_agrees(&comparison));
    comparison.kernel = 99;
    assert_false(comparison_agrees(&comparison));
}

TEST(what_procfs_cannot_see_excuses_only_an_excess)
{
    assert_true(agrees(5000, "sampled"));
    assert_false(agrees(89, "sampled"));
    assert_false(agrees(UNKNOWN, "sampled"));
}

#define PROCESS(id, parent_id, session_id, ...)                            \
    {                                                                      \
        .pid = id, .parent = parent_id, .session = session_id, __VA_ARGS__ \
    }
#define POLL(poller, ...) poll_once(poller, (struct proc_stat[]){__VA_ARGS__, {0}})

static void poll_once(struct poller *poller, const struct proc_stat *processes)
{
    g_autoptr(GHashTable) host = process_table_new();
    for (; processes->pid; processes++)
        process_table_add(host, processes);
    poller_poll(poller, host);
}

TEST(hadoop_keeps_a_childs_cpu_only_up_to_its_last_poll)
{
    struct poller poller = {.root = 10, .reaper = 1};
    POLL(&poller, PROCESS(10, 5, 10, .cpu_ns = 1, .rss_bytes = 3, .vmem_bytes = 30),
         PROCESS(11, 10, 10, .cpu_ns = 20, .rss_bytes = 4, .vmem_bytes = 40));
    POLL(&poller, PROCESS(10, 5, 10, .cpu_ns = 2, .reaped_cpu_ns = 900, .rss_bytes = 5));
    assert_int_equal(poller.cpu_ns, 22);
    assert_int_equal(poller.peak_rss_bytes, 7);
    assert_int_equal(poller.peak_vmem_bytes, 70);
    poller_clear(&poller);
}

TEST(hadoop_loses_daemons_and_names_with_a_newline)
{
    struct poller poller = {.root = 10, .reaper = 1};
    POLL(&poller, PROCESS(10, 5, 10, .cpu_ns = 1), PROCESS(11, 1, 10, .cpu_ns = 2),
         PROCESS(12, 1, 12, .cpu_ns = 4), PROCESS(13, 10, 10, .cpu_ns = 8, .comm = "a\nb"),
         PROCESS(14, 13, 10, .cpu_ns = 16), PROCESS(15, 10, 15, .cpu_ns = 32),
         PROCESS(16, 1, 15, .cpu_ns = 64), PROCESS(17, 18, 10, .cpu_ns = 128),
         PROCESS(18, 17, 10, .cpu_ns = 256));
    assert_int_equal(poller.cpu_ns, 1 + 2 + 32 + 64);
    poller_clear(&poller);
}

TEST(hadoop_sees_nothing_once_the_root_has_gone)
{
    struct poller poller = {.root = 10, .reaper = 1};
    POLL(&poller, PROCESS(11, 1, 10, .cpu_ns = 2));
    assert_int_equal(poller.cpu_ns, 0);
    poller_clear(&poller);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_each_field_from_its_place),
        cmocka_unit_test(refuses_a_line_cut_before_the_last_field_used),
        cmocka_unit_test(cuts_a_kernel_threads_long_name),
        cmocka_unit_test(reads_any_name_from_the_real_procfs),
        cmocka_unit_test(does_not_take_a_reused_pid_for_the_same_process),
        cmocka_unit_test(tolerances_follow_the_host),
        cmocka_unit_test(differs_just_outside_the_tolerance),
        cmocka_unit_test(what_procfs_left_out_widens_only_the_upper_side),
        cmocka_unit_test(what_procfs_cannot_see_excuses_only_an_excess),
        cmocka_unit_test(hadoop_keeps_a_childs_cpu_only_up_to_its_last_poll),
        cmocka_unit_test(hadoop_loses_daemons_and_names_with_a_newline),
        cmocka_unit_test(hadoop_sees_nothing_once_the_root_has_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
