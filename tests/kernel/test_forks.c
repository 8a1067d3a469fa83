/* Memory that is inherited through fork. */
#include "job.h"

/* A parent of 120 forks three workers. All hold still once each has done its part. */
#define POOL(worker, parent) \
    "repeat 3 { fork { " worker " step until 4 } } " parent " until 3 peak step wait"

#define ORPHANED_POOL(worker)                                         \
    "alloc 120 repeat 2 { fork { gone 0 " worker " step until 3 } } " \
    "fork { gone 0 " worker " until 2 peak step } peak"

SCENARIOS(
    {"large_parent_vforks", "alloc 600 peak vfork 1 wait", 600, 600, ONE_SIDE_WRITES},
    {"large_parent_spawns", "alloc 600 peak spawn wait", 600, 600, ONE_SIDE_WRITES},
    {"large_parent_forks_and_execs", "alloc 600 fork { peak program { true } } wait", 1200, 600,
     ONE_SIDE_WRITES},
    {"pool_reads", "alloc 120 " POOL("read", ""), 480, 120, ONE_SIDE_WRITES},
    {"pool_writes_part", "alloc 120 " POOL("write 25", ""), 480, 210, ONE_SIDE_WRITES},
    {"pool_writes_all", "alloc 120 " POOL("write 100", ""), 480, 480, ONE_SIDE_WRITES},
    {"pool_writes_huge_pages", "huge 120 " POOL("write 25", ""), 480, 210, ONE_SIDE_WRITES},
    {"pool_allocates", "alloc 120 " POOL("alloc 20", ""), 540, 180, ONE_SIDE_WRITES},
    {"pool_allocates_and_frees", "alloc 120 " POOL("repeat 5 { alloc 20 free } alloc 20", ""), 540,
     180, ONE_SIDE_WRITES},
    {"pool_allocates_and_discards",
     "alloc 120 " POOL("alloc 20 repeat 5 { madvise write 100 }", ""), 540, 180, ONE_SIDE_WRITES},
    {"pool_writes_and_allocates", "alloc 120 " POOL("write 25 alloc 10 free alloc 20", ""), 540,
     270, ONE_SIDE_WRITES},
    {"pool_frees_what_it_inherited", "alloc 120 fork { peak free alloc 60 peak } wait", 240, 180,
     ONE_SIDE_WRITES},
    {"pool_frees_what_it_inherited_and_keeps_its_own",
     "alloc 120 fork { alloc 40 swap peak free alloc 60 peak } wait", 280, 220, ONE_SIDE_WRITES},
    {"pool_reads_what_was_never_written", "alloc 120 reserve 120 " POOL("read", ""), 480, 120,
     ONE_SIDE_WRITES},
    {"pool_allocates_from_threads",
     "alloc 120 fork { thread { repeat 5 { alloc 20 free } step } until 1 alloc 20 peak } wait",
     260, 140, ONE_SIDE_WRITES},
    {"pool_discards_in_small_pieces",
     "alloc 120 " POOL("alloc 1 repeat 60 { madvise write 100 }", ""), 483, 123, ONE_SIDE_WRITES},
    {"pool_discards_what_it_inherited", "alloc 120 fork { alloc 1 swap peak madvise } wait", 241,
     121, ONE_SIDE_WRITES},
    {"pool_takes_turns", "alloc 120 repeat 4 { fork { write 25 peak } wait }", 240, 150,
     ONE_SIDE_WRITES},
    {"pool_forks_again", "alloc 120 fork { write 25 " POOL("write -25", "") " } wait", 600, 240,
     ONE_SIDE_WRITES},
    {"pool_writes_from_threads",
     "alloc 120 fork { thread { write 25 step } thread { write -25 step } until 2 peak } wait", 240,
     180, ONE_SIDE_WRITES},
    {"parent_writes", "alloc 120 " POOL("", "write 50"), 480, 180, ONE_SIDE_WRITES},
    {"parent_allocates_and_frees", "alloc 120 " POOL("", "repeat 5 { alloc 20 free } alloc 20"),
     500, 140, ONE_SIDE_WRITES},
    {"parent_frees_what_it_shared", "alloc 120 " POOL("", "free alloc 130"), 490, 250,
     ONE_SIDE_WRITES},
    {"parent_writes_after_the_pool_left",
     "alloc 120 repeat 3 { fork { until 1 } } peak step wait write 100 alloc 30 peak", 480, 150,
     ONE_SIDE_WRITES},
    {"parent_writes_the_same_pages", "alloc 120 " POOL("write 50", "write 50"), 480, 300,
     BOTH_SIDES_WRITE},
    {"parent_writes_other_pages", "alloc 120 " POOL("write 50", "write -50"), 480, 360,
     BOTH_SIDES_WRITE},
    {"parent_writes_between_forks",
     "alloc 120 repeat 3 { fork { until 1 } write 50 } peak step wait", 480, 300, ONE_SIDE_WRITES},
    {"parent_leaves_a_pool_that_reads", ORPHANED_POOL("read alloc 10"), 480, 150, ONE_SIDE_WRITES},
    {"parent_leaves_a_pool_that_writes_part", ORPHANED_POOL("write 25"), 480, 180, ONE_SIDE_WRITES},
    {"parent_leaves_a_pool_that_writes_all", ORPHANED_POOL("write 100"), 480, 360, ONE_SIDE_WRITES},
    {"parent_leaves_by_exec",
     "alloc 120 repeat 3 { fork { until 1 } } peak exec { alloc 60 peak step wait }", 480, 180,
     ONE_SIDE_WRITES})

/* Each thread copies a little and sleeps, while the parent has a spike. */
TEST(pool_writes_a_little_from_each_of_many_threads)
{
    const char *threads = "";
    for (int turn = 1; turn <= 40; turn++)
        threads = text("%s thread { write %d step until 99 } until %d", threads, turn, turn);
    expect_scenario(&(struct scenario){
        .script =
            text("alloc 80 fork { %s until 41 } until 40 alloc 10 peak free step wait", threads),
        .rss = 170,
        .pss = 122,
        .sharing = ONE_SIDE_WRITES});
}
