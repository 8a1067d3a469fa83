#include "task/figures.h"

#include "unit.h"

#include <unistd.h>

enum { MS = 1000000 };

static struct task task_from(const struct tree *tree, const struct usage *usage, int64_t skips)
{
    struct task task = {.record = record_new()};
    figures_begin(task.record, &(struct label){.root = {.pid = 7, .start_ns = tree->start_ns}});
    figures_update(&task, tree, usage, skips);
    return task;
}

static struct record *record_from(struct tree tree, struct usage usage)
{
    return task_from(&tree, &usage, 0).record;
}

TEST(scales_the_ticks_to_the_exact_total)
{
    struct clocks clocks = {.cpu_ns = 100 * MS, .user_ns = 60 * MS, .system_ns = 20 * MS};
    g_autoptr(Record) record = record_from((struct tree){0}, (struct usage){.all = clocks});
    assert_int_equal(record->cpu_user_ns, 75 * MS);
    assert_int_equal(record->cpu_system_ns, 25 * MS);
}

TEST(calls_time_that_no_tick_saw_user_time)
{
    g_autoptr(Record) record = record_from((struct tree){0}, (struct usage){.all.cpu_ns = MS});
    assert_int_equal(record->cpu_user_ns, MS);
    assert_int_equal(record->cpu_system_ns, 0);
}

TEST(leaves_what_was_not_seen_unknown)
{
    g_autoptr(Record) record = record_from((struct tree){0}, (struct usage){0});
    assert_false(known(record->peak_memory_bytes) || known(record->peak_time));
    assert_false(known(record->exit_code) || known(record->signal));
    assert_false(known(record->child_cpu_ns));
}

TEST(tells_an_exit_code_from_a_signal)
{
    g_autoptr(Record) exited =
        record_from((struct tree){.root_ended = 1, .root_status = 3 << 8}, (struct usage){0});
    assert_int_equal(exited->exit_code, 3);
    assert_false(known(exited->signal));
    g_autoptr(Record) dumped =
        record_from((struct tree){.root_ended = 1, .root_status = 0x80 | 11}, (struct usage){0});
    assert_int_equal(dumped->signal, 11);
    assert_false(known(dumped->exit_code));
}

TEST(makes_the_parts_of_a_peak_add_up)
{
    struct tree tree = {
        .start_ns = 5 * MS, .peak_ns = 7 * MS, .peak = {.memory = 100, .file = 90, .shmem = 30}};
    g_autoptr(Record) record = record_from(tree, (struct usage){0});
    assert_int_equal(record->peak_shmem_bytes, 30 * getpagesize());
    assert_int_equal(record->peak_file_bytes, 70 * getpagesize());
    assert_int_equal(record->peak_anon_bytes, 0);
    assert_int_equal(record->peak_time - record->start_time, 2 * MS);
}

TEST(marks_any_loss_as_partial)
{
    g_autoptr(Record) whole = record_from((struct tree){0}, (struct usage){0});
    assert_int_equal(whole->partial, 0);
    g_autoptr(Record) skipped = task_from(&(struct tree){.lost = 2}, &(struct usage){0}, 3).record;
    assert_int_equal(skipped->lost_events, 5);
    assert_int_equal(skipped->partial, 1);
}

TEST(lists_holders_largest_first_as_valid_json)
{
    struct tree tree = {.peak_ns = 1, .holders = {{1, 10, 0, "sh"}, {0}, {2, 11, 0, "a\"\xff"}}};
    g_autoptr(Record) record = record_new();
    figures_name_holders(record, &tree);
    g_autofree char *expected =
        g_strdup_printf("[{\"pid\":11,\"comm\":\"a\\\"\uFFFD\",\"memory_bytes\":%d},"
                        "{\"pid\":10,\"comm\":\"sh\",\"memory_bytes\":%d}]",
                        2 * getpagesize(), getpagesize());
    assert_string_equal(record->peak_processes, expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scales_the_ticks_to_the_exact_total),
        cmocka_unit_test(calls_time_that_no_tick_saw_user_time),
        cmocka_unit_test(leaves_what_was_not_seen_unknown),
        cmocka_unit_test(tells_an_exit_code_from_a_signal),
        cmocka_unit_test(makes_the_parts_of_a_peak_add_up),
        cmocka_unit_test(marks_any_loss_as_partial),
        cmocka_unit_test(lists_holders_largest_first_as_valid_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
