#include "hadoop/end_reason.h"
#include "hadoop/place.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

#define SPLIT "INFO [main] org.apache.hadoop.mapred.MapTask: Processing split: "
#define FULL_HEAP "java.lang.OutOfMemoryError: Java heap space\n"

/* A file with `text` after `offset` zero bytes. */
static int log_of(const char *text, off_t offset)
{
    int fd = memfd_create("log", 0);
    assert_int_equal(pwrite(fd, text, strlen(text), offset), strlen(text));
    return fd;
}

static void reads_split_lengths(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *line;
        int64_t bytes;
    } cases[] = {
        {SPLIT "hdfs://nn:8020/a:134217728+5000000000\n", 5000000000},
        {SPLIT "file:/a:1+2,b \xff:0+0\n", 0},
        {SPLIT "Paths:/a:0+10,/b,c:5+20,/d:0+3\n", 33},
        {SPLIT "Paths:/a:0+10,/b:0+20 Locations:h1:h2:; \n", 30},
        {SPLIT "Paths:/a:0+10,/b:0+20InputFormatClass: org.example.Orc\n", 30},
        {SPLIT "/a:0+1\n" SPLIT "/b:0+2\n", 1},
        {SPLIT "org.example.TableSplit@1f\n/a:0+7\n", UNKNOWN},
        {SPLIT "/a:0+12", UNKNOWN},
        {SPLIT "/a:0+9223372036854775808\n", UNKNOWN},
        {SPLIT "Paths:/a:0+9223372036854775807,/b:0+1\n", UNKNOWN},
        {"", UNKNOWN},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Descriptor) fd = log_of(cases[i].line, 0);
        assert_int_equal(task_log_input_bytes(fd), cases[i].bytes);
    }
    assert_int_equal(task_log_input_bytes(-1), UNKNOWN);
}

static void finds_a_split_across_blocks_but_not_past_the_limit(G_GNUC_UNUSED void **state)
{
    for (off_t offset = 65536 - 100; offset <= 65536; offset++) {
        g_auto(Descriptor) fd = log_of(SPLIT "/a:0+123456\n", offset);
        assert_int_equal(task_log_input_bytes(fd), 123456);
    }
    g_auto(Descriptor) late = log_of(SPLIT "/a:0+1\n", 4 << 20);
    assert_int_equal(task_log_input_bytes(late), UNKNOWN);
}

static void adds_up_a_long_combined_split(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) line = g_string_new(SPLIT "Paths:");
    for (int i = 1; i <= 50000; i++)
        g_string_append_printf(line, "/warehouse/part-%d:0+%d%c", i, i, i < 50000 ? ',' : '\n');
    g_auto(Descriptor) fd = log_of(line->str, 0);
    assert_int_equal(task_log_input_bytes(fd), 50000LL * 50001 / 2);
}

static void tells_outcomes_apart(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *text;
        enum log_outcome outcome;
        bool as_output;
    } cases[] = {
        {"caught " FULL_HEAP "Task 'attempt_1_0001_m_000000_0' done.\n", LOG_DONE, false},
        {"Error running child : " FULL_HEAP, LOG_HEAP_EXHAUSTED, false},
        {"Exception running child : Spill failed\nCaused by: " FULL_HEAP, LOG_HEAP_EXHAUSTED,
         false},
        {"caught " FULL_HEAP "Exception running child : java.io.IOException\n", LOG_FAILED, false},
        {"Error running child : java.lang.OutOfMemoryError: Metaspace\n", LOG_FAILED, false},
        {"Lost task 0.0 in stage 1.0: " FULL_HEAP, LOG_SILENT, false},
        {"#\n# " FULL_HEAP, LOG_SILENT, true},
        {"\nException in thread \"main\" " FULL_HEAP, LOG_SILENT, true},
        {"\nTerminating due to " FULL_HEAP, LOG_SILENT, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Descriptor) fd = log_of(cases[i].text, (off_t)1 << 40);
        assert_int_equal(task_log_outcome(fd), cases[i].outcome);
        assert_int_equal(task_log_shows_full_heap(fd), cases[i].as_output);
    }
}

static void ranks_the_evidence(G_GNUC_UNUSED void **state)
{
    static const struct {
        int64_t exit_code, signal, oom_killed;
        enum log_outcome log;
        const char *yarn, *reason;
    } cases[] = {
        {UNKNOWN, UNKNOWN, 0, LOG_SILENT, NULL, "(none)"},
        {0, UNKNOWN, 1, LOG_SILENT, NULL, END_FINISHED},
        {143, UNKNOWN, 0, LOG_DONE, NULL, END_FINISHED},
        {0, UNKNOWN, 0, LOG_FAILED, NULL, END_FAILED},
        {0, UNKNOWN, 1, LOG_FAILED, NULL, END_KERNEL_OOM},
        {143, UNKNOWN, 0, LOG_FAILED, END_PHYSICAL_LIMIT, END_PHYSICAL_LIMIT},
        {143, UNKNOWN, 0, LOG_HEAP_EXHAUSTED, NULL, END_HEAP_EXHAUSTED},
        {143, UNKNOWN, 0, LOG_SILENT, NULL, END_KILLED},
        {UNKNOWN, 11, 0, LOG_SILENT, NULL, END_KILLED},
        {1, UNKNOWN, 0, LOG_SILENT, NULL, END_FAILED},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct record record = {.container_id = "container_1_0001_01_000002",
                                .exit_code = cases[i].exit_code,
                                .signal = cases[i].signal,
                                .oom_killed = cases[i].oom_killed};
        const char *reason = end_reason_of(&record, cases[i].log, cases[i].yarn);
        assert_string_equal(reason ?: "(none)", cases[i].reason);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_split_lengths),
        cmocka_unit_test(finds_a_split_across_blocks_but_not_past_the_limit),
        cmocka_unit_test(adds_up_a_long_combined_split),
        cmocka_unit_test(tells_outcomes_apart),
        cmocka_unit_test(ranks_the_evidence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
